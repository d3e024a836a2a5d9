package windowsmachine

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

// explain shows a driver's error on the condition that it belongs to. All are tried again, since a fix in the cloud
// sends no event.
func explain(err error) *reconciler.Blocked {
	switch kind := cloud.KindOf(err); {
	case cloud.Turn(err) > 0:
		return reconciler.Waiting(vmCondition, string(kind), "%v", err).RetryAfter(cloud.Turn(err))
	case kind == cloud.Throttled:
		return reconciler.Waiting(vmCondition, string(kind), "%v", err).RetryAfter(wait.Jitter(2*time.Second, 4))
	case kind == cloud.Mismatch:
		return reconciler.Failed(vmCondition, string(kind), "%v; correct the annotation %s, or delete that VM in its cloud", err, cloud.AttemptAnnotation).RetryAfter(retryAfter)
	case kind == cloud.InvalidSpec:
		return reconciler.Failed(infrav1.SpecValidCondition, string(kind), "%v", err).RetryAfter(retryAfter)
	default:
		return reconciler.Failed(vmCondition, string(kind), "%v", err).RetryAfter(retryAfter)
	}
}

func (s *scope) cloudFailure(err error) error {
	if s.awaitsTurn(err) {
		return nil
	}
	return explain(err)
}

// awaitsTurn keeps the cloud's last answer in view when a call was held back, which says nothing new. It is false if
// there is no such answer.
func (s *scope) awaitsTurn(err error) bool {
	if cloud.Turn(err) == 0 {
		return false
	}
	if spec := conditions.Get(s.Before, infrav1.SpecValidCondition); spec != nil && spec.Status != metav1.ConditionTrue {
		conditions.Delete(s.windowsMachine, spec.Type)
		conditions.Set(s.windowsMachine, *spec)
	} else if vm := conditions.Get(s.Before, vmCondition); vm == nil || vm.Reason == infrav1.WaitingForClusterReason ||
		vm.Reason == infrav1.WaitingForBootstrapDataReason || vm.Reason == infrav1.WaitingForAddressReason {
		return false
	}
	s.RequeueAfter(cloud.Turn(err))
	return true
}

// pollInterval asks often about what has just begun, and less often about what takes long.
func pollInterval(since time.Time) time.Duration {
	return min(max(time.Since(since)/20, time.Second), 15*time.Second)
}

// untilNextCheck brings all Machines at rest back in the same tenth of each interval, so that one listing serves them.
func untilNextCheck(interval time.Duration) time.Duration {
	next := time.Until(time.Now().Truncate(interval).Add(interval))
	return next + wait.Jitter(interval/10, 1) - interval/10
}
