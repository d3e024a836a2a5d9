// Package patch carries out WindowsPatchPolicies. It proves an image on spare Machines beside a pool, and then has the
// pool's MachineSet replace each Machine while a spare stands in. It never changes a MachineDeployment or a Cluster.
package patch

import (
	"context"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/poolimage"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

// Where OwnerReferencesPermissionEnforcement is on, giving a policy an owner takes the right to delete it.
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=windowspatchpolicies,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=windowspatchpolicies/status,verbs=patch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machinesets,verbs=list;watch;create;patch;delete
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines,verbs=delete

// Setup adds the controller to a manager, and returns what chooses the images of new Machines.
func Setup(manager ctrl.Manager, clouds poolimage.Clouds, options reconciler.Options) (*Chooser, error) {
	if err := patchv1.AddToScheme(manager.GetScheme()); err != nil {
		return nil, err
	}
	r := &policyReconciler{
		client: manager.GetClient(), live: manager.GetAPIReader(), recorder: manager.GetEventRecorder("capw-infrastructure"),
		catalog: clouds.Catalog, connect: storedWorkload(manager.GetAPIReader()),
	}
	loop, concerned := r.newLoop(options), handler.EnqueueRequestsFromMapFunc(r.concerned)
	return &Chooser{live: r.live, catalog: r.catalog}, ctrl.NewControllerManagedBy(manager).
		WithOptions(loop.InLanes(nil)).
		For(&patchv1.WindowsPatchPolicy{}, builder.WithPredicates(reconciler.NotOnlyStatusChanged())).
		Watches(&clusterv1.Cluster{}, concerned, builder.WithPredicates(reconciler.ClusterChanged())).
		Watches(&clusterv1.MachineDeployment{}, concerned, builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		Watches(&clusterv1.MachineSet{}, concerned).
		Watches(&clusterv1.Machine{}, concerned).
		Complete(loop)
}

// concerned maps a Machine to its pool's policies, and the rest to all in their namespace.
func (r *policyReconciler) concerned(ctx context.Context, object client.Object) []ctrl.Request {
	var policies patchv1.WindowsPatchPolicyList
	all := reconciler.Matching(ctx, r.client, &policies, client.InNamespace(object.GetNamespace()))
	pool := object.GetLabels()[clusterv1.MachineDeploymentNameLabel]
	if _, isMachine := object.(*clusterv1.Machine); !isMachine {
		return all
	}
	return slices.DeleteFunc(all, func(request ctrl.Request) bool {
		return !slices.ContainsFunc(policies.Items, func(p patchv1.WindowsPatchPolicy) bool {
			return p.Name == request.Name && p.Status.MachineDeploymentName == pool
		})
	})
}
