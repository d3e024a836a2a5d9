package patch

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/exp/patch/plan"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

func names(policy *patchv1.WindowsPatchPolicy, deployment *clusterv1.MachineDeployment) bool {
	entry := patchv1.TopologyPool{ClusterName: deployment.Spec.ClusterName, Name: deployment.Labels[clusterv1.ClusterTopologyMachineDeploymentNameLabel]}
	return policy.Spec.MachineDeploymentName == deployment.Name || policy.Spec.Topology == entry
}

// poolOf returns the MachineDeployment that a policy names, or nil.
func poolOf(ctx context.Context, c client.Reader, policy *patchv1.WindowsPatchPolicy) (*clusterv1.MachineDeployment, error) {
	var all clusterv1.MachineDeploymentList
	err := c.List(ctx, &all, client.InNamespace(policy.Namespace))
	for i := range all.Items {
		if names(policy, &all.Items[i]) {
			return &all.Items[i], err
		}
	}
	return nil, err
}

func poolName(policy *patchv1.WindowsPatchPolicy) string {
	if entry := policy.Spec.Topology; entry.Name != "" {
		return entry.Name + " in the topology of Cluster " + entry.ClusterName
	}
	return policy.Spec.MachineDeploymentName
}

// PolicyOf returns the one that is in charge of a pool, or nil. That is the one with a record, since a move renews the
// time of creation, and otherwise the oldest.
func PolicyOf(ctx context.Context, c client.Reader, deployment *clusterv1.MachineDeployment) (*patchv1.WindowsPatchPolicy, error) {
	var all patchv1.WindowsPatchPolicyList
	err := c.List(ctx, &all, client.InNamespace(deployment.Namespace))
	rivals := slices.DeleteFunc(all.Items, func(policy patchv1.WindowsPatchPolicy) bool { return !names(&policy, deployment) })
	if err != nil || len(rivals) == 0 {
		return nil, err
	}
	recorded := func(policy *patchv1.WindowsPatchPolicy) int {
		return min(len(policy.Annotations[plan.RecordAnnotation]), 1)
	}
	return new(slices.MinFunc(rivals, func(a, b patchv1.WindowsPatchPolicy) int {
		return cmp.Or(recorded(&b)-recorded(&a), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})), nil
}

func taken(by *patchv1.WindowsPatchPolicy) string {
	return fmt.Sprintf("pool %s already has the WindowsPatchPolicy %s, and may have only one; edit that, or delete it first", poolName(by), by.Name)
}

// CheckPool says why a pool cannot be patched, or returns nil. The spec is that of its WindowsMachineTemplate, or nil.
func CheckPool(deployment *clusterv1.MachineDeployment, spec *infrav1.WindowsMachineSpec) *reconciler.Blocked {
	template := deployment.Spec.Template.Spec
	switch {
	case spec == nil:
		return unfit(patchv1.FixedImageReason, "Pool %s has a %s, so CAPW does not choose its image; only a pool with a WindowsMachineTemplate can be patched",
			deployment.Name, template.InfrastructureRef.Kind)
	case cloud.HowToFollow(spec) != "":
		return unfit(patchv1.FixedImageReason, "Pool %s has the fixed image %s, which is never replaced by another. In a new WindowsMachineTemplate, %s",
			deployment.Name, cloud.ImageOf(spec), cloud.HowToFollow(spec))
	case ptr.Deref(template.Deletion.NodeDrainTimeoutSeconds, 0) > 0:
		return unfit(patchv1.DrainTimeoutReason, "Pool %s has a drain timeout, after which Cluster API deletes a Machine despite its disruption budgets; "+
			"remove deletion.nodeDrainTimeoutSeconds, which replaces no Machine", deployment.Name)
	default:
		return nil
	}
}

func unfit(reason, format string, args ...any) *reconciler.Blocked {
	return reconciler.Failed(clusterv1.ReadyCondition, reason, format, args...).RetryAfter(lookInterval)
}
