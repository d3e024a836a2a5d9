package patch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/exp/patch/plan"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/probe"
)

const (
	// A container has crashed for good after so many restarts, or if it has not started for so long. Fewer are usual
	// while a node's network comes up.
	crashRestarts = 3
	crashTime     = 5 * time.Minute

	// maxNodes bounds the requests of a pass, and maxEvictions what a soak disturbs.
	maxNodes, maxEvictions = 12, 10

	safeToEvictAnnotation = "cluster-autoscaler.kubernetes.io/safe-to-evict"
)

// storedWorkload needs only the rights of Cluster API's drain. The account of an attached cluster may not watch pods.
func storedWorkload(live client.Reader) func(context.Context, client.ObjectKey) (client.Client, error) {
	mapper := meta.NewDefaultRESTMapper([]schema.GroupVersion{corev1.SchemeGroupVersion})
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Pod"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Node"), meta.RESTScopeRoot)
	return func(ctx context.Context, cluster client.ObjectKey) (client.Client, error) {
		config, err := workload.StoredConfig(ctx, live, cluster)
		if err != nil {
			return nil, err
		}
		config.Timeout, config.QPS = 10*time.Second, 50
		return client.New(config, client.Options{Mapper: mapper})
	}
}

// census reads a workload cluster's pods, each namespace at most once.
type census struct {
	client.Client

	// onTrial are the nodes of the image on trial, the newest first, and others those of the pool's other Machines.
	onTrial, others []string
	namespaces      map[string][]corev1.Pod
}

func (s *scope) takeCensus(ctx context.Context, f plan.Facts, image string) (c *census, err error) {
	c = &census{namespaces: map[string][]corev1.Pod{}}
	machines := slices.Clone(f.Machines)
	for _, set := range f.SpareSets {
		machines = append(machines, set.Machines...)
	}
	slices.SortStableFunc(machines, func(a, b plan.Machine) int { return b.WorksSince.Compare(a.WorksSince) })
	for _, machine := range machines {
		if machine.Node != "" && machine.Image == image && !machine.IsDeleting {
			c.onTrial = append(c.onTrial, machine.Node)
		} else if machine.Node != "" && machine.Image != image {
			c.others = append(c.others, machine.Node)
		}
	}
	c.Client, err = s.connect(ctx, client.ObjectKeyFromObject(s.cluster))
	return c, err
}

func (c *census) on(ctx context.Context, nodes []string) (pods []corev1.Pod, err error) {
	for _, node := range nodes[:min(len(nodes), maxNodes)] {
		var list corev1.PodList
		if err := c.List(ctx, &list, client.MatchingFields{"spec.nodeName": node}); err != nil {
			return nil, err
		}
		pods = append(pods, list.Items...)
	}
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !isAlive(&pod) }), nil
}

// kin are the living pods of the same controller, the given one included.
func (c *census) kin(ctx context.Context, pod *corev1.Pod) ([]corev1.Pod, error) {
	owner := metav1.GetControllerOf(pod)
	if owner == nil {
		return nil, nil
	}
	if _, isRead := c.namespaces[pod.Namespace]; !isRead {
		var list corev1.PodList
		if err := c.List(ctx, &list, client.InNamespace(pod.Namespace)); err != nil {
			return nil, err
		}
		c.namespaces[pod.Namespace] = list.Items
	}
	return slices.DeleteFunc(slices.Clone(c.namespaces[pod.Namespace]), func(other corev1.Pod) bool {
		theirs := metav1.GetControllerOf(&other)
		return theirs == nil || theirs.UID != owner.UID || !isAlive(&other)
	}), nil
}

func (s *scope) judgePods(ctx context.Context, f plan.Facts, image string) plan.Pods {
	c, err := s.takeCensus(ctx, f, image)
	var verdict plan.Pods
	if err == nil {
		verdict, err = c.judge(ctx, s.record.Run.Phase == patchv1.PatchRolling, f.Now)
	}
	if err != nil {
		return plan.Pods{Doubt: "The canary's pods cannot be read: " + err.Error()}
	}
	return verdict
}

// judge blames the image for a pod that crashes while none of its kin does elsewhere. Once the image has passed its soak,
// one of them must also work elsewhere, so that a new and broken workload rolls no pool back.
func (c *census) judge(ctx context.Context, hasSoaked bool, now time.Time) (verdict plan.Pods, _ error) {
	pods, err := c.on(ctx, c.onTrial)
	for i := range pods {
		pod := &pods[i]
		isFailing, hasCrashed := troubleOf(pod, now)
		// A Job may fail by design, and the probe has a judge of its own.
		if owner := metav1.GetControllerOf(pod); !isFailing || pod.Namespace == probe.Namespace || (owner != nil && owner.Kind == "Job") {
			continue
		}
		kin, err := c.kin(ctx, pod)
		if err != nil {
			return verdict, err
		}
		kin = slices.DeleteFunc(kin, func(other corev1.Pod) bool { return slices.Contains(c.onTrial, other.Spec.NodeName) })
		failsElsewhere := slices.ContainsFunc(kin, func(other corev1.Pod) bool { isFailing, _ := troubleOf(&other, now); return isFailing })
		switch {
		case failsElsewhere, hasSoaked && !slices.ContainsFunc(kin, isReady):
		case hasCrashed:
			return plan.Pods{Crash: fmt.Sprintf("Pod %s/%s keeps crashing on Node %s, and on no node with another image", pod.Namespace, pod.Name, pod.Spec.NodeName)}, nil
		default:
			verdict.Doubt = fmt.Sprintf("Pod %s/%s has failed on Node %s, and may yet recover", pod.Namespace, pod.Name, pod.Spec.NodeName)
		}
	}
	return verdict, err
}

// troubleOf passes on no text, since a node writes its pods' statuses.
func troubleOf(pod *corev1.Pod, now time.Time) (isFailing, hasCrashed bool) {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting := cmp.Or(status.State.Waiting, &corev1.ContainerStateWaiting{}).Reason
		// Such as a container image that does not fit this Windows. That counts no restart.
		cannotStart := waiting == "CreateContainerError" || waiting == "RunContainerError"
		// One that runs for a moment between crashes is ready meanwhile.
		last := status.LastTerminationState.Terminated
		hasJustCrashed := last != nil && last.ExitCode != 0 && now.Sub(last.FinishedAt.Time) < time.Minute
		if cannotStart || waiting == "CrashLoopBackOff" || hasJustCrashed || (!status.Ready && status.RestartCount > 0) {
			isFailing = true
			hasCrashed = hasCrashed || status.RestartCount >= crashRestarts || (cannotStart && now.Sub(pod.CreationTimestamp.Time) > crashTime)
		}
	}
	return isFailing, hasCrashed
}

// loadCanary evicts one pod each of some ReplicaSets, and the scheduler prefers the empty canary for its successor. It
// takes only what can spare a pod and has none there yet, so it may be repeated.
func (s *scope) loadCanary(ctx context.Context, f plan.Facts, image string) error {
	c, err := s.takeCensus(ctx, f, image)
	if err != nil {
		return err
	}
	pods, err := c.on(ctx, c.others)
	var moved []string
	for i := 0; i < len(pods) && len(moved) < maxEvictions; i++ {
		pod, owner := &pods[i], metav1.GetControllerOf(&pods[i])
		if owner == nil || owner.Kind != "ReplicaSet" || slices.Contains(moved, string(owner.UID)) ||
			pod.Annotations[safeToEvictAnnotation] == "false" || pod.Labels[clusterv1.PodDrainLabel] != "" {
			continue
		}
		kin, err := c.kin(ctx, pod)
		if err != nil {
			return err
		}
		if len(kin) < 2 || slices.ContainsFunc(kin, func(other corev1.Pod) bool { return !isReady(other) || slices.Contains(c.onTrial, other.Spec.NodeName) }) {
			continue
		}
		moved = append(moved, string(owner.UID))
		// A refusal is that of a disruption budget or a webhook, and the pod stays.
		if err := c.SubResource("eviction").Create(ctx, pod, &policyv1.Eviction{}); err == nil {
			ctrl.LoggerFrom(ctx).Info("Evicted a pod, for the canary to run", "Pod", client.ObjectKeyFromObject(pod))
		} else if _, isRefusal := errors.AsType[*apierrors.StatusError](err); !isRefusal {
			return err
		}
	}
	return err
}

func isAlive(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp.IsZero() && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

func isReady(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}
