package identity

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

const (
	// finalizerPrefix is followed by the namespace whose Machines need the object.
	finalizerPrefix = "capw-identity.infrastructure.cluster.x-k8s.io/"
	// heldLabel lets those with a finalizer be listed.
	heldLabel = "infrastructure.cluster.x-k8s.io/capw-identity"
	moveLabel = "clusterctl.cluster.x-k8s.io/move"
	// movedByUs is the value of heldLabel while moveLabel is ours to take back.
	movedByUs = "moves"
)

var kinds = []string{infrav1.AWSStaticIdentity, infrav1.AWSRoleIdentity, infrav1.AWSControllerIdentity, infrav1.AzureIdentity, infrav1.VSphereIdentity}

// Guard keeps identity objects and their Secrets until the VMs that need them are gone.
type Guard struct {
	Client client.Client
	Live   client.Reader
}

// Hold puts the namespace's finalizer on as much of an identity as exists and allows it, and returns those objects.
func (g Guard) Hold(ctx context.Context, namespace string, ref infrav1.IdentityReference) (held []types.UID, _ error) {
	if !ref.IsObject() {
		return nil, nil
	}
	found, err := Read(ctx, g.Client, g.Live, namespace, ref)
	if err != nil && cloud.KindOf(err) != cloud.CredentialsUnavailable {
		return nil, err
	}
	for _, object := range found.objects {
		held = append(held, object.GetUID())
		if !object.GetDeletionTimestamp().IsZero() {
			continue
		}
		before, patch := object.DeepCopyObject(), lockedPatch(object)
		controllerutil.AddFinalizer(object, finalizerPrefix+namespace)
		// A move deletes what it takes along, so that is left to the owner of an identity that others may use.
		mark(object, found.isExclusive && object.GetNamespace() == namespace && len(holdersOf(object)) == 1)
		// A move copies the Secret with the identity that owns it. CAPA sees to that only for its own clusters.
		if _, isSecret := object.(*corev1.Secret); isSecret && found.secretOwner != nil && !isOwnedBy(object, found.secretOwner) {
			if err := controllerutil.SetOwnerReference(found.secretOwner, object, g.Client.Scheme()); err != nil {
				return nil, err
			}
		}
		if !equality.Semantic.DeepEqual(before, object) {
			if err := g.Client.Patch(ctx, object, patch); err != nil {
				return nil, err
			}
		}
	}
	return held, nil
}

func isOwnedBy(object, owner client.Object) bool {
	return slices.ContainsFunc(object.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID == owner.GetUID() })
}

// mark sets the labels of an object with a finalizer, and clears those of one without. A move label that is not ours stays.
func mark(object client.Object, moves bool) {
	marks := labels.Merge(nil, object.GetLabels())
	if marks[heldLabel] == movedByUs {
		delete(marks, moveLabel)
	}
	if marks[heldLabel] = ""; moves && !marks.Has(moveLabel) {
		marks[heldLabel], marks[moveLabel] = movedByUs, ""
	}
	if len(holdersOf(object)) == 0 {
		delete(marks, heldLabel)
	}
	object.SetLabels(marks)
}

// Keep holds the identities that a namespace needs, and lets go of all others.
func (g Guard) Keep(ctx context.Context, namespace string, needed []infrav1.IdentityReference) error {
	kept := sets.New[types.UID]()
	for _, ref := range needed {
		held, err := g.Hold(ctx, namespace, ref)
		if err != nil {
			return err
		}
		kept.Insert(held...)
	}
	all, err := g.list(ctx)
	for i := range all {
		object := &all[i]
		patch := lockedPatch(object)
		if kept.Has(object.GetUID()) || !controllerutil.RemoveFinalizer(object, finalizerPrefix+namespace) {
			continue
		}
		mark(object, false)
		if err := g.Client.Patch(ctx, object, patch); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return err
}

// Holders lists the namespaces that have a finalizer on anything.
func (g Guard) Holders(ctx context.Context) ([]string, error) {
	all, err := g.list(ctx)
	holders := sets.New[string]()
	for i := range all {
		holders.Insert(holdersOf(&all[i])...)
	}
	return sets.List(holders), err
}

func holdersOf(object client.Object) (namespaces []string) {
	for _, finalizer := range object.GetFinalizers() {
		if namespace, isOurs := strings.CutPrefix(finalizer, finalizerPrefix); isOurs {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}

func (g Guard) list(ctx context.Context) (all []unstructured.Unstructured, _ error) {
	served := []schema.GroupVersionKind{corev1.SchemeGroupVersion.WithKind("Secret")}
	for _, kind := range kinds {
		if mapping, err := reconciler.MapForeign(g.Client, schema.GroupKind{Group: infrav1.GroupVersion.Group, Kind: kind}); err == nil {
			served = append(served, mapping.GroupVersionKind)
		} else if !meta.IsNoMatchError(err) {
			return nil, err
		}
	}
	for _, kind := range served {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := g.Live.List(ctx, &list, client.HasLabels{heldLabel}); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		all = append(all, list.Items...)
	}
	return all, nil
}

func lockedPatch(object client.Object) client.Patch {
	return client.MergeFromWithOptions(object.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
}
