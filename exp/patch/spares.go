package patch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/exp/patch/plan"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

// imageAnnotation has the image of a policy's MachineSet.
const imageAnnotation = "infrastructure.cluster.x-k8s.io/capw-spare-image"

// rolloutFields are those of a template whose change makes Cluster API roll a pool.
func rolloutFields(template *clusterv1.MachineTemplateSpec) string {
	t := template.Spec
	return fmt.Sprintln(t.Version, t.FailureDomain, t.Bootstrap.ConfigRef.Name, t.InfrastructureRef.Name)
}

// spareSetName changes with the pool's template and with a retry. It makes a repeated create harmless.
func (s *scope) spareSetName(image string) string {
	const longestPrefix = 40
	hash := sha256.Sum256(fmt.Appendln(nil, s.policy.Name, s.deployment.Name, image, s.record.Retried.Unix(), rolloutFields(&s.deployment.Spec.Template)))
	return fmt.Sprintf("%s-canary-%.3x", strings.TrimRight(s.deployment.Name[:min(len(s.deployment.Name), longestPrefix)], ".-"), hash)
}

func policyNameOf(set *clusterv1.MachineSet) string {
	if owner := metav1.GetControllerOf(set); owner != nil && owner.Kind == policyKind {
		return owner.Name
	}
	return ""
}

func (s *scope) spareSets(ctx context.Context, reader client.Reader) ([]clusterv1.MachineSet, error) {
	var sets clusterv1.MachineSetList
	err := reader.List(ctx, &sets, client.InNamespace(s.policy.Namespace), client.HasLabels{reconciler.SpareLabel})
	return slices.DeleteFunc(sets.Items, func(set clusterv1.MachineSet) bool { return policyNameOf(&set) != s.policy.Name }), err
}

// newSpareSet has Machines with the pool's labels, so that they get its pods. The set itself lacks them, or Cluster API
// would take it for one of the pool's.
func (s *scope) newSpareSet(image string, replicas int32) *clusterv1.MachineSet {
	name, template := s.spareSetName(image), *s.deployment.Spec.Template.DeepCopy()
	own := labels.Set{reconciler.SpareLabel: name, clusterv1.ClusterNameLabel: s.deployment.Spec.ClusterName}
	template.Labels = labels.Merge(labels.Merge(template.Labels, own), labels.Set{clusterv1.MachineDeploymentNameLabel: s.deployment.Name})
	// A health check would take the evidence of a failure away, and try the image again.
	template.Annotations = labels.Merge(template.Annotations, labels.Set{clusterv1.MachineSkipRemediationAnnotation: policyKind})
	set := &clusterv1.MachineSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.policy.Namespace, Name: name, Labels: labels.Merge(own, nil), Annotations: map[string]string{imageAnnotation: image},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: patchv1.GroupVersion.String(), Kind: policyKind, Name: s.policy.Name, UID: s.policy.UID, Controller: new(true)}},
		},
		Spec: clusterv1.MachineSetSpec{
			ClusterName: s.deployment.Spec.ClusterName, Replicas: &replicas, Selector: metav1.LabelSelector{MatchLabels: own},
			Template: template, MachineNaming: s.deployment.Spec.MachineNaming,
		},
	}
	if filter, isSet := s.deployment.Labels[clusterv1.WatchLabel]; isSet {
		set.Labels[clusterv1.WatchLabel] = filter
	}
	if checks, isSet := s.deployment.Annotations[clusterv1.MachineSetSkipPreflightChecksAnnotation]; isSet {
		set.Annotations[clusterv1.MachineSetSkipPreflightChecksAnnotation] = checks
	}
	return set
}

func (s *scope) act(ctx context.Context, step plan.Step, sets []clusterv1.MachineSet) error {
	errs := []error{s.growSpares(ctx, step, sets)}
	for _, name := range step.RemoveSets {
		errs = append(errs, s.remove(ctx, &clusterv1.MachineSet{}, name))
	}
	for _, size := range step.Shrink {
		ctrl.LoggerFrom(ctx).Info("Giving up spare Machines", "MachineSet", size.Name, "kept", size.Replicas)
		set := &clusterv1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: s.policy.Namespace, Name: size.Name}}
		errs = append(errs, s.resize(ctx, set, size.Replicas))
	}
	for _, name := range step.DeleteMachines {
		errs = append(errs, s.remove(ctx, &clusterv1.Machine{}, name))
	}
	return errors.Join(errs...)
}

// growSpares never shrinks a set, since any of its Machines may be standing in.
func (s *scope) growSpares(ctx context.Context, step plan.Step, sets []clusterv1.MachineSet) error {
	if step.Spares == 0 {
		return nil
	}
	wanted := s.newSpareSet(step.SpareImage, int32(step.Spares)) //nolint:gosec // It is bounded by the pool's replicas.
	i := slices.IndexFunc(sets, func(set clusterv1.MachineSet) bool { return set.Name == wanted.Name })
	if i < 0 {
		ctrl.LoggerFrom(ctx).Info("Making spare Machines", "MachineSet", wanted.Name, "image", step.SpareImage)
		return client.IgnoreAlreadyExists(s.client.Create(ctx, wanted))
	}
	if set := &sets[i]; set.DeletionTimestamp.IsZero() && ptr.Deref(set.Spec.Replicas, 0) < *wanted.Spec.Replicas {
		return s.resize(ctx, set, step.Spares)
	}
	return nil
}

func (s *scope) resize(ctx context.Context, set *clusterv1.MachineSet, replicas int) error {
	return s.client.Patch(ctx, set, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas)))
}

// remove leaves the drain, and so the disruption budgets, to Cluster API.
func (s *scope) remove(ctx context.Context, object client.Object, name string) error {
	object.SetNamespace(s.policy.Namespace)
	object.SetName(name)
	ctrl.LoggerFrom(ctx).Info("Deleting for a patch", strings.TrimPrefix(fmt.Sprintf("%T", object), "*v1beta2."), name)
	return client.IgnoreNotFound(s.client.Delete(ctx, object))
}

func (s *scope) removeAllSpares(ctx context.Context) error {
	sets, err := s.spareSets(ctx, s.live)
	for _, set := range sets {
		if set.DeletionTimestamp.IsZero() {
			err = errors.Join(err, s.remove(ctx, &clusterv1.MachineSet{}, set.Name))
		}
	}
	return err
}
