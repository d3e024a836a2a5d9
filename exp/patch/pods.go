package patch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capw-project/cluster-api-provider-windows/exp/patch/plan"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/probe"
)

const (
	// A container has crashed for good after so many restarts, or if it has not started for so long. Fewer are usual
	// while a node's network comes up.
	crashRestarts = 3
	crashTime     = 5 * time.Minute
	// createTime is for a pod that gets no sandbox. Its status is that of one that pulls a large Windows image.
	createTime = 30 * time.Minute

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

	// alike are the nodes of the image on trial, onTrial those of them that are judged, the newest first, and others those
	// of the pool's other Machines.
	alike, onTrial, others []string
	namespaces             map[string][]corev1.Pod
	windowsNodes           *corev1.NodeList
}

func (s *scope) takeCensus(ctx context.Context, f plan.Facts, image string) (c *census, err error) {
	c = &census{namespaces: map[string][]corev1.Pod{}}
	machines, isExempt := slices.Clone(f.Machines), map[string]bool{}
	for _, machine := range f.Machines {
		isExempt[machine.Name] = s.record.IsLeftOver(machine)
	}
	for _, set := range f.SpareSets {
		for _, machine := range set.Machines {
			machines, isExempt[machine.Name] = append(machines, machine), set.IsStale
		}
	}
	slices.SortStableFunc(machines, func(a, b plan.Machine) int { return b.WorksSince.Compare(a.WorksSince) })
	for _, machine := range machines {
		switch {
		case machine.Node == "":
		case machine.Image != image:
			c.others = append(c.others, machine.Node)
		case machine.IsDeleting || machine.IsLost || isExempt[machine.Name]:
			c.alike = append(c.alike, machine.Node)
		default:
			c.alike, c.onTrial = append(c.alike, machine.Node), append(c.onTrial, machine.Node)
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

// worksOnWindows leaves Linux out, since a DaemonSet for it that tolerates every taint hangs on any Windows image.
func (c *census) worksOnWindows(ctx context.Context, pods []corev1.Pod) (bool, error) {
	if c.windowsNodes == nil {
		var list corev1.NodeList
		if err := c.List(ctx, &list, client.MatchingLabels{corev1.LabelOSStable: "windows"}); err != nil {
			return false, err
		}
		c.windowsNodes = &list
	}
	return slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
		return isReady(pod) && slices.ContainsFunc(c.windowsNodes.Items, func(node corev1.Node) bool { return node.Name == pod.Spec.NodeName })
	}), nil
}

func (s *scope) judgePods(ctx context.Context, f plan.Facts, image string) plan.Pods {
	c, err := s.takeCensus(ctx, f, image)
	var verdict plan.Pods
	if err == nil {
		verdict, err = c.judge(ctx, f.Now)
	}
	if err != nil {
		return plan.Pods{Doubt: "The canary's pods cannot be read: " + err.Error()}
	}
	return verdict
}

// judge blames the image for a pod that crashes while a like one works on another image, and none fails there. With none
// to compare, the workload itself may be broken, so the soak only waits.
func (c *census) judge(ctx context.Context, now time.Time) (verdict plan.Pods, _ error) {
	pods, err := c.on(ctx, c.onTrial)
	for i := range pods {
		pod := &pods[i]
		trouble := troubleOf(pod, now)
		// A Job may fail by design, and the probe has a judge of its own.
		if owner := metav1.GetControllerOf(pod); trouble == noTrouble || pod.Namespace == probe.Namespace || (owner != nil && owner.Kind == "Job") {
			continue
		}
		kin, err := c.kin(ctx, pod)
		if err != nil {
			return verdict, err
		}
		// A DaemonSet or a StatefulSet keeps its UID from one release to the next.
		kin = slices.DeleteFunc(kin, func(other corev1.Pod) bool {
			return slices.Contains(c.alike, other.Spec.NodeName) || other.Labels[appsv1.ControllerRevisionHashLabelKey] != pod.Labels[appsv1.ControllerRevisionHashLabelKey]
		})
		what := fmt.Sprintf("Pod %s/%s keeps crashing on Node %s", pod.Namespace, pod.Name, pod.Spec.NodeName)
		if isUnstarted(pod) {
			what = fmt.Sprintf("Pod %s/%s does not start on Node %s", pod.Namespace, pod.Name, pod.Spec.NodeName)
		}
		switch {
		case slices.ContainsFunc(kin, func(other corev1.Pod) bool { return troubleOf(&other, now) >= failing }):
		case trouble < crashed:
			verdict.Doubt = fmt.Sprintf("Pod %s/%s does not run well on Node %s yet", pod.Namespace, pod.Name, pod.Spec.NodeName)
		default:
			if works, err := c.worksOnWindows(ctx, kin); err != nil {
				return verdict, err
			} else if works {
				return plan.Pods{Crash: what + ", and a like one works on another image"}, nil
			}
			verdict.Doubt = what + ", and no like one runs on another Windows image to compare; fix or remove it, or run capw patch rollback"
		}
	}
	return verdict, err
}

type trouble int

const (
	noTrouble trouble = iota
	starting
	failing
	crashed
)

func containersOf(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

func isUnstarted(pod *corev1.Pod) bool {
	return !slices.ContainsFunc(containersOf(pod), func(c corev1.ContainerStatus) bool { return c.State.Waiting == nil || c.RestartCount > 0 })
}

// troubleOf passes on no text, since a node writes its pods' statuses.
func troubleOf(pod *corev1.Pod, now time.Time) (worst trouble) {
	age, isCreating := now.Sub(cmp.Or(pod.Status.StartTime, &pod.CreationTimestamp).Time), isUnstarted(pod) && len(containersOf(pod)) > 0
	for _, status := range containersOf(pod) {
		waiting := cmp.Or(status.State.Waiting, &corev1.ContainerStateWaiting{}).Reason
		isCreating = isCreating && (waiting == "ContainerCreating" || waiting == "PodInitializing")
		// Such as a container image that does not fit this Windows. That counts no restart.
		cannotStart := waiting == "CreateContainerError" || waiting == "RunContainerError"
		// One that runs for a moment between crashes is ready meanwhile.
		last := status.LastTerminationState.Terminated
		hasJustCrashed := last != nil && last.ExitCode != 0 && now.Sub(last.FinishedAt.Time) < time.Minute
		isFailing := cannotStart || waiting == "CrashLoopBackOff" || hasJustCrashed || (!status.Ready && status.RestartCount > 0)
		switch {
		case isFailing && (status.RestartCount >= crashRestarts || (cannotStart && age > crashTime)):
			return crashed
		// A registry that is down, or a Secret that is gone, also spares the pods that run already.
		case isFailing, waiting == "ErrImagePull", waiting == "ImagePullBackOff", waiting == "CreateContainerConfigError":
			worst = failing
		}
	}
	switch {
	case !isCreating:
		return worst
	case age > createTime:
		return crashed
	case age > crashTime:
		return failing
	default:
		return starting
	}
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
