package windowsmachine

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

// explain shows a driver's error on the condition that it belongs to.
func explain(err error) *reconciler.Blocked {
	failure := reconciler.CloudFailure(vmCondition, err)
	if kind := cloud.KindOf(err); kind == cloud.Mismatch {
		failure.Message += fmt.Sprintf("; correct the annotation %s, or delete that VM in its cloud", cloud.AttemptAnnotation)
	} else if kind == cloud.InvalidSpec {
		failure.Condition = infrav1.SpecValidCondition
	}
	return failure
}

// mayFailAgain is true of a failure that a cloud may report only after it has accepted the next try.
func mayFailAgain(object *infrav1.WindowsMachine) bool {
	return conditions.IsFalse(object, vmCondition) && slices.Contains(
		[]cloud.ErrorKind{cloud.NoCapacity, cloud.QuotaExceeded, cloud.ImageUnavailable, cloud.Other}, cloud.ErrorKind(conditions.GetReason(object, vmCondition)))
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
func (s *scope) pollInterval(since time.Time) time.Duration {
	return min(max(time.Since(since)/20, cloud.ShortestPoll(&s.windowsMachine.Spec, time.Since(since))), 15*time.Second)
}

// untilNextCheck brings all Machines at rest back in the same tenth of each interval, so that one listing serves them.
func untilNextCheck(interval time.Duration) time.Duration {
	next := time.Until(time.Now().Truncate(interval).Add(interval))
	return next + wait.Jitter(interval/10, 1) - interval/10
}

// credentialsChanged spares a corrected Secret the wait for the next retry.
func credentialsChanged() predicate.Predicate {
	return predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool { return false },
		DeleteFunc: func(event.DeleteEvent) bool { return false },
		UpdateFunc: func(e event.UpdateEvent) bool {
			return !reflect.DeepEqual(e.ObjectOld.(*corev1.Secret).Data, e.ObjectNew.(*corev1.Secret).Data)
		},
	}
}

// waitingFor maps a Secret to the WindowsMachines that use it and are not ready.
func (r *machineReconciler) waitingFor(ctx context.Context, secret client.Object) (requests []ctrl.Request) {
	var all infrav1.WindowsMachineList
	reconciler.Matching(ctx, r.client, &all, client.InNamespace(secret.GetNamespace()))
	for i := range all.Items {
		if object := &all.Items[i]; object.Spec.IdentityRef.SecretName() == secret.GetName() && !conditions.IsTrue(object, clusterv1.ReadyCondition) {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(object)})
		}
	}
	return requests
}
