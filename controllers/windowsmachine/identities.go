package windowsmachine

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/identity"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=awsclusterstaticidentities;awsclusterroleidentities;awsclustercontrolleridentities;azureclusteridentities;vsphereclusteridentities,verbs=get;list;patch
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get

// identityKeeper holds the identity objects of each namespace's Machines. A request without a namespace is for all that
// hold any: no watch sees those objects, and a Machine may have gone while the manager was down.
type identityKeeper struct{ identity.Guard }

func setupIdentities(manager ctrl.Manager) error {
	toHolder := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []ctrl.Request {
		if !object.(*infrav1.WindowsMachine).Spec.IdentityRef.IsObject() {
			return nil
		}
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: object.GetNamespace()}}}
	})
	atStart := source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
		queue.Add(ctrl.Request{})
		return nil
	})
	return ctrl.NewControllerManagedBy(manager).Named("windowsmachine-identities").
		Watches(&infrav1.WindowsMachine{}, toHolder, builder.WithPredicates(reconciler.NotOnlyStatusChanged())).WatchesRawSource(atStart).
		Complete(identityKeeper{identity.Guard{Client: manager.GetClient(), Live: manager.GetAPIReader()}})
}

// Reconcile implements reconcile.Reconciler.
func (k identityKeeper) Reconcile(ctx context.Context, request ctrl.Request) (result ctrl.Result, err error) {
	if request.Namespace != "" {
		err = k.keep(ctx, request.Namespace)
	} else {
		result.RequeueAfter, err = 5*time.Minute, k.keepAll(ctx)
	}
	if apierrors.IsConflict(err) {
		return ctrl.Result{RequeueAfter: time.Second}, nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	return result, nil
}

func (k identityKeeper) keepAll(ctx context.Context) error {
	holders, err := k.Holders(ctx)
	for _, namespace := range holders {
		// The cache of a manager for one namespace refuses to list the others, whose finalizers are not its own.
		if k.Client.List(ctx, &infrav1.WindowsMachineList{}, client.InNamespace(namespace), client.Limit(1)) == nil {
			err = errors.Join(err, k.keep(ctx, namespace))
		}
	}
	return err
}

func (k identityKeeper) keep(ctx context.Context, namespace string) error {
	var machines infrav1.WindowsMachineList
	if err := k.Client.List(ctx, &machines, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	var needed []infrav1.IdentityReference
	for i := range machines.Items {
		object := &machines.Items[i]
		if (object.DeletionTimestamp.IsZero() || controllerutil.ContainsFinalizer(object, finalizer)) && !slices.Contains(needed, object.Spec.IdentityRef) {
			needed = append(needed, object.Spec.IdentityRef)
		}
	}
	return k.Keep(ctx, namespace, needed)
}

// holdCredentials keeps them from going before the object has noted that it needs them.
func (s *scope) holdCredentials(ctx context.Context) error {
	object := s.windowsMachine
	if _, err := (identity.Guard{Client: s.client, Live: s.live}).Hold(ctx, object.Namespace, object.Spec.IdentityRef); err != nil {
		return err
	}
	return s.credentials.Hold(ctx, object)
}
