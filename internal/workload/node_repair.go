package workload

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
)

// Readiness is the status of a Node's condition Ready.
func Readiness(node *corev1.Node) corev1.ConditionStatus {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status
		}
	}
	return corev1.ConditionUnknown
}

// HasTaint looks only at keys.
func HasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

// NodeMarks are what a Node shows of its pod network's trouble.
type NodeMarks struct {
	Tainted bool
	// Request is the repair that the node is asked for, or empty.
	Request  string
	Uncordon bool
}

// Apply writes the marks, if the Node exists and differs.
func (m NodeMarks) Apply(ctx context.Context, live client.Client, nodeName string) error {
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var node corev1.Node
		if err := live.Get(ctx, client.ObjectKey{Name: nodeName}, &node); err != nil {
			return err
		}
		before := node.DeepCopy()
		if !m.Tainted {
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == bootstrapv1.PodNetworkTaintKey })
		} else if !HasTaint(&node, bootstrapv1.PodNetworkTaintKey) {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: bootstrapv1.PodNetworkTaintKey, Effect: corev1.TaintEffectNoSchedule})
		}
		if delete(node.Annotations, bootstrapv1.RepairRequestAnnotation); m.Request != "" {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, bootstrapv1.RepairRequestAnnotation, m.Request)
		}
		node.Spec.Unschedulable = node.Spec.Unschedulable && !m.Uncordon
		if equality.Semantic.DeepEqual(before, &node) {
			return nil
		}
		return live.Patch(ctx, &node, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}))
}

// DrainForReboot is Drain for a Machine that stays, with the rules that its deletion would follow. Any call may
// find that another's cordon has been lifted. It sets its own only after recordCordon has succeeded.
func DrainForReboot(ctx context.Context, management client.Reader, live client.Client, cluster *clusterv1.Cluster, machine *clusterv1.Machine,
	began time.Time, recordCordon func() error,
) (awaited string, err error) {
	rules, err := drainRulesFor(ctx, management, cluster, machine)
	if err != nil {
		return "", err
	}
	return Drain(ctx, live, machine.Status.NodeRef.Name, DrainPolicy{Began: began, rules: rules, recordCordon: recordCordon})
}
