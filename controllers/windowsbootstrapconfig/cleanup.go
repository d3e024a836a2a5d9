package windowsbootstrapconfig

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

// These keep an unreachable workload cluster from blocking deletion. A Cluster that is going may take its kubeconfig
// along, which the sweeper would need.
const (
	cleanUpLimit     = 10 * time.Second
	lastCleanUpLimit = 2 * time.Minute
)

func (s *scope) cleanUp(ctx context.Context) error {
	if !controllerutil.ContainsFinalizer(s.config, finalizer) {
		return nil
	}
	// The cache may be too late to show that clusterctl move has paused the Cluster.
	if _, isMoved := s.config.Annotations[clusterctlv1.DeleteForMoveAnnotation]; !isMoved {
		if err := s.retireComputer(ctx); err != nil {
			return err
		}
		if err := s.leaveWorkload(ctx); err != nil {
			return err
		}
	}
	controllerutil.RemoveFinalizer(s.config, finalizer)
	err := client.IgnoreNotFound(s.Save(ctx))
	if err == nil {
		s.failingSince.Delete(s.config.UID)
	}
	return err
}

// vmIsGone is true once Cluster API waits for nothing but the config. That can be deleted earlier, while its node still
// works or is still joining.
func vmIsGone(machine *clusterv1.Machine) bool {
	return conditions.GetReason(machine, clusterv1.MachineDeletingCondition) == clusterv1.MachineDeletingWaitingForBootstrapDeletionReason
}

func vmWent() predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return vmIsGone(e.ObjectNew.(*clusterv1.Machine)) && !vmIsGone(e.ObjectOld.(*clusterv1.Machine))
	}}
}

func (s *scope) leaveWorkload(ctx context.Context) error {
	var host *workload.Host
	if s.machine != nil && vmIsGone(s.machine) {
		host = &workload.Host{NodeName: s.machine.Status.NodeRef.Name, ProviderID: s.machine.Spec.ProviderID}
	}
	if s.cluster == nil && s.machine != nil && !s.machineIsGoing() {
		return nil
	} else if s.cluster == nil {
		return s.handOver(ctx, host, "The Cluster is gone")
	}
	objects, err := s.workload(ctx)
	if err == nil {
		err = objects.Remove(ctx, host)
	}
	if err == nil {
		return nil
	}
	limit := lastCleanUpLimit
	if s.cluster.DeletionTimestamp.IsZero() {
		limit = cleanUpLimit
	}
	// The time in which no manager tried does not count. A new one is not even connected yet.
	since, _ := s.failingSince.LoadOrStore(s.config.UID, time.Now())
	if giveUp := since.(time.Time).Add(limit); time.Now().Before(giveUp) {
		return reconciler.Failed(clusterv1.ReadyCondition, clusterv1.DeletingReason,
			"Trying until %s to clean up the workload cluster: %v", giveUp.UTC().Format(time.RFC3339), err).RetryAfter(limit / 5)
	}
	return s.handOver(ctx, host, err.Error())
}

// handOver leaves the clean-up to the sweeper.
func (s *scope) handOver(ctx context.Context, host *workload.Host, cause string) error {
	record, err := newRecord(s.config, s.cluster, host)
	if err != nil {
		return err
	}
	left := "Objects named " + workload.ObjectName(client.ObjectKeyFromObject(s.config))
	reason, note := "CleanUpPostponed", fmt.Sprintf("%s are removed when the workload cluster answers; ConfigMap %s stands for them: %s", left, record.Name, cause)
	if err := s.client.Create(ctx, record); apierrors.IsForbidden(err) {
		reason, note = "CleanUpAbandoned", fmt.Sprintf("%s may be left in the workload cluster: %s; %v", left, cause, err)
	} else if client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	// A namespace that is being deleted takes no events either.
	ctrl.LoggerFrom(ctx).Info(note)
	if s.cluster != nil {
		reconciler.Warn(s.recorder, s.cluster, reason, action, note)
	}
	return nil
}
