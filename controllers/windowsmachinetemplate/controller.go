// Package windowsmachinetemplate tells the cluster autoscaler what a pool's nodes would be, so that it can scale from zero.
package windowsmachinetemplate

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/placement"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=windowsmachinetemplates,verbs=get;list;watch
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=windowsmachinetemplates/status,verbs=patch

const (
	retryAfter = 30 * time.Second
	// completeAfter is for a capacity that came with an error, and is enough to scale with.
	completeAfter = 10 * time.Minute
)

type pass = reconciler.Pass[*infrav1.WindowsMachineTemplate]

type templateReconciler struct {
	finder  *placement.Finder
	drivers cloud.Drivers
}

// Setup adds the controller to a manager.
func Setup(manager ctrl.Manager, drivers cloud.Drivers, options reconciler.Options) error {
	if err := setupCredentialsLabel(manager, options); err != nil {
		return err
	}
	r := &templateReconciler{&placement.Finder{Client: manager.GetClient(), Live: manager.GetAPIReader()}, drivers}
	loop := r.newLoop(options)
	return ctrl.NewControllerManagedBy(manager).
		WithOptions(loop.InLanes(func(t *infrav1.WindowsMachineTemplate) string { return t.Spec.Template.Spec.IdentityRef.Name })).
		For(&infrav1.WindowsMachineTemplate{}, builder.WithPredicates(reconciler.NotOnlyStatusChanged())).
		Complete(loop)
}

func (r *templateReconciler) newLoop(options reconciler.Options) *reconciler.Loop[*infrav1.WindowsMachineTemplate] {
	return &reconciler.Loop[*infrav1.WindowsMachineTemplate]{
		Client: r.finder.Client, Options: options, Work: r.reconcile, Summarize: func(*pass) {},
		New: func() *infrav1.WindowsMachineTemplate { return &infrav1.WindowsMachineTemplate{} },
	}
}

func (r *templateReconciler) reconcile(ctx context.Context, p *pass) error {
	template := p.Object
	// The first release wrote no labels, and less of the capacity.
	if known := conditions.Get(template, infrav1.CapacityKnownCondition); len(template.Status.NodeLabels) > 0 && known != nil && known.Status == metav1.ConditionTrue && known.Message == "" {
		return nil
	}
	// Without this the autoscaler assumes Linux.
	template.Status.NodeInfo = infrav1.NodeInfo{OperatingSystem: "windows", Architecture: "amd64"}
	cluster, err := util.GetOwnerCluster(ctx, r.finder.Client, template.ObjectMeta)
	if cluster == nil {
		return client.IgnoreNotFound(err)
	}
	if reconciler.SetPaused(template, cluster) {
		p.RequeueAfter(retryAfter)
		return nil
	}

	machine := &cloud.Machine{Namespace: template.Namespace, Cluster: cluster.Name, Spec: *template.Spec.Template.Spec.DeepCopy()}
	capacity, err := r.finder.Preview(ctx, r.drivers, cluster, machine)
	if capacity == nil {
		return reconciler.CloudFailure(infrav1.CapacityKnownCondition, err)
	}
	template.Status.Capacity, template.Status.NodeLabels = resourcesOf(capacity, isEKS(cluster, &template.Spec.Template.Spec)), labelsOf(capacity)
	var missing string
	if err != nil {
		missing = "The disk and the zone may be missing: " + err.Error()
		p.RequeueAfter(completeAfter)
	}
	reconciler.Set(template, infrav1.CapacityKnownCondition, metav1.ConditionTrue, infrav1.KnownReason, missing)
	return nil
}
