package identity

import (
	"context"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
)

// allowedNamespaces keeps what is absent apart from what is empty, as the providers do. CAPV's has no list.
type allowedNamespaces struct {
	List     []string
	Selector *metav1.LabelSelector
}

func (a *allowedNamespaces) hasEntries() bool {
	selector := ptr.Deref(a.Selector, metav1.LabelSelector{})
	return len(a.List)+len(selector.MatchLabels)+len(selector.MatchExpressions) > 0
}

// allow follows the providers' code, where that and their comments differ. To all three, nil allows none and {} allows
// all. To CAPA and CAPZ an empty list allows none. An empty selector allows all to CAPV, none to CAPZ, and to CAPA is
// the same as no selector.
func (a *allowedNamespaces) allow(ctx context.Context, live client.Reader, ref infrav1.IdentityReference, namespace string) (bool, error) {
	if a == nil {
		return false, nil
	}
	given := ptr.Deref(a.Selector, metav1.LabelSelector{})
	selector, err := metav1.LabelSelectorAsSelector(&given)
	switch isVSphere := ref.Kind == infrav1.VSphereIdentity; {
	case !isVSphere && slices.Contains(a.List, namespace):
		return true, nil
	case err != nil:
		return false, unusable(ref, "has a wrong selector in spec.allowedNamespaces (%v); correct it", err)
	case !selector.Empty():
	case isVSphere:
		return true, nil
	case ref.Kind == infrav1.AzureIdentity:
		return a.List == nil && a.Selector == nil, nil
	default:
		return a.List == nil && reflect.DeepEqual(given, metav1.LabelSelector{}), nil
	}
	var stored corev1.Namespace
	err = live.Get(ctx, client.ObjectKey{Name: namespace}, &stored)
	return err == nil && selector.Matches(labels.Set(stored.Labels)), client.IgnoreNotFound(err)
}
