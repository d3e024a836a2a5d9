package workload

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Drain cordons a Node and evicts its pods, where Cluster API does not. It returns what it still waits for, and must be
// repeated until that is nothing.
func Drain(ctx context.Context, c client.Client, nodeName string, policy DrainPolicy) (awaited string, err error) {
	var node corev1.Node
	if err := c.Get(ctx, client.ObjectKey{Name: nodeName}, &node); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	if !node.Spec.Unschedulable {
		if policy.recordCordon != nil {
			if err := policy.recordCordon(); err != nil {
				return "", err
			}
		}
		if err := c.Patch(ctx, &node, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`))); err != nil {
			return "", client.IgnoreNotFound(err)
		}
	}
	var pods corev1.PodList
	if err := c.List(ctx, &pods, client.MatchingFields{"spec.nodeName": nodeName}); err != nil {
		return "", err
	}
	// Only its kubelet ends a pod.
	isSilent := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown
	})
	if isSilent {
		pods.Items = slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !pod.DeletionTimestamp.IsZero() })
	}
	turn, err := policy.next(ctx, c, pods.Items)
	if err != nil {
		return "", err
	}
	var refused, ending []string
	for _, pod := range turn[await] {
		refused = append(refused, "Pod "+pod.Namespace+"/"+pod.Name+" must complete first")
	}
	for _, pod := range turn[evict] {
		name := "Pod " + pod.Namespace + "/" + pod.Name
		if pod.DeletionTimestamp.IsZero() {
			err := c.SubResource("eviction").Create(ctx, &pod, &policyv1.Eviction{})
			if cause, ok := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); ok {
				refused = append(refused, name+" cannot be evicted: "+cause.Message)
				continue
			} else if client.IgnoreNotFound(err) != nil {
				return "", fmt.Errorf("evicting %s: %w", name, err)
			}
		}
		ending = append(ending, name+" is ending")
	}
	const maxNamed = 3
	all := append(refused, ending...)
	if len(all) > maxNamed {
		all = append(all[:maxNamed], fmt.Sprintf("and %d more", len(all)-maxNamed))
	}
	return strings.Join(all, "; "), nil
}
