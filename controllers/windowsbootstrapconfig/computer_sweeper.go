package windowsbootstrapconfig

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/capw-project/cluster-api-provider-windows/internal/directory"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

// computerSweeper retires the accounts of VMs that went while their directory could not be used. It never gives up.
// It also marks the accounts that a move has brought as this management cluster's.
type computerSweeper struct {
	*configReconciler
}

func setupComputerSweeper(manager ctrl.Manager, r *configReconciler, options reconciler.Options) error {
	return ctrl.NewControllerManagedBy(manager).Named(controllerName+"-computers").
		WithOptions(controller.Options{
			MaxConcurrentReconciles: options.Concurrency,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](recheckAfter/3, 5*time.Minute),
		}).
		For(&corev1.Secret{}, builder.WithPredicates(isComputerRecord(options))).
		Complete(&computerSweeper{r})
}

func isComputerRecord(options reconciler.Options) predicate.Predicate {
	return predicate.NewPredicateFuncs(func(stored client.Object) bool {
		_, isRecord := stored.GetLabels()[directory.RecordLabel]
		return isRecord && options.Selects(stored)
	})
}

func (s *computerSweeper) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var cached, stored corev1.Secret
	if err := s.client.Get(ctx, request.NamespacedName, &cached); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	var cluster clusterv1.Cluster
	if err := s.client.Get(ctx, client.ObjectKey{Namespace: cached.Namespace, Name: cached.Labels[clusterv1.ClusterNameLabel]}, &cluster); client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	} else if ptr.Deref(cluster.Spec.Paused, false) {
		return ctrl.Result{RequeueAfter: recheckAfter}, nil
	}
	// The cache has no Secret's data.
	if err := s.live.Get(ctx, request.NamespacedName, &stored); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	record := directory.ReadRecord(&stored)
	if record == nil || !stored.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, nil
	}
	// While the record is held, its config is there and tries by itself.
	switch isHeld := controllerutil.ContainsFinalizer(&stored, computerFinalizer); {
	case record.VMIsGone && !isHeld:
		return ctrl.Result{}, s.directories.Finish(ctx, s.live, s.client, &stored, record)
	case !record.VMIsGone && isHeld:
		return ctrl.Result{}, s.claim(ctx, &stored, record)
	default:
		return ctrl.Result{}, nil
	}
}

// claim keeps the management cluster that a Machine came from from taking its account for an orphan.
func (s *computerSweeper) claim(ctx context.Context, stored *corev1.Secret, record *directory.Record) error {
	here, err := directory.ManagementID(ctx, s.live)
	if err != nil || record.Management == here {
		return err
	}
	session, err := s.directories.OpenFor(ctx, s.live, record)
	if err != nil {
		return err
	}
	defer session.Close()
	record.Management = here
	if err := session.UpdateMark(record.Computer); err != nil {
		return err
	}
	if err := record.Store(stored); err != nil {
		return err
	}
	return s.client.Update(ctx, stored)
}
