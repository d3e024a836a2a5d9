package patch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/exp/patch/plan"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/memo"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/text"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/poolimage"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

const (
	policyKind = "WindowsPatchPolicy"
	finalizer  = "infrastructure.cluster.x-k8s.io/windowspatchpolicy"

	// lookInterval is how often the cloud is asked for new images, and podInterval how often pods are looked at.
	lookInterval, podInterval = time.Minute, 10 * time.Second
)

type pass = reconciler.Pass[*patchv1.WindowsPatchPolicy]

// catalogFunc is poolimage.Clouds.Catalog.
type catalogFunc func(ctx context.Context, pool *poolimage.Pool, ids []string, versions bool) (*cloud.Catalog, error)

type policyReconciler struct {
	client   client.Client
	live     client.Reader
	recorder events.EventRecorder
	catalog  catalogFunc
	connect  func(ctx context.Context, cluster client.ObjectKey) (client.Client, error)

	answers memo.Map[string, cloudAnswer]
}

// scope is one pass over one policy.
type scope struct {
	*policyReconciler
	*pass

	policy     *patchv1.WindowsPatchPolicy
	deployment *clusterv1.MachineDeployment
	cluster    *clusterv1.Cluster
	record     plan.Record
	request    *plan.Request
}

func (r *policyReconciler) newLoop(options reconciler.Options) *reconciler.Loop[*patchv1.WindowsPatchPolicy] {
	return &reconciler.Loop[*patchv1.WindowsPatchPolicy]{
		Client: r.client, Options: options, Work: r.reconcile, Summarize: r.summarize,
		New: func() *patchv1.WindowsPatchPolicy { return &patchv1.WindowsPatchPolicy{} },
	}
}

func (r *policyReconciler) reconcile(ctx context.Context, p *pass) error {
	s := &scope{policyReconciler: r, pass: p, policy: p.Object}
	if err := s.findPool(ctx); err != nil {
		return err
	}
	// The cache may be too late to show the pause of clusterctl move.
	if reconciler.SetPaused(s.policy, s.cluster) || metav1.HasAnnotation(s.policy.ObjectMeta, clusterctlv1.DeleteForMoveAnnotation) {
		return nil
	}
	if !s.policy.DeletionTimestamp.IsZero() {
		if err := s.removeAllSpares(ctx); err != nil || !controllerutil.RemoveFinalizer(s.policy, finalizer) {
			return err
		}
		return client.IgnoreNotFound(s.Save(ctx))
	}
	var err error
	if s.record, err = plan.ReadRecord(s.policy); err != nil {
		return unfit(patchv1.RecordDamagedReason, "The annotation %s %v, so nothing is done. Restore it from a backup, or remove it to forget the previous and the rejected images",
			plan.RecordAnnotation, err)
	}
	if text, exists := s.policy.Annotations[plan.RequestAnnotation]; exists {
		// One that cannot be read has no verb, and is refused for that.
		s.request = &plan.Request{ID: "unreadable"}
		_ = json.Unmarshal([]byte(text), s.request)
	}
	pool, err := s.check(ctx)
	if blocked, isUnfit := errors.AsType[*reconciler.Blocked](err); isUnfit {
		return cmp.Or(s.standDown(ctx, blocked), err)
	} else if err != nil {
		return err
	}
	return s.advance(ctx, pool)
}

// findPool leaves nil what does not exist. During a move, the paused Cluster comes before its pool.
func (s *scope) findPool(ctx context.Context) (err error) {
	if s.deployment, err = poolOf(ctx, s.client, s.policy); err != nil {
		return err
	}
	name := s.policy.Labels[clusterv1.ClusterNameLabel]
	if s.policy.Status.MachineDeploymentName = ""; s.deployment != nil {
		name, s.policy.Status.MachineDeploymentName = s.deployment.Spec.ClusterName, s.deployment.Name
	}
	if name != "" {
		s.cluster, err = util.GetClusterByName(ctx, s.client, s.policy.Namespace, name)
	}
	return client.IgnoreNotFound(err)
}

func notFound(policy *patchv1.WindowsPatchPolicy) *reconciler.Blocked {
	return unfit(patchv1.PoolNotFoundReason, "Namespace %s has no pool %s; create it, or make a policy for one that kubectl get machinedeployments lists", policy.Namespace, poolName(policy))
}

// reader is the cache only at rest. It may lack a deletion of ours, for which another Machine would then go.
func (s *scope) reader() client.Reader {
	if s.record.Run.Phase != "" || s.request != nil || s.record.Kind == "" {
		return s.live
	}
	return s.client
}

// check returns a *reconciler.Blocked if the policy can do nothing.
func (s *scope) check(ctx context.Context) (*poolimage.Pool, error) {
	if errs := plan.Validate(&s.policy.Spec); len(errs) > 0 {
		return nil, unfit(patchv1.PolicyInvalidReason, "%v", errs.ToAggregate())
	}
	if s.deployment == nil || s.cluster == nil || !s.deployment.DeletionTimestamp.IsZero() || !s.cluster.DeletionTimestamp.IsZero() {
		return nil, notFound(s.policy)
	}
	reader := s.reader()
	switch inCharge, err := PolicyOf(ctx, reader, s.deployment); {
	case err != nil:
		return nil, err
	case inCharge != nil && inCharge.Name != s.policy.Name:
		return nil, unfit(patchv1.PoolTakenReason, "This policy does nothing: %s", taken(inCharge))
	}
	pool, err := poolimage.Read(ctx, reader, s.deployment)
	if errors.Is(err, poolimage.ErrNoTemplate) {
		return nil, unfit(patchv1.PoolNotFoundReason, "%v", err)
	} else if err != nil {
		return nil, err
	}
	if blocked := CheckPool(s.deployment, pool.Spec); blocked != nil {
		return nil, blocked
	}
	return pool, nil
}

// standDown keeps the record, so that the policy goes on where it was once the cause is gone.
func (s *scope) standDown(ctx context.Context, cause *reconciler.Blocked) error {
	if s.request != nil {
		answer := plan.Refusal("%s", cause.Message)
		answer.ID = s.request.ID
		delete(s.policy.Annotations, plan.RequestAnnotation)
		// A record would put a second policy in charge.
		if s.record.Answer = answer; s.record.Kind != "" {
			if err := s.record.WriteTo(s.policy); err != nil {
				return err
			}
		}
		if err := s.Save(ctx); err != nil {
			return err
		}
	}
	s.show(plan.Step{Record: s.record, Message: cause.Message, Next: "Nothing until that is fixed"}, nil)
	// A spare may be standing in for a Machine, unless there is no pool left.
	if s.deployment == nil || !s.deployment.DeletionTimestamp.IsZero() || !s.record.Run.Replaces {
		return s.removeAllSpares(ctx)
	}
	return nil
}

func (s *scope) advance(ctx context.Context, pool *poolimage.Pool) error {
	sets, err := s.spareSets(ctx, s.reader())
	if err != nil {
		return err
	}
	answer := s.askCloud(ctx, pool)
	// CAPW's own rate limit passes in a moment, and is no reason to refuse a request.
	if turn := cloud.Turn(answer.err); turn > 0 {
		s.RequeueAfter(turn)
		return nil
	}
	facts := s.observe(ctx, pool, sets, answer)
	if s.record.OnTrial() != "" {
		if facts.WitnessHasOldContent, err = s.hasOldContent(ctx, pool, s.record.Witness(facts)); err != nil {
			return err
		}
	}
	step := plan.Decide(&s.policy.Spec, s.record, facts)
	if step.LoadCanary {
		if err := s.loadCanary(ctx, facts, step.Record.OnTrial()); err != nil {
			return reconciler.Waiting(clusterv1.ReadyCondition, bootstrapv1.ClusterUnreachableReason, "The soak cannot begin: %v", err).RetryAfter(podInterval)
		}
	}
	if err := s.store(ctx, step.Record); err != nil {
		return err
	}
	s.record = step.Record
	s.show(step, facts.Catalog)
	if err := s.act(ctx, step, sets); err != nil {
		s.policy.Status.Next = "Trying again after: " + err.Error()
		return err
	}

	s.RequeueAfter(lookInterval + time.Second)
	if step.Record.Run.Phase != "" {
		s.RequeueAfter(podInterval)
	}
	if !step.NextTime.IsZero() {
		s.RequeueAfter(max(time.Until(step.NextTime), 100*time.Millisecond))
	}
	switch {
	case step.Record.Halted != "":
		return reconciler.Failed(clusterv1.ReadyCondition, patchv1.PatchHaltedReason, "%s", step.Record.Halted)
	case answer.err != nil:
		// Its Retry-After must not hold up a halt or a rejection.
		failure := reconciler.CloudFailure(clusterv1.ReadyCondition, answer.err)
		reconciler.Set(s.policy, failure.Condition, failure.Status, failure.Reason, failure.Message)
		return nil //nolint:nilerr // The condition has it.
	}
	reconciler.Set(s.policy, clusterv1.ReadyCondition, metav1.ConditionTrue, clusterv1.ReadyReason, "")
	return nil
}

// store also makes the Cluster the policy's owner, so that the two are paused, moved and deleted together.
func (s *scope) store(ctx context.Context, record plan.Record) error {
	before := s.policy.DeepCopy()
	s.policy.OwnerReferences = util.EnsureOwnerRef(s.policy.OwnerReferences,
		metav1.OwnerReference{APIVersion: clusterv1.GroupVersion.String(), Kind: "Cluster", Name: s.cluster.Name, UID: s.cluster.UID})
	metav1.SetMetaDataLabel(&s.policy.ObjectMeta, clusterv1.ClusterNameLabel, s.cluster.Name)
	controllerutil.AddFinalizer(s.policy, finalizer)
	delete(s.policy.Annotations, plan.RequestAnnotation)
	if err := record.WriteTo(s.policy); err != nil || equality.Semantic.DeepEqual(before.ObjectMeta, s.policy.ObjectMeta) {
		return err
	}
	return s.Save(ctx)
}

func (s *scope) show(step plan.Step, catalog *cloud.Catalog) {
	status, r := &s.policy.Status, step.Record
	status.Phase, status.Message, status.Next, status.NextTime = r.Phase(), step.Message, step.Next, metav1.NewTime(step.NextTime).Rfc3339Copy()
	status.CurrentImage, status.PreviousImage, status.CandidateImage = r.Current, r.Previous, r.Candidate
	status.RejectedImages, status.LastResult, status.LastRequest = r.Rejected, r.Last, cmp.Or(r.Answer, status.LastRequest)
	if catalog != nil {
		if status.NewestImage = (patchv1.PatchImage{}); len(catalog.Versions) > 0 {
			status.NewestImage = plan.Brief(catalog.Versions[0])
		}
	}
}

func (r *policyReconciler) summarize(p *pass) {
	// A status that was empty is that of a new policy, or of one that has been moved.
	if before, now := p.Before.Status, p.Object.Status; before.Phase != "" {
		if last := now.LastResult; last.Outcome == patchv1.ImageRejected && !last.Time.Equal(&before.LastResult.Time) {
			reconciler.Warn(r.recorder, p.Object, "ImageRejected", "Patch", last.Image.Name+": "+last.Cause)
		}
		if now.Phase != before.Phase {
			r.recorder.Eventf(p.Object, nil, corev1.EventTypeNormal, string(now.Phase), "Patch", "%s", text.Cut(now.Message, 1000))
		}
	}
	p.Announce(r.recorder, "Patch", "The policy is in charge of its pool's image")
}
