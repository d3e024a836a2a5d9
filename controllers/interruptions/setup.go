package interruptions

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

const controllerName = "interruptions"

// Setup adds the controller to a manager. The ClusterCache must have been made with workload.CacheOptions.
func Setup(manager ctrl.Manager, clusters clustercache.ClusterCache, options reconciler.Options) (err error) {
	r := &clusterReconciler{client: manager.GetClient(), live: manager.GetAPIReader(), recorder: manager.GetEventRecorder("capw-bootstrap"), clusters: clusters, options: options}
	joined := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return hasJoined(e.ObjectNew.(*bootstrapv1.WindowsBootstrapConfig)) && !hasJoined(e.ObjectOld.(*bootstrapv1.WindowsBootstrapConfig))
	}}
	r.controller, err = ctrl.NewControllerManagedBy(manager).Named(controllerName).
		WithOptions(controller.Options{MaxConcurrentReconciles: options.Concurrency}).
		Watches(&bootstrapv1.WindowsBootstrapConfig{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, config client.Object) []ctrl.Request {
			return request(config.GetNamespace(), config.GetLabels()[clusterv1.ClusterNameLabel])
		}), builder.WithPredicates(joined)).
		WatchesRawSource(clusters.GetClusterSource(controllerName, func(_ context.Context, cluster client.Object) []ctrl.Request {
			return request(cluster.GetNamespace(), cluster.GetName())
		})).
		Build(r)
	return err
}

func request(namespace, cluster string) []ctrl.Request {
	return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: namespace, Name: cluster}}}
}

// watchNotices does nothing if the watch exists.
func (r *clusterReconciler) watchNotices(ctx context.Context, cluster client.ObjectKey) error {
	changed := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return workload.NoticeOf(e.ObjectOld.(*corev1.Node)) != workload.NoticeOf(e.ObjectNew.(*corev1.Node))
	}}
	return r.clusters.Watch(ctx, cluster, clustercache.NewWatcher(clustercache.WatcherOptions{
		Name: controllerName, Watcher: r.controller, Kind: &corev1.Node{}, Predicates: []predicate.Predicate{changed},
		EventHandler: handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request { return request(cluster.Namespace, cluster.Name) }),
	}))
}
