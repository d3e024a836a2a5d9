package reconciler

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// MapForeign finds the preferred version of another provider's kind.
func MapForeign(c client.Client, kind schema.GroupKind) (*meta.RESTMapping, error) {
	mapping, err := c.RESTMapper().RESTMapping(kind)
	// The mapper does not see a version that a provider has since added to our own group, unless it is named.
	for _, version := range []string{"v1beta2", "v1beta1"} {
		if meta.IsNoMatchError(err) {
			mapping, err = c.RESTMapper().RESTMapping(kind, version)
		}
	}
	return mapping, err
}

// GetForeign reads another provider's object, in its preferred version and past the cache, so that neither its Go
// types nor a watch are needed. It returns nil if there is none.
func GetForeign(ctx context.Context, c client.Client, namespace string, ref clusterv1.ContractVersionedObjectReference) (map[string]any, error) {
	mapping, err := MapForeign(c, schema.GroupKind{Group: ref.APIGroup, Kind: ref.Kind})
	if err != nil {
		return nil, err
	}
	var object unstructured.Unstructured
	object.SetGroupVersionKind(mapping.GroupVersionKind)
	if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, &object); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading %s %s: %w", ref.Kind, ref.Name, err)
	} else if err != nil {
		return nil, nil //nolint:nilerr // It is not found.
	}
	return object.Object, nil
}
