package windowsbootstrapconfig

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

// outageGrace lets a Node that has just joined become Ready.
const outageGrace = 20 * time.Second

func nodeReadinessChanged() predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		const condition = clusterv1.MachineNodeReadyCondition
		return conditions.GetReason(e.ObjectOld.(*clusterv1.Machine), condition) != conditions.GetReason(e.ObjectNew.(*clusterv1.Machine), condition)
	}}
}

// noteFirstReady keeps the time that capw timings needs, since the Machine's condition has only its last change.
func (s *scope) noteFirstReady() {
	const condition = bootstrapv1.NodeHasBeenReadyCondition
	joinedUnseen := conditions.IsTrue(s.Before, nodeCondition) && !conditions.Has(s.config, condition)
	if s.outcome() != bootstrapv1.BootstrappedReason || conditions.IsTrue(s.config, condition) || joinedUnseen {
		return
	}
	if ready := conditions.Get(s.machine, clusterv1.MachineNodeReadyCondition); ready != nil && ready.Status == metav1.ConditionTrue {
		conditions.Set(s.config, metav1.Condition{Type: condition, Status: ready.Status, Reason: bootstrapv1.NodeWasReadyReason, LastTransitionTime: ready.LastTransitionTime})
	} else {
		reconciler.Set(s.config, condition, metav1.ConditionUnknown, bootstrapv1.WaitingForNodeReason, "Waiting for the Node to be Ready")
	}
}

// inviteSnapshots gives a joined node that is in trouble a place for its logs. Its kubelet may not serve them, and they
// must outlive its VM. It never fails its caller.
func (s *scope) inviteSnapshots(ctx context.Context, objects *workload.Machine, nodeName string) {
	waits := slices.Concat(s.readinessWait(), s.podNetworkWait())
	if s.outcome() != bootstrapv1.BootstrappedReason || len(waits) == 0 {
		return
	}
	if rest := slices.Min(waits); rest > 0 {
		s.RequeueAfter(rest)
	} else if err := objects.InviteSnapshots(ctx, nodeName); err != nil {
		ctrl.LoggerFrom(ctx).Info("Could not let a node that is in trouble send its logs", "error", err.Error())
		s.RequeueAfter(time.Minute)
	}
}

// readinessWait has the rest of the grace, if the Node is not Ready.
func (s *scope) readinessWait() []time.Duration {
	ready := conditions.Get(s.machine, clusterv1.MachineNodeReadyCondition)
	if ready == nil || (ready.Reason != clusterv1.MachineNodeNotReadyReason && ready.Reason != clusterv1.MachineNodeReadyUnknownReason) {
		return nil
	}
	rest := outageGrace
	if conditions.IsTrue(s.Before, nodeCondition) {
		rest -= min(time.Since(ready.LastTransitionTime.Time), time.Since(conditions.GetLastTransitionTime(s.Before, nodeCondition).Time))
	}
	return []time.Duration{rest}
}

// podNetworkWait has the rest of the grace, if the node does not pass the probe.
func (s *scope) podNetworkWait() []time.Duration {
	switch result := conditions.Get(s.machine, networkCondition); {
	case result == nil, result.Status == metav1.ConditionTrue, result.Reason == bootstrapv1.ClusterUnreachableReason:
		return nil
	case result.Status == metav1.ConditionFalse:
		return []time.Duration{0}
	case result.Reason == bootstrapv1.WaitingForProbeReason:
		return []time.Duration{settings.ProbePatience - time.Since(result.LastTransitionTime.Time)}
	default:
		return []time.Duration{outageGrace - time.Since(result.LastTransitionTime.Time)}
	}
}
