package workload

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// accessTokenLife is what is asked for. Some clusters grant less.
	accessTokenLife = 30 * 24 * time.Hour
	// An anchor is an empty Secret to which all tokens of one attachment are bound, so that deleting it revokes them.
	// Its name goes on with the attachment's ID and a part that cannot be guessed.
	anchorPrefix = "capw.token."
)

// AccessToken is a token of the account that capw attach makes. Its claims are all that is stored of it, so they
// follow a move.
type AccessToken struct {
	Value  string
	claims tokenClaims
}

type tokenClaims struct {
	jwt.RegisteredClaims

	Bound struct {
		Secret struct {
			Name string    `json:"name"`
			UID  types.UID `json:"uid"`
		} `json:"secret"`
	} `json:"kubernetes.io"`
	// FilledInto is the Secret of a token that the cluster wrote into one. Such a token does not expire.
	FilledInto string `json:"kubernetes.io/serviceaccount/secret.name"`
}

// claimsOf is empty for what is no ServiceAccount's token. The cluster checks the signature.
func claimsOf(token string) tokenClaims {
	var claims tokenClaims
	if _, _, err := jwt.NewParser().ParseUnverified(token, &claims); err != nil {
		return tokenClaims{}
	}
	return claims
}

// ReadAccessToken returns nil for any token that does not come from capw attach or from the renewal of one that does.
func ReadAccessToken(token string) *AccessToken {
	claims := claimsOf(token)
	isBound := strings.HasPrefix(claims.Bound.Secret.Name, anchorPrefix) && claims.IssuedAt != nil && claims.ExpiresAt != nil
	if claims.Subject != serviceAccountPrefix+accessName || (!isBound && claims.FilledInto != accessName) {
		return nil
	}
	return &AccessToken{token, claims}
}

// Expires is false of the token in EndlessTokenSecret.
func (t *AccessToken) Expires() bool { return t.claims.FilledInto == "" }

// ExpirationTime needs a token that Expires.
func (t *AccessToken) ExpirationTime() time.Time { return t.claims.ExpiresAt.Time }

// Anchor is the Secret whose deletion revokes a token that Expires.
func (t *AccessToken) Anchor() *corev1.Secret {
	anchor := &corev1.Secret{ObjectMeta: accessMeta(namespace, t.claims.Bound.Secret.Name)}
	anchor.UID = t.claims.Bound.Secret.UID
	return anchor
}

// EndlessTokenSecret held the token of every attachment that an earlier release made.
func EndlessTokenSecret() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: accessName}}
}

// NewAnchor is for the attachment that has had an earlier token, or for a new one if that is nil.
func NewAnchor(earlier *AccessToken) *corev1.Secret {
	attachment := anchorPrefix + strings.ToLower(rand.Text()[:8]) + "."
	if earlier != nil && earlier.Expires() {
		attachment = attachmentOf(earlier.Anchor())
	}
	return &corev1.Secret{ObjectMeta: accessMeta(namespace, attachment+strings.ToLower(rand.Text()))}
}

func attachmentOf(anchor *corev1.Secret) string {
	return anchor.Name[:strings.LastIndex(anchor.Name, ".")+1]
}

// EarlierAnchors lists the other anchors of a token's attachment. It needs an administrator.
func (t *AccessToken) EarlierAnchors(ctx context.Context, reader client.Reader) ([]corev1.Secret, error) {
	var list corev1.SecretList
	err := reader.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabels{managedByLabel: accessManagedBy})
	current := t.Anchor()
	return slices.DeleteFunc(list.Items, func(other corev1.Secret) bool {
		return other.Name == current.Name || !strings.HasPrefix(other.Name, attachmentOf(current))
	}), err
}

// MintAccessToken requests a token that is bound to an anchor in the cluster.
func MintAccessToken(ctx context.Context, c client.Client, anchor *corev1.Secret) (*AccessToken, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: new(int64(accessTokenLife.Seconds())),
		BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: anchor.Name, UID: anchor.UID},
	}}
	account := &corev1.ServiceAccount{ObjectMeta: accessMeta(namespace, accessName)}
	if err := c.SubResource("token").Create(ctx, account, request); err != nil {
		return nil, fmt.Errorf("minting a token for ServiceAccount %s/%s: %w", namespace, accessName, err)
	}
	token := ReadAccessToken(request.Status.Token)
	if token == nil {
		return nil, fmt.Errorf("the cluster's token for ServiceAccount %s/%s has no expiry or no bound Secret; check what signs its tokens", namespace, accessName)
	}
	return token, nil
}
