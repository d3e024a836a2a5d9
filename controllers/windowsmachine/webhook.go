package windowsmachine

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"
	ctrl "sigs.k8s.io/controller-runtime"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/admission"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// +kubebuilder:webhook:verbs=create;update,path=/validate-infrastructure-cluster-x-k8s-io-v1alpha1-windowsmachine,mutating=false,failurePolicy=fail,groups=infrastructure.cluster.x-k8s.io,resources=windowsmachines,versions=v1alpha1,name=validation.windowsmachine.infrastructure.cluster.x-k8s.io,sideEffects=None,admissionReviewVersions=v1
// +kubebuilder:webhook:verbs=create;update,path=/validate-infrastructure-cluster-x-k8s-io-v1alpha1-windowsmachinetemplate,mutating=false,failurePolicy=fail,groups=infrastructure.cluster.x-k8s.io,resources=windowsmachinetemplates,versions=v1alpha1,name=validation.windowsmachinetemplate.infrastructure.cluster.x-k8s.io,sideEffects=None,admissionReviewVersions=v1

// SetupWebhooks adds the validation of WindowsMachines and their templates to a manager.
func SetupWebhooks(manager ctrl.Manager) error {
	type machine = *infrav1.WindowsMachine
	type template = *infrav1.WindowsMachineTemplate
	spec, templateSpec := field.NewPath("spec"), field.NewPath("spec", "template", "spec")
	return errors.Join(
		admission.Register(manager, &infrav1.WindowsMachine{}, admission.Rules[machine]{
			Spec:     func(m machine) any { return []any{m.Spec, m.Annotations[cloud.AttemptAnnotation]} },
			Validate: func(m machine) ([]string, field.ErrorList) { return cloud.Validate(&m.Spec, spec) },
			ValidateChange: func(_ context.Context, before, now machine) *field.Error {
				if before.Spec.ProviderID != "" && before.Spec.ProviderID != now.Spec.ProviderID {
					return field.Forbidden(spec.Child("providerID"), "it cannot change once it is set; replace the Machine")
				}
				return cmp.Or(checkSameAttempt(before, now), checkSameVM(&before.Spec, &now.Spec, spec, "replace the Machine"))
			},
		}),
		admission.Register(manager, &infrav1.WindowsMachineTemplate{}, admission.Rules[template]{
			Spec: func(t template) any { return t.Spec.Template.Spec },
			Validate: func(t template) ([]string, field.ErrorList) {
				return cloud.ValidateTemplate(&t.Spec.Template.Spec, templateSpec)
			},
			ValidateChange: func(ctx context.Context, before, now template) *field.Error {
				if admission.IsTopologyDryRun(ctx, now) {
					return nil
				}
				return checkSameVM(&before.Spec.Template.Spec, &now.Spec.Template.Spec, templateSpec, "create a new template and point the pool at it")
			},
		}),
	)
}

// checkSameVM allows changes only to how the cloud is reached, since those must be possible for a VM that exists.
func checkSameVM(before, now *infrav1.WindowsMachineSpec, path *field.Path, fix string) *field.Error {
	vm := func(spec *infrav1.WindowsMachineSpec) *infrav1.WindowsMachineSpec {
		spec = spec.DeepCopy()
		spec.ProviderID, spec.IdentityRef = "", infrav1.IdentityReference{}
		if spec.VSphere != nil {
			spec.VSphere.Thumbprint = ""
		}
		return spec
	}
	if equality.Semantic.DeepEqual(vm(before), vm(now)) {
		return nil
	}
	return field.Forbidden(path, "only identityRef and vsphere.thumbprint can change; "+fix)
}
