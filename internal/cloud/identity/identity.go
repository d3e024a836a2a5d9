// Package identity reads the identity objects of CAPA, CAPZ and CAPV, under each provider's rules for who may use them.
package identity

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

// SecretNamespaceAnnotation is for an identity of a CAPA or CAPV that is not installed in its usual namespace. They
// keep the Secret in their own.
const SecretNamespaceAnnotation = "infrastructure.cluster.x-k8s.io/capw-secret-namespace"

// Identity is what an identity object gives a namespace.
type Identity struct {
	// Credentials has the keys of a Secret for the driver. Without a secret among them, the identity is the manager's.
	Credentials map[string][]byte
	Roles       []cloud.Role
	// MayBorrow is false of an AWSClusterControllerIdentity that allows all namespaces, since CAPA makes that one unasked.
	MayBorrow bool

	// objects are the identity, its sources and its Secret.
	objects []client.Object
	// isExclusive is true of an identity that is in the namespace, and allows no other.
	isExclusive bool
	// secretOwner is the AWSClusterStaticIdentity among the objects, if there is one.
	secretOwner client.Object
}

// object has the fields of all the kinds.
type object struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		AllowedNamespaces *allowedNamespaces

		SecretRef, RoleARN, ExternalID, SessionName, InlinePolicy string
		PolicyARNs                                                []string
		DurationSeconds                                           int32
		SourceIdentityRef                                         *infrav1.IdentityReference

		Type, TenantID, ClientID, CertPath string
		ClientSecret                       corev1.SecretReference

		SecretName string
	}
	Status struct{ Ready bool }
}

type reader struct {
	Identity

	client    client.Client
	live      client.Reader
	namespace string
}

// Read follows a reference from a namespace. Beside an error, the result has the objects that were found and allowed.
func Read(ctx context.Context, c client.Client, live client.Reader, namespace string, ref infrav1.IdentityReference) (*Identity, error) {
	r := &reader{client: c, live: live, namespace: namespace}
	err := r.follow(ctx, ref)
	return &r.Identity, err
}

func (r *reader) follow(ctx context.Context, ref infrav1.IdentityReference) error {
	found, err := r.get(ctx, ref)
	if err != nil {
		return err
	}
	spec, home := found.Spec, found.Metadata.Annotations[SecretNamespaceAnnotation]
	r.MayBorrow = r.MayBorrow || ref.Kind != infrav1.AWSControllerIdentity || spec.AllowedNamespaces.hasEntries()
	switch ref.Kind {
	case infrav1.AWSStaticIdentity:
		r.secretOwner = r.objects[len(r.objects)-1]
		return r.takeSecret(ctx, ref, client.ObjectKey{Namespace: cmp.Or(home, "capa-system"), Name: spec.SecretRef}, []string{"AccessKeyID", "SecretAccessKey"}, "SessionToken")
	case infrav1.AWSRoleIdentity:
		r.Roles = slices.Insert(r.Roles, 0, cloud.Role{
			ARN: spec.RoleARN, ExternalID: spec.ExternalID, SessionName: spec.SessionName, Policy: spec.InlinePolicy, PolicyARNs: spec.PolicyARNs, Seconds: spec.DurationSeconds,
		})
		return r.followSource(ctx, ref, spec.SourceIdentityRef)
	case infrav1.AzureIdentity:
		return r.takeAzure(ctx, ref, found)
	case infrav1.VSphereIdentity:
		err := r.takeSecret(ctx, ref, client.ObjectKey{Namespace: cmp.Or(home, "capv-system"), Name: spec.SecretName}, []string{"username", "password"}, "ca.crt")
		if err == nil && !found.Status.Ready {
			return unusable(ref, "is not ready; see its conditions, and check that CAPV runs")
		}
		return err
	default:
		return nil
	}
}

// followSource leaves a role without one to the manager, as CAPA does.
func (r *reader) followSource(ctx context.Context, role infrav1.IdentityReference, source *infrav1.IdentityReference) error {
	const maxRoles = 5
	switch {
	case source == nil:
		return nil
	case len(r.Roles) > maxRoles:
		return unusable(role, "is in a chain of more than %d roles; shorten it, or break the circle", maxRoles)
	case source.Kind == infrav1.AWSStaticIdentity, source.Kind == infrav1.AWSRoleIdentity, source.Kind == infrav1.AWSControllerIdentity && source.Name == "default":
		return r.follow(ctx, infrav1.IdentityReference{Kind: source.Kind, Name: source.Name})
	default:
		return unusable(role, "has a sourceIdentityRef that CAPA does not take; correct it")
	}
}

func (r *reader) takeAzure(ctx context.Context, ref infrav1.IdentityReference, found *object) error {
	spec := found.Spec
	r.Credentials = map[string][]byte{"type": []byte(spec.Type), "tenantID": []byte(spec.TenantID), "clientID": []byte(spec.ClientID)}
	r.isExclusive = found.Metadata.Namespace == r.namespace && spec.AllowedNamespaces.Selector == nil && slices.Equal(spec.AllowedNamespaces.List, []string{r.namespace})
	isCertificate := spec.Type == "ServicePrincipalCertificate"
	switch {
	case spec.Type == "WorkloadIdentity", spec.Type == "UserAssignedMSI":
		return nil
	case spec.Type == "UserAssignedIdentityCredential", isCertificate && spec.CertPath != "":
		return unusable(ref, "names a file in CAPZ's pod, which CAPW cannot read; use one with a Secret, or a workload or managed identity")
	case spec.Type != "ServicePrincipal" && spec.Type != "ManualServicePrincipal" && !isCertificate:
		return unusable(ref, "has the type %q, which CAPW does not know; use another", spec.Type)
	}
	err := r.takeSecret(ctx, ref, client.ObjectKey{Namespace: spec.ClientSecret.Namespace, Name: spec.ClientSecret.Name}, []string{"clientSecret"})
	if isCertificate {
		r.Credentials["clientCertificate"], r.Credentials["clientSecret"] = r.Credentials["clientSecret"], nil
	}
	return err
}

// get returns an identity that the namespace may use.
func (r *reader) get(ctx context.Context, ref infrav1.IdentityReference) (*object, error) {
	var namespace string
	if ref.Kind == infrav1.AzureIdentity {
		namespace = cmp.Or(ref.Namespace, r.namespace)
	}
	fields, err := reconciler.GetForeign(ctx, r.client, namespace, clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: ref.Kind, Name: ref.Name})
	switch {
	case meta.IsNoMatchError(err):
		return nil, unusable(ref, "is of a kind that this cluster lacks; install its provider, or name a Secret in spec.identityRef")
	case err != nil:
		return nil, err
	case fields == nil:
		return nil, unusable(ref, "does not exist; create it, or correct spec.identityRef")
	}
	var found object
	text, err := json.Marshal(fields)
	if err = errors.Join(err, json.Unmarshal(text, &found)); err != nil {
		return nil, err
	}
	if isAllowed, err := found.Spec.AllowedNamespaces.allow(ctx, r.live, ref, r.namespace); err != nil {
		return nil, err
	} else if !isAllowed {
		return nil, unusable(ref, "does not allow the namespace %s; add that to its spec.allowedNamespaces, or name other credentials in spec.identityRef", r.namespace)
	}
	r.objects = append(r.objects, &unstructured.Unstructured{Object: fields})
	return &found, nil
}

// takeSecret copies only the keys that it is given, so that an incomplete Secret cannot lead to the manager's identity.
func (r *reader) takeSecret(ctx context.Context, ref infrav1.IdentityReference, key client.ObjectKey, required []string, optional ...string) error {
	if key.Namespace == "" || key.Name == "" {
		return unusable(ref, "lacks the name or the namespace of its Secret; set them")
	}
	var secret corev1.Secret
	if err := r.live.Get(ctx, key, &secret); apierrors.IsNotFound(err) && ref.Kind == infrav1.AzureIdentity {
		return unusable(ref, "names the Secret %s, which does not exist; create it", key)
	} else if apierrors.IsNotFound(err) {
		return unusable(ref, "names the Secret %s, which does not exist; create it, or give its namespace in the identity's annotation %s", key, SecretNamespaceAnnotation)
	} else if err != nil {
		return err
	}
	r.objects = append(r.objects, &secret)
	if r.Credentials == nil {
		r.Credentials = map[string][]byte{}
	}
	for _, name := range slices.Concat(required, optional) {
		if r.Credentials[name] = secret.Data[name]; len(bytes.TrimSpace(secret.Data[name])) == 0 && slices.Contains(required, name) {
			return unusable(ref, "names the Secret %s, which lacks the key %s; add it", key, name)
		}
	}
	return nil
}

func unusable(ref infrav1.IdentityReference, format string, args ...any) error {
	return cloud.CredentialsUnavailable.Errorf("%s %s "+format, append([]any{ref.Kind, ref.Name}, args...)...)
}
