package patch

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/exp/patch/plan"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/poolimage"
)

// +kubebuilder:webhook:verbs=create;update,path=/validate-infrastructure-cluster-x-k8s-io-v1alpha1-windowspatchpolicy,mutating=false,failurePolicy=fail,groups=infrastructure.cluster.x-k8s.io,resources=windowspatchpolicies,versions=v1alpha1,name=validation.windowspatchpolicy.infrastructure.cluster.x-k8s.io,sideEffects=None,admissionReviewVersions=v1

// SetupWebhook adds the validation of policies to a manager.
func SetupWebhook(manager ctrl.Manager) error {
	if err := patchv1.AddToScheme(manager.GetScheme()); err != nil {
		return err
	}
	return ctrl.NewWebhookManagedBy(manager, &patchv1.WindowsPatchPolicy{}).WithValidator(validator{manager.GetAPIReader()}).Complete()
}

// validator reads other objects, which the rules of the other kinds do not.
type validator struct{ live client.Reader }

func (v validator) ValidateCreate(ctx context.Context, policy *patchv1.WindowsPatchPolicy) (admission.Warnings, error) {
	errs := plan.Validate(&policy.Spec)
	// One with an owner is being moved or restored, and its pool may come later.
	if len(errs) > 0 || len(policy.OwnerReferences) > 0 {
		return nil, refusal(policy, errs...)
	}
	var others patchv1.WindowsPatchPolicyList
	if err := v.live.List(ctx, &others, client.InNamespace(policy.Namespace)); err != nil {
		return nil, err
	}
	deployment, err := poolOf(ctx, v.live, policy)
	if err != nil {
		return nil, err
	}
	for i := range others.Items {
		other := &others.Items[i]
		if other.Name != policy.Name && other.DeletionTimestamp.IsZero() && (namesAlike(policy, other) || (deployment != nil && names(other, deployment))) {
			return nil, refusal(policy, field.Forbidden(field.NewPath("spec"), taken(other)))
		}
	}
	// These only warn, since the pool or its new template may be further down in the same file.
	if deployment == nil {
		return admission.Warnings{notFound(policy).Message}, nil
	}
	var warnings admission.Warnings
	if spec, err := poolimage.SpecOf(ctx, v.live, deployment); err == nil && CheckPool(deployment, spec) != nil {
		warnings = append(warnings, CheckPool(deployment, spec).Message)
	}
	return warnings, nil
}

// ValidateUpdate passes one that leaves the spec alone, so that a policy stored under older rules can be deleted.
func (v validator) ValidateUpdate(ctx context.Context, before, now *patchv1.WindowsPatchPolicy) (admission.Warnings, error) {
	if equality.Semantic.DeepEqual(before.Spec, now.Spec) {
		return nil, nil
	}
	if !namesAlike(before, now) {
		deployment, err := poolOf(ctx, v.live, before)
		if err != nil {
			return nil, err
		} else if deployment == nil || !names(now, deployment) {
			return nil, refusal(now, field.Forbidden(field.NewPath("spec"), "the pool cannot change, since the policy remembers its images; make another WindowsPatchPolicy"))
		}
	}
	return nil, refusal(now, plan.Validate(&now.Spec)...)
}

func (validator) ValidateDelete(context.Context, *patchv1.WindowsPatchPolicy) (admission.Warnings, error) {
	return nil, nil
}

func namesAlike(a, b *patchv1.WindowsPatchPolicy) bool {
	return a.Spec.MachineDeploymentName == b.Spec.MachineDeploymentName && a.Spec.Topology == b.Spec.Topology
}

func refusal(policy *patchv1.WindowsPatchPolicy, errs ...*field.Error) error {
	if len(errs) == 0 {
		return nil
	}
	return apierrors.NewInvalid(patchv1.GroupVersion.WithKind(policyKind).GroupKind(), policy.Name, errs)
}
