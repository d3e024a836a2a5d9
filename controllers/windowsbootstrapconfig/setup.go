package windowsbootstrapconfig

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

const (
	controllerName  = "windowsbootstrapconfig"
	objectNameIndex = "workloadObjectName"
	nodeNameIndex   = "clusterAndNodeName"
)

// Extender finds what another kind adds to a Machine's plan.
type Extender interface {
	// ExtensionFor returns nil if there is nothing to add. Its error may be a *reconciler.Blocked.
	ExtensionFor(context.Context, *clusterv1.Machine) (windows.Extension, error)
}

// Setup adds the controller to a manager. The ClusterCache must have been made with workload.CacheOptions. The
// extender may be nil.
func Setup(ctx context.Context, manager ctrl.Manager, clusters clustercache.ClusterCache, extender Extender, options reconciler.Options) error {
	r := &configReconciler{client: manager.GetClient(), live: manager.GetAPIReader(), recorder: manager.GetEventRecorder("capw-bootstrap"), clusters: clusters, extender: extender}
	err := errors.Join(
		manager.GetFieldIndexer().IndexField(ctx, &bootstrapv1.WindowsBootstrapConfig{}, objectNameIndex, func(config client.Object) []string {
			return []string{workload.ObjectName(client.ObjectKeyFromObject(config))}
		}),
		manager.GetFieldIndexer().IndexField(ctx, &clusterv1.Machine{}, nodeNameIndex, func(object client.Object) []string {
			machine := object.(*clusterv1.Machine)
			return []string{machine.Spec.ClusterName + "/" + machine.Status.NodeRef.Name}
		}),
	)
	if err != nil {
		return err
	}

	inCluster := reconciler.InCluster(r.client, newList)
	loop := r.newLoop(options)
	r.controller, err = ctrl.NewControllerManagedBy(manager).
		Named(controllerName).
		WithOptions(loop.InLanes(nil)).
		For(&bootstrapv1.WindowsBootstrapConfig{}).
		Owns(&corev1.Secret{}).
		Watches(&clusterv1.Machine{}, handler.EnqueueRequestsFromMapFunc(configOf), builder.WithPredicates(predicate.Or(reconciler.MachineChanged(), vmWent(), vmWasLost(), podNetworkChanged(), nodeReadinessChanged()))).
		Watches(&clusterv1.Cluster{}, handler.EnqueueRequestsFromMapFunc(inCluster), builder.WithPredicates(reconciler.ClusterChanged())).
		WatchesRawSource(clusters.GetClusterSource(controllerName, inCluster)).
		Build(loop)
	return errors.Join(err, setupSweeper(manager, clusters, options), setupRepairLimiter(manager, options), setupHints(manager, r, options),
		setupKubeconfigGuard(manager, options), setupComputerSweeper(manager, r, options), setupComputerGuard(manager, options), registerMetrics())
}

func (r *configReconciler) newLoop(options reconciler.Options) *reconciler.Loop[*bootstrapv1.WindowsBootstrapConfig] {
	return &reconciler.Loop[*bootstrapv1.WindowsBootstrapConfig]{
		Client: r.client, Options: options, Work: r.reconcile, Summarize: r.summarize,
		New: func() *bootstrapv1.WindowsBootstrapConfig { return &bootstrapv1.WindowsBootstrapConfig{} },
	}
}

func newList() client.ObjectList { return &bootstrapv1.WindowsBootstrapConfigList{} }

func configOf(_ context.Context, machine client.Object) []ctrl.Request {
	ref := machine.(*clusterv1.Machine).Spec.Bootstrap.ConfigRef
	if ref.APIGroup != bootstrapv1.GroupVersion.Group || ref.Kind != "WindowsBootstrapConfig" {
		return nil
	}
	return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: machine.GetNamespace(), Name: ref.Name}}}
}

// watchWorkload does nothing if the watches exist.
func (r *configReconciler) watchWorkload(ctx context.Context, cluster client.ObjectKey) error {
	toConfigs := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []ctrl.Request {
		return r.concerned(ctx, cluster, object)
	})
	for _, kind := range workload.WatchedKinds() {
		watcher := clustercache.NewWatcher(clustercache.WatcherOptions{
			Name: fmt.Sprintf("%s-%T", controllerName, kind), Watcher: r.controller, Kind: kind, EventHandler: toConfigs,
		})
		if err := r.clusters.Watch(ctx, cluster, watcher); err != nil {
			return err
		}
	}
	return nil
}

func (r *configReconciler) concerned(ctx context.Context, cluster client.ObjectKey, object client.Object) []ctrl.Request {
	objectName, nodeName := workload.Concerns(object)
	if objectName != "" {
		return reconciler.Matching(ctx, r.client, newList(), client.InNamespace(cluster.Namespace), client.MatchingFields{objectNameIndex: objectName})
	}
	if nodeName == "" {
		return nil
	}
	var machines clusterv1.MachineList
	reconciler.Matching(ctx, r.client, &machines, client.InNamespace(cluster.Namespace), client.MatchingFields{nodeNameIndex: cluster.Name + "/" + nodeName})
	var requests []ctrl.Request
	for i := range machines.Items {
		requests = append(requests, configOf(ctx, &machines.Items[i])...)
	}
	return requests
}
