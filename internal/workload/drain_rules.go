package workload

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	evict = clusterv1.MachineDrainRuleDrainBehaviorDrain
	skip  = clusterv1.MachineDrainRuleDrainBehaviorSkip
	await = clusterv1.MachineDrainRuleDrainBehaviorWaitCompleted
)

// DrainPolicy says what a drain does with each pod. It reads labels and rules as Cluster API's own drain does, whose
// package would bring all of the core's webhooks into the manager.
type DrainPolicy struct {
	// Began is when the drain was asked for.
	Began time.Time
	// rules are those for the Machine, by their names.
	rules []clusterv1.MachineDrainRule
	// recordCordon is nil for a Node that will not come back.
	recordCordon func() error
}

func drainRulesFor(ctx context.Context, management client.Reader, cluster *clusterv1.Cluster, machine *clusterv1.Machine) ([]clusterv1.MachineDrainRule, error) {
	var all clusterv1.MachineDrainRuleList
	if err := management.List(ctx, &all, client.InNamespace(machine.Namespace)); err != nil {
		return nil, err
	}
	slices.SortFunc(all.Items, func(a, b clusterv1.MachineDrainRule) int { return strings.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(all.Items, func(rule clusterv1.MachineDrainRule) bool {
		return len(rule.Spec.Machines) > 0 && !slices.ContainsFunc(rule.Spec.Machines, func(s clusterv1.MachineDrainRuleMachineSelector) bool {
			return allows(s.Selector, machine.Labels) && allows(s.ClusterSelector, cluster.Labels)
		})
	}), nil
}

func allows(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || (err == nil && parsed.Matches(set))
}

// treatment returns what is done with a pod, and its place in the order.
func (p DrainPolicy) treatment(pod *corev1.Pod, namespaceLabels labels.Set) (clusterv1.MachineDrainRuleDrainBehavior, int32) {
	owner, label := metav1.GetControllerOf(pod), pod.Labels[clusterv1.PodDrainLabel]
	// It would be evicted and come back without end.
	cameBack := pod.CreationTimestamp.After(p.Began) && slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
		return t.Key == corev1.TaintNodeUnschedulable || (t.Key == "" && t.Effect != corev1.TaintEffectNoExecute)
	})
	switch {
	case owner != nil && owner.Kind == "DaemonSet", metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey), cameBack,
		pod.Status.Phase == corev1.PodSucceeded, pod.Status.Phase == corev1.PodFailed, strings.EqualFold(label, string(skip)):
		return skip, 0
	case strings.EqualFold(strings.ReplaceAll(label, "-", ""), string(await)):
		return await, 0
	}
	for _, rule := range p.rules {
		if len(rule.Spec.Pods) == 0 || slices.ContainsFunc(rule.Spec.Pods, func(s clusterv1.MachineDrainRulePodSelector) bool {
			return allows(s.Selector, pod.Labels) && allows(s.NamespaceSelector, namespaceLabels)
		}) {
			return rule.Spec.Drain.Behavior, ptr.Deref(rule.Spec.Drain.Order, 0)
		}
	}
	return evict, 0
}

// next returns the pods whose turn it is: those to evict, and those that must complete by themselves.
func (p DrainPolicy) next(ctx context.Context, c client.Reader, pods []corev1.Pod) (map[clusterv1.MachineDrainRuleDrainBehavior][]corev1.Pod, error) {
	var namespaces corev1.NamespaceList
	if len(p.rules) > 0 {
		if err := c.List(ctx, &namespaces); err != nil {
			return nil, err
		}
	}
	labelsOf := map[string]labels.Set{}
	for _, namespace := range namespaces.Items {
		labelsOf[namespace.Name] = namespace.Labels
	}
	var first int32
	var turn map[clusterv1.MachineDrainRuleDrainBehavior][]corev1.Pod
	for _, pod := range pods {
		behavior, order := p.treatment(&pod, labelsOf[pod.Namespace])
		if behavior == skip {
			continue
		}
		if turn == nil || order < first {
			first, turn = order, map[clusterv1.MachineDrainRuleDrainBehavior][]corev1.Pod{}
		}
		if order == first {
			turn[behavior] = append(turn[behavior], pod)
		}
	}
	return turn, nil
}
