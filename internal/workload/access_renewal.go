package workload

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// outageToSurvive is how long the management cluster may be away at any moment.
	outageToSurvive = 7 * 24 * time.Hour
	// Where tokens are too short for that, as on EKS, a renewal key is stored beside the kubeconfig. It can do nothing but
	// mint the next token. No cluster lets it expire, so it is replaced along with each token.
	renewalKeyDataName = "renewal-key"
	// spentKeyDataName names the key before that, until it is revoked.
	spentKeyDataName = "spent-renewal-key"
	keyPrefix        = "capw.key."
)

// Access is an attachment's credential, in the data of its kubeconfig Secret. Its methods change that data.
type Access struct {
	Config *rest.Config
	// Token is nil for a kubeconfig that was made by hand.
	Token *AccessToken

	data map[string][]byte
}

// OpenAccess fails as SelfContainedConfig does.
func OpenAccess(stored *corev1.Secret) (*Access, error) {
	config, err := SelfContainedConfig(stored.Data[secret.KubeconfigDataName])
	if err != nil {
		return nil, err
	}
	return &Access{config, ReadAccessToken(config.BearerToken), stored.Data}, nil
}

// IsRenewed tells whether the manager must renew and revoke the token. The methods below need that.
func (a *Access) IsRenewed() bool { return a.Token != nil && a.Token.Expires() }

// renewalAfter is a tenth of the token's life.
func (t *AccessToken) renewalAfter() time.Time {
	return t.claims.IssuedAt.Add(t.ExpirationTime().Sub(t.claims.IssuedAt.Time) / 10)
}

// Renew replaces the token if that is due, and then the renewal key. It calls save after each change, and can be
// repeated after a crash at any point.
func (a *Access) Renew(ctx context.Context, save func(context.Context) error) error {
	for _, step := range []func(context.Context) (changed bool, err error){a.renewToken, a.revokeSpentKey, a.renewKey, a.revokeSpentKey} {
		changed, err := step(ctx)
		if changed && err == nil {
			err = save(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *Access) clientWith(token string) (client.Client, error) {
	config := rest.CopyConfig(a.Config)
	config.BearerToken, config.Timeout, config.WarningHandlerWithContext = token, 10*time.Second, rest.NoWarnings{}
	// Discovery would cost requests, and wrap the refusal of a token in an error of its own.
	kinds := meta.NewDefaultRESTMapper(nil)
	for _, kind := range []string{"Secret", "ServiceAccount"} {
		kinds.Add(corev1.SchemeGroupVersion.WithKind(kind), meta.RESTScopeNamespace)
	}
	return client.New(config, client.Options{Mapper: kinds})
}

func (a *Access) mintWith(ctx context.Context, credential string) (*AccessToken, error) {
	c, err := a.clientWith(credential)
	if err != nil {
		return nil, err
	}
	return MintAccessToken(ctx, c, a.Token.Anchor())
}

func (a *Access) renewToken(ctx context.Context) (changed bool, err error) {
	if time.Now().Before(a.Token.renewalAfter()) {
		return false, nil
	}
	token, err := a.mintWith(ctx, a.Token.Value)
	if key := a.data[renewalKeyDataName]; apierrors.IsUnauthorized(err) && len(key) > 0 {
		token, err = a.mintWith(ctx, string(key))
	}
	if err != nil {
		return false, err
	}
	kubeconfig, err := clientcmd.Load(a.data[secret.KubeconfigDataName])
	if err != nil {
		return false, err
	}
	for _, user := range kubeconfig.AuthInfos {
		if user.Token == a.Token.Value {
			user.Token = token.Value
		}
	}
	text, err := clientcmd.Write(*kubeconfig)
	if err != nil {
		return false, err
	}
	a.Token, a.Config.BearerToken, a.data[secret.KubeconfigDataName] = token, token.Value, text
	return true, nil
}

// renewKey names each key after its token, so that the stored data alone tells whether one is due.
func (a *Access) renewKey(ctx context.Context) (changed bool, err error) {
	stored, wanted := claimsOf(string(a.data[renewalKeyDataName])).FilledInto, ""
	if a.Token.ExpirationTime().Sub(a.Token.renewalAfter()) < outageToSurvive {
		wanted = fmt.Sprintf("%s%.16x", keyPrefix, sha256.Sum256([]byte(a.Token.Value)))
	}
	switch wanted {
	case stored:
		return false, nil
	case "":
		delete(a.data, renewalKeyDataName)
	default:
		key, err := a.newKey(ctx, wanted)
		if err != nil {
			return false, err
		}
		a.data[renewalKeyDataName] = key
	}
	if stored != "" {
		a.data[spentKeyDataName] = []byte(stored)
	}
	return true, nil
}

func (a *Access) revokeSpentKey(ctx context.Context) (changed bool, err error) {
	spent := string(a.data[spentKeyDataName])
	if spent == "" {
		return false, nil
	}
	c, err := a.clientWith(a.Token.Value)
	if err == nil {
		err = c.Delete(ctx, &corev1.Secret{ObjectMeta: accessMeta(namespace, spent)})
	}
	if client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("revoking the last renewal key: %w", err)
	}
	delete(a.data, spentKeyDataName)
	return true, nil
}

func (a *Access) newKey(ctx context.Context, name string) ([]byte, error) {
	c, err := a.clientWith(a.Token.Value)
	if err != nil {
		return nil, err
	}
	key, anchor := &corev1.Secret{ObjectMeta: accessMeta(namespace, name), Type: corev1.SecretTypeServiceAccountToken}, a.Token.Anchor()
	key.Annotations = map[string]string{corev1.ServiceAccountNameKey: renewerName}
	key.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Secret", Name: anchor.Name, UID: anchor.UID}}
	if err := c.Create(ctx, key); client.IgnoreAlreadyExists(err) != nil {
		return nil, fmt.Errorf("making a renewal key: %w", err)
	}
	err = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 10*time.Second, true, func(ctx context.Context) (bool, error) {
		err := c.Get(ctx, client.ObjectKeyFromObject(key), key)
		return len(key.Data[corev1.ServiceAccountTokenKey]) > 0, err
	})
	if wait.Interrupted(err) {
		err = fmt.Errorf("the cluster put no token into Secret %s/%s; check that kube-controller-manager runs with --service-account-private-key-file", namespace, name)
	}
	return key.Data[corev1.ServiceAccountTokenKey], err
}

// ErrTokenExpired says that there is nothing left to revoke with.
var ErrTokenExpired = errors.New("the token has expired")

// Revoke ends every token and key of the attachment. If the cluster refuses one in its life, that is done already.
func (a *Access) Revoke(ctx context.Context) error {
	token, err := a.Token, error(nil)
	if time.Until(token.ExpirationTime()) < time.Minute {
		key := a.data[renewalKeyDataName]
		if len(key) == 0 {
			return ErrTokenExpired
		}
		token, err = a.mintWith(ctx, string(key))
	}
	var c client.Client
	if err == nil {
		c, err = a.clientWith(token.Value)
	}
	if err == nil {
		err = c.Delete(ctx, token.Anchor())
	}
	if apierrors.IsUnauthorized(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}
