// Package interruptions moves pods off a node whose cloud has given notice that it will end or restart the VM. A pass is
// over a whole Cluster, because how many nodes may go at once depends on how the others are.
package interruptions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines/status,verbs=patch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machinedeployments;machinesets,verbs=get
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machinedrainrules,verbs=list

const (
	condition = bootstrapv1.InterruptionCondition
	action    = "Interruption"

	// A new notice brings a pass at once. The calm interval is for what no watch tells, such as the end of a pause.
	calmInterval, waitingInterval, urgentInterval = time.Minute, 20 * time.Second, 3 * time.Second
	passLimit                                     = time.Minute
)

type clusterReconciler struct {
	client     client.Client
	live       client.Reader
	recorder   events.EventRecorder
	clusters   clustercache.ClusterCache
	controller controller.Controller
	options    reconciler.Options
}

// member is a Machine in a cloud that has joined. Only its own Node speaks for it.
type member struct {
	// machine belongs to the cache until a write replaces it.
	machine *clusterv1.Machine
	config  *bootstrapv1.WindowsBootstrapConfig
	node    corev1.Node
	notice  workload.Notice
}

// scope is one pass over one Cluster.
type scope struct {
	*clusterReconciler

	cluster  *clusterv1.Cluster
	workload client.Client
	pools    map[poolKey]*pool
	requeue  time.Duration
}

func hasJoined(config *bootstrapv1.WindowsBootstrapConfig) bool {
	return conditions.IsTrue(config, bootstrapv1.NodeBootstrappedCondition)
}

// Reconcile implements reconcile.Reconciler. It keeps its pace after an error, since a cloud does not wait.
func (r *clusterReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	members, expectsMore, err := r.membersOf(ctx, request.NamespacedName)
	if err != nil || (len(members) == 0 && !expectsMore) {
		return ctrl.Result{}, err
	}
	s := &scope{clusterReconciler: r, cluster: &clusterv1.Cluster{}, pools: map[poolKey]*pool{}, requeue: calmInterval}
	if expectsMore {
		s.returnIn(urgentInterval)
	}
	if err := r.client.Get(ctx, request.NamespacedName, s.cluster); client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	if s.cluster.Name == "" || annotations.IsPaused(s.cluster, s.cluster) || !s.cluster.DeletionTimestamp.IsZero() {
		return ctrl.Result{RequeueAfter: calmInterval}, nil
	}
	if err := s.visit(ctx, members); err != nil && !errors.Is(err, clustercache.ErrClusterNotConnected) {
		ctrl.LoggerFrom(ctx).Error(err, "Could not act on the clouds' notices", "Cluster", request.NamespacedName)
		s.returnIn(waitingInterval)
	}
	return ctrl.Result{RequeueAfter: s.requeue}, nil
}

func (s *scope) returnIn(interval time.Duration) { s.requeue = min(s.requeue, interval) }

// membersOf expects more while a config that has joined lacks its Machine or Node, as after clusterctl move or a
// restore. No watch tells when they come.
func (r *clusterReconciler) membersOf(ctx context.Context, cluster client.ObjectKey) (members []*member, expectsMore bool, err error) {
	var configs bootstrapv1.WindowsBootstrapConfigList
	if err := r.client.List(ctx, &configs, client.InNamespace(cluster.Namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: cluster.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, false, err
	}
	for i := range configs.Items {
		m := &member{machine: &clusterv1.Machine{}, config: &configs.Items[i]}
		if !hasJoined(m.config) || !r.options.Selects(m.config) {
			continue
		}
		key := client.ObjectKey{Namespace: cluster.Namespace, Name: reconciler.OwnerName(m.config, "Machine")}
		if err := r.client.Get(ctx, key, m.machine, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
			return nil, false, err
		}
		cloud, _, _ := strings.Cut(m.machine.Spec.ProviderID, "://")
		if !m.machine.Status.NodeRef.IsDefined() {
			expectsMore = true
		} else if m.machine.Spec.ClusterName == cluster.Name && settings.HasMetadataService(bootstrapv1.Platform(cloud)) {
			members = append(members, m)
		}
	}
	return members, expectsMore, nil
}

func (s *scope) visit(ctx context.Context, members []*member) error {
	key := client.ObjectKeyFromObject(s.cluster)
	cached, cachedErr := s.clusters.GetReader(ctx, key)
	live, liveErr := s.clusters.GetUncachedClient(ctx, key)
	if err := cmp.Or(cachedErr, liveErr, s.watchNotices(ctx, key)); err != nil {
		return err
	}
	// The watch must outlive the time limit.
	ctx, cancel := context.WithTimeout(ctx, passLimit)
	defer cancel()
	s.workload = live
	for _, m := range members {
		if err := cached.Get(ctx, client.ObjectKey{Name: m.machine.Status.NodeRef.Name}, &m.node); client.IgnoreNotFound(err) != nil {
			return err
		}
		if notice := workload.NoticeOf(&m.node); settings.DrainsFor(&m.config.Spec, notice.Reason) {
			m.notice = notice
		}
	}
	// The turn goes to whom the cloud takes first.
	slices.SortFunc(members, func(a, b *member) int {
		return cmp.Or(a.notice.Time.Compare(b.notice.Time), strings.Compare(a.machine.Name, b.machine.Name))
	})
	var errs []error
	for _, m := range members {
		if annotations.HasPaused(m.machine) || annotations.HasPaused(m.config) {
			continue
		}
		if err := s.tend(ctx, m); apierrors.IsConflict(err) {
			s.returnIn(time.Second)
		} else if client.IgnoreNotFound(err) != nil {
			errs = append(errs, fmt.Errorf("machine %s: %w", m.machine.Name, err))
		}
	}
	return errors.Join(errs...)
}

func (s *scope) tend(ctx context.Context, m *member) error {
	if m.notice.Reason == "" {
		return s.release(ctx, m)
	}
	if s.returnIn(waitingInterval); m.isCertain() {
		s.returnIn(urgentInterval)
	}
	response, err := s.respond(ctx, m)
	if err != nil {
		return err
	}
	return s.show(ctx, m, m.describe()+". "+response)
}

// show needs the lock, since Cluster API writes the same list. An empty message removes the condition.
func (s *scope) show(ctx context.Context, m *member, message string) error {
	if conditions.GetMessage(m.machine, condition) == message {
		return nil
	}
	changed := m.machine.DeepCopy()
	if conditions.Delete(changed, condition); message != "" {
		conditions.Set(changed, metav1.Condition{Type: condition, Status: metav1.ConditionTrue, Reason: m.notice.Reason, Message: message})
	}
	return s.client.Status().Patch(ctx, changed, client.MergeFromWithOptions(m.machine, client.MergeFromWithOptimisticLock{}))
}

// announce leaves what outlives the Machine: an event, and a line in the log.
func (s *scope) announce(ctx context.Context, m *member, reason, note string) {
	reconciler.Warn(s.recorder, m.machine, reason, action, note)
	ctrl.LoggerFrom(ctx).Info(note, "Machine", client.ObjectKeyFromObject(m.machine))
}
