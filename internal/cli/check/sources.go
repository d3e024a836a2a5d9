package check

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cli/manifest"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

// afterApply is the management cluster as it would be with the file applied.
type afterApply struct {
	client.Client

	file *manifest.File
}

// Get prefers the file's Secrets, ConfigMaps and identity objects.
func (a afterApply) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	switch into := object.(type) {
	case *corev1.Secret, *corev1.ConfigMap:
		if err := a.file.Get(ctx, key, object); !apierrors.IsNotFound(err) {
			return err
		}
	case *unstructured.Unstructured:
		// Only CAPV can make one of its own ready.
		if kind := into.GetKind(); strings.HasSuffix(kind, "Identity") && kind != infrav1.VSphereIdentity {
			if found := a.file.Find(key.Namespace, kind, key.Name); found != nil {
				found.DeepCopyInto(into)
				into.SetNamespace(key.Namespace)
				return nil
			}
		}
	}
	return a.Client.Get(ctx, key, object, options...)
}

func (a afterApply) inFile(namespace, kind, name string) map[string]any {
	if object := a.file.Find(namespace, kind, name); object != nil {
		return object.Object
	}
	return nil
}

// find returns nil if there is no such object.
func (a afterApply) find(ctx context.Context, namespace string, ref clusterv1.ContractVersionedObjectReference) (map[string]any, error) {
	if object := a.inFile(namespace, ref.Kind, ref.Name); object != nil || ref.Name == "" {
		return object, nil
	}
	object, err := reconciler.GetForeign(ctx, a.Client, namespace, ref)
	if meta.IsNoMatchError(err) {
		return nil, nil
	}
	return object, err
}
