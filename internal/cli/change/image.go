package change

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/machinekind"
)

// remarkOnImage says whether a rollout also patches Windows. An image is pinned on a MachineSet, so a new set looks it up again.
func (p *poolChange) remarkOnImage(ctx context.Context, reusesSet bool) error {
	if p.vm.after == nil || p.vm.after.GetKind() == machinekind.Host+clusterv1.TemplateSuffix {
		return nil
	} else if p.vm.after.GetKind() != "WindowsMachineTemplate" {
		p.note("The provider of the %s chooses the image. Unless that names one version, the new Machines may get a newer one.", p.vm.after.GetKind())
		return nil
	}
	var template infrav1.WindowsMachineTemplate
	if err := convert(p.vm.after.Object, &template); err != nil {
		return err
	}
	if cloud.HowToFollow(&template.Spec.Template.Spec) != "" {
		p.note("The new Machines get the image that the template names, and no newer one.")
		return nil
	}
	policy, isKnown, err := p.patchPolicy(ctx)
	switch phase := textAt(policy, "status", "phase"); {
	case slices.Contains([]string{"Canary", "Soaking", "Rolling", "RollingBack"}, phase):
		p.problem("WindowsPatchPolicy %s is changing the pool's image, in the phase %s; wait until capw patch status %s shows that it is done", policy.GetName(), phase, p.key.name)
	case policy != nil:
		p.note("WindowsPatchPolicy %s chooses the image. The new Machines get its last good one, unless the change asks for another kind of image.", policy.GetName())
	case reusesSet:
		p.note("The pool goes back to an earlier MachineSet, whose new Machines get the image that it has pinned.")
	case !isKnown:
		p.note("The new Machines get the newest version of the image, which may be newer than the pool's, unless a WindowsPatchPolicy chooses it.")
	default:
		p.note("The new Machines get the newest version of the image, which may be newer than the pool's.")
	}
	return err
}

// patchPolicy returns the pool's, or nil.
func (p *poolChange) patchPolicy(ctx context.Context) (_ *object, isKnown bool, err error) {
	if p.Management == nil {
		return nil, false, nil
	}
	var policies unstructured.UnstructuredList
	policies.SetGroupVersionKind(infrav1.GroupVersion.WithKind("WindowsPatchPolicyList"))
	if err := p.Management.List(ctx, &policies, client.InNamespace(p.key.namespace)); meta.IsNoMatchError(err) || apierrors.IsForbidden(err) {
		return nil, meta.IsNoMatchError(err), nil
	} else if err != nil {
		return nil, false, err
	}
	for i := range policies.Items {
		if policy := &policies.Items[i]; textAt(policy, "status", "machineDeploymentName") == p.key.name {
			return policy, true, nil
		}
	}
	return nil, true, nil
}
