// Package imageage exports the age of each pool's images, and warns of their withdrawal.
package imageage

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/poolimage"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler/gauges"
)

// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machinedeployments,verbs=get;list;watch

// An Event lasts an hour, so at this interval a warning stays in view. A cloud that fails is asked again sooner.
const interval, retryAfter = 50 * time.Minute, 5 * time.Minute

type ages struct {
	client   client.Reader
	recorder events.EventRecorder
	clouds   poolimage.Clouds
	options  reconciler.Options

	// known maps a pool's key to its *answer.
	known sync.Map
}

// answer is what the cloud last said of a pool's images.
type answer struct {
	ids     []string
	until   time.Time
	catalog *cloud.Catalog
	reports []poolimage.Report
}

// Setup adds the controller to a manager, and returns its gauge.
func Setup(manager ctrl.Manager, clouds poolimage.Clouds, options reconciler.Options) (gauges.Source, error) {
	a := &ages{client: manager.GetClient(), recorder: manager.GetEventRecorder("capw-infrastructure"), clouds: clouds, options: options}
	// A pool's status changes with each Machine that comes, gets ready or goes.
	return a.gauge, ctrl.NewControllerManagedBy(manager).Named("imageage").
		WithOptions(controller.Options{MaxConcurrentReconciles: options.Concurrency}).
		For(&clusterv1.MachineDeployment{}).
		Complete(a)
}

// Reconcile implements reconcile.Reconciler.
func (a *ages) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	deployment := &clusterv1.MachineDeployment{}
	if err := a.client.Get(ctx, request.NamespacedName, deployment); err != nil || !poolimage.MakesVMs(deployment) || !a.options.Selects(deployment) {
		a.known.Delete(request.NamespacedName)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	pool, err := poolimage.Read(ctx, a.client, deployment)
	if errors.Is(err, poolimage.ErrNoTemplate) {
		return ctrl.Result{RequeueAfter: retryAfter}, nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	var last answer
	if stored, isKnown := a.known.Load(request.NamespacedName); isKnown {
		last = *stored.(*answer)
	}
	if ids := pool.Images(); !slices.Equal(ids, last.ids) || !time.Now().Before(last.until) {
		last.ids, last.until = ids, time.Now().Add(interval)
		a.ask(ctx, pool, &last)
	}
	last.reports = pool.Reports(last.catalog, time.Now())
	a.known.Store(request.NamespacedName, &last)
	return ctrl.Result{RequeueAfter: max(time.Until(last.until), time.Second)}, nil
}

// ask keeps the last catalog if the cloud fails, so that no alert ends for that. The Machines show such a failure.
func (a *ages) ask(ctx context.Context, pool *poolimage.Pool, last *answer) {
	if len(last.ids) == 0 {
		return
	}
	catalog, err := a.clouds.Catalog(ctx, pool, last.ids, false)
	if err != nil {
		ctrl.LoggerFrom(ctx).V(1).Info("Could not ask about the pool's images", "cause", err.Error())
		last.until = time.Now().Add(retryAfter)
		return
	}
	for id, image := range catalog.Described {
		// A cloud tells nothing of an image that it has withdrawn.
		if before := cmp.Or(last.catalog, catalog).Described[id]; image.IsWithdrawn && image.Published.IsZero() && !before.Published.IsZero() {
			before.IsWithdrawn = true
			catalog.Described[id] = before
		}
	}
	last.catalog = catalog
	for _, report := range pool.Reports(catalog, time.Now()) {
		if report.Warning != "" {
			a.recorder.Eventf(pool.Deployment, nil, corev1.EventTypeWarning, "ImageWithdrawal", "CheckImage", "%.1000s", report.Warning)
		}
	}
}

func (a *ages) gauge(_ context.Context, s *gauges.Scrape) error {
	age := s.Gauge("capw_pool_image_age_seconds", "The time since an image that a Windows pool uses was published.", "namespace", "cluster", "pool", "image")
	// A manager that starts after the withdrawal never learns the date.
	withdrawn := s.Gauge("capw_pool_image_withdrawn", "1 if the cloud no longer has an image that a Windows pool uses, and otherwise 0.", "namespace", "cluster", "pool", "image")
	for _, stored := range a.known.Range {
		for _, report := range stored.(*answer).reports {
			if report.Image.ID == "" {
				continue
			}
			// A series begins at 0.
			series := withdrawn.WithLabelValues(report.Namespace, report.Cluster, report.Pool, report.Image.ID)
			if report.Image.IsWithdrawn {
				series.Set(1)
			}
			if since := report.Since(); !since.IsZero() {
				age.WithLabelValues(report.Namespace, report.Cluster, report.Pool, report.Image.ID).Set(max(time.Since(since).Seconds(), 0))
			}
		}
	}
	return nil
}
