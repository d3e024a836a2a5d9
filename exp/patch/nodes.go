package patch

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/exp/patch/plan"
)

// newFor is how long a Machine of the pool counts as new, and nodeInterval how often a Node that is shut is looked at.
const newFor, nodeInterval = time.Minute, 2 * time.Second

// discountShutNodes takes a spare or a new Machine for one that does not work while its Node takes no pods. A Machine is
// available some seconds before Kubernetes lifts its taints, and stays so when it is cordoned.
func (s *scope) discountShutNodes(ctx context.Context, f *plan.Facts) {
	var relied []*plan.Machine
	for i := range f.Machines {
		if f.Now.Sub(f.Machines[i].WorksSince) < newFor {
			relied = append(relied, &f.Machines[i])
		}
	}
	for _, set := range f.SpareSets {
		for i := range set.Machines {
			relied = append(relied, &set.Machines[i])
		}
	}
	relied = slices.DeleteFunc(relied, func(m *plan.Machine) bool { return m.WorksSince.IsZero() })
	if len(relied) == 0 {
		return
	}
	cluster, err := s.connect(ctx, client.ObjectKeyFromObject(s.cluster))
	for _, machine := range relied {
		var node corev1.Node
		// After one failure, the others would only wait as long.
		if err == nil {
			err = client.IgnoreNotFound(cluster.Get(ctx, client.ObjectKey{Name: machine.Node}, &node))
		}
		if err != nil {
			machine.IsUnseen, machine.State = true, "has a Node that cannot be read: "+err.Error()
		} else if node.Name == "" || node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, isShutBy) {
			machine.WorksSince, machine.State = time.Time{}, "has a Node that takes no pods"
			s.RequeueAfter(nodeInterval)
		}
	}
}

// isShutBy knows the taints that a new node has until it can run pods. Pods may tolerate the user's own.
func isShutBy(taint corev1.Taint) bool {
	return slices.Contains([]string{
		corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeNetworkUnavailable, "node.cloudprovider.kubernetes.io/uninitialized",
		clusterv1.NodeUninitializedTaint.Key, bootstrapv1.StartupTaintKey, bootstrapv1.PodNetworkTaintKey,
	}, taint.Key)
}
