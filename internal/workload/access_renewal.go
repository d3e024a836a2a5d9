package workload

import (
	"context"
	"crypto/sha256"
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
	keyPrefix          = "capw.key."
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
	if time.Now().After(a.Token.renewalAfter()) {
		if err := a.renewToken(ctx); err != nil {
			return err
		}
		if err := save(ctx); err != nil {
			return err
		}
	}
	if changed, err := a.renewKey(ctx); err != nil || !changed {
		return err
	}
	return save(ctx)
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

func (a *Access) renewToken(ctx context.Context) error {
	token, err := a.mintWith(ctx, a.Token.Value)
	if key := a.data[renewalKeyDataName]; apierrors.IsUnauthorized(err) && len(key) > 0 {
		token, err = a.mintWith(ctx, string(key))
	}
	if err != nil {
		return err
	}
	kubeconfig, err := clientcmd.Load(a.data[secret.KubeconfigDataName])
	if err != nil {
		return err
	}
	for _, user := range kubeconfig.AuthInfos {
		if user.Token == a.Token.Value {
			user.Token = token.Value
		}
	}
	text, err := clientcmd.Write(*kubeconfig)
	if err == nil {
		a.Token, a.Config.BearerToken, a.data[secret.KubeconfigDataName] = token, token.Value, text
	}
	return err
}

// renewKey names each key after its token, so that the stored data alone tells whether one is due.
func (a *Access) renewKey(ctx context.Context) (changed bool, err error) {
	stored, wanted := claimsOf(string(a.data[renewalKeyDataName])).FilledInto, ""
	if a.Token.ExpirationTime().Sub(a.Token.renewalAfter()) < outageToSurvive {
		wanted = fmt.Sprintf("%s%.16x", keyPrefix, sha256.Sum256([]byte(a.Token.Value)))
	}
	if stored == wanted {
		return false, nil
	}
	c, err := a.clientWith(a.Token.Value)
	if err != nil {
		return false, err
	}
	var key []byte
	if wanted != "" {
		if key, err = a.newKey(ctx, c, wanted); err != nil {
			return false, err
		}
	}
	if stored != "" {
		if err := c.Delete(ctx, &corev1.Secret{ObjectMeta: accessMeta(namespace, stored)}); client.IgnoreNotFound(err) != nil {
			return false, fmt.Errorf("revoking the last renewal key: %w", err)
		}
	}
	if a.data[renewalKeyDataName] = key; key == nil {
		delete(a.data, renewalKeyDataName)
	}
	return true, nil
}

func (a *Access) newKey(ctx context.Context, c client.Client, name string) ([]byte, error) {
	key, anchor := &corev1.Secret{ObjectMeta: accessMeta(namespace, name), Type: corev1.SecretTypeServiceAccountToken}, a.Token.Anchor()
	key.Annotations = map[string]string{corev1.ServiceAccountNameKey: renewerName}
	key.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Secret", Name: anchor.Name, UID: anchor.UID}}
	if err := c.Create(ctx, key); client.IgnoreAlreadyExists(err) != nil {
		return nil, fmt.Errorf("making a renewal key: %w", err)
	}
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 10*time.Second, true, func(ctx context.Context) (bool, error) {
		err := c.Get(ctx, client.ObjectKeyFromObject(key), key)
		return len(key.Data[corev1.ServiceAccountTokenKey]) > 0, err
	})
	if wait.Interrupted(err) {
		err = fmt.Errorf("the cluster put no token into Secret %s/%s; check that kube-controller-manager runs with --service-account-private-key-file", namespace, name)
	}
	return key.Data[corev1.ServiceAccountTokenKey], err
}

// Revoke ends every token and key of the attachment. One that the cluster refuses has ended already.
func (a *Access) Revoke(ctx context.Context) error {
	// The stored token may have expired while its key still works.
	token, err := a.Token, error(nil)
	if key := a.data[renewalKeyDataName]; len(key) > 0 && time.Until(token.ExpirationTime()) < time.Minute {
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
