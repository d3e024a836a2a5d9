package windowsbootstrapconfig

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/capw-project/cluster-api-provider-windows/internal/directory"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

// computerSweeper retires the accounts of VMs that went while their directory could not be used. It never gives up.
type computerSweeper struct {
	*configReconciler

	options reconciler.Options
}

func setupComputerSweeper(manager ctrl.Manager, r *configReconciler, options reconciler.Options) error {
	return ctrl.NewControllerManagedBy(manager).Named(controllerName + "-computers").
		WithOptions(controller.Options{
			MaxConcurrentReconciles: options.Concurrency,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](recheckAfter/3, 5*time.Minute),
		}).
		For(&corev1.ConfigMap{}).
		Complete(&computerSweeper{r, options})
}

func (s *computerSweeper) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var stored corev1.ConfigMap
	if err := s.client.Get(ctx, request.NamespacedName, &stored); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	record := directory.ReadRecord(&stored)
	if record == nil || !record.VMIsGone || !s.options.Selects(&stored) {
		return ctrl.Result{}, nil
	}
	var cluster clusterv1.Cluster
	if err := s.client.Get(ctx, client.ObjectKey{Namespace: stored.Namespace, Name: stored.Labels[clusterv1.ClusterNameLabel]}, &cluster); client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	} else if ptr.Deref(cluster.Spec.Paused, false) {
		return ctrl.Result{RequeueAfter: recheckAfter}, nil
	}
	return ctrl.Result{}, s.directories.Finish(ctx, s.live, s.client, &stored, record)
}
