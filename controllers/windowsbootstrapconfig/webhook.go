package windowsbootstrapconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/validate"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/advice"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler/admission"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

// +kubebuilder:webhook:verbs=create;update,path=/validate-bootstrap-cluster-x-k8s-io-v1alpha1-windowsbootstrapconfig,mutating=false,failurePolicy=fail,groups=bootstrap.cluster.x-k8s.io,resources=windowsbootstrapconfigs,versions=v1alpha1,name=validation.windowsbootstrapconfig.bootstrap.cluster.x-k8s.io,sideEffects=None,admissionReviewVersions=v1
// +kubebuilder:webhook:verbs=create;update,path=/validate-bootstrap-cluster-x-k8s-io-v1alpha1-windowsbootstrapconfigtemplate,mutating=false,failurePolicy=fail,groups=bootstrap.cluster.x-k8s.io,resources=windowsbootstrapconfigtemplates,versions=v1alpha1,name=validation.windowsbootstrapconfigtemplate.bootstrap.cluster.x-k8s.io,sideEffects=None,admissionReviewVersions=v1

// SetupWebhooks adds the validation of configs and their templates to a manager.
func SetupWebhooks(manager ctrl.Manager) error {
	type config = *bootstrapv1.WindowsBootstrapConfig
	type template = *bootstrapv1.WindowsBootstrapConfigTemplate
	return errors.Join(
		admission.Register(manager, &bootstrapv1.WindowsBootstrapConfig{}, admission.Rules[config]{
			Spec: func(c config) any { return c.Spec },
			Validate: func(c config) (advice.Warnings, field.ErrorList) {
				return validate.Spec(&c.Spec, "", field.NewPath("spec"))
			},
			ValidateChange: func(_ context.Context, before, _ config) *field.Error {
				if hasData(before) {
					return field.Forbidden(field.NewPath("spec"), "the bootstrap data has been made, so a change would have no effect; point the pool at a new template")
				}
				return nil
			},
			ValidateAnyChange: checkSameID,
		}),
		admission.Register(manager, &bootstrapv1.WindowsBootstrapConfigTemplate{}, admission.Rules[template]{
			Spec:     func(t template) any { return t.Spec.Template.Spec },
			Validate: validateTemplate,
			ValidateChange: func(ctx context.Context, _, now template) *field.Error {
				return checkUnused(ctx, manager.GetAPIReader(), now)
			},
		}),
	)
}

// checkSameID keeps the annotation by which the sweeper knows a Machine's objects. After a move nothing else has the ID.
func checkSameID(before, now *bootstrapv1.WindowsBootstrapConfig) *field.Error {
	if workload.ID(before) == workload.ID(now) || metav1.HasAnnotation(now.ObjectMeta, clusterctlv1.DeleteForMoveAnnotation) {
		return nil
	}
	return field.Forbidden(field.NewPath("metadata", "annotations").Key(workload.IDAnnotation), "it ties this config to its objects in the workload cluster; keep it as it is")
}

var templateSpec = field.NewPath("spec", "template", "spec")

// validateTemplate also plans the downloads, which is too slow to do for each config.
func validateTemplate(template *bootstrapv1.WindowsBootstrapConfigTemplate) (advice.Warnings, field.ErrorList) {
	spec := &template.Spec.Template.Spec
	warnings, errs := validate.Spec(spec, "", templateSpec)
	if len(errs) == 0 {
		// Its warnings are for a capw that lacks the manager's hashes.
		_, errs = windows.ValidateDownloads(spec, "", templateSpec)
	}
	return warnings, errs
}

// checkUnused refuses a template that Machines were made from. Cluster API rolls a pool only when the template's name
// changes, so an edit would leave it with two kinds of node. A ClusterClass's template is copied, and so is never in use.
func checkUnused(ctx context.Context, live client.Reader, template *bootstrapv1.WindowsBootstrapConfigTemplate) *field.Error {
	if admission.IsTopologyDryRun(ctx, template) {
		return nil
	}
	var configs metav1.PartialObjectMetadataList
	configs.SetGroupVersionKind(bootstrapv1.GroupVersion.WithKind("WindowsBootstrapConfigList"))
	if err := live.List(ctx, &configs, client.InNamespace(template.Namespace)); err != nil {
		return field.InternalError(templateSpec, fmt.Errorf("cannot tell whether Machines use this template; try again: %w", err))
	}
	for _, config := range configs.Items {
		if config.Annotations[clusterv1.TemplateClonedFromNameAnnotation] == template.Name {
			return field.Forbidden(templateSpec, fmt.Sprintf("Machines such as %s were made from this template, and would stay as they are; "+
				"run capw roll POOL -f FILE, or create a copy with the change under a new name, and put that name in the MachineDeployment's spec.template.spec.bootstrap.configRef",
				cmp.Or(reconciler.OwnerName(&config, "Machine"), config.Name)))
		}
	}
	return nil
}
