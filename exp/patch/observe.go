package patch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/exp/patch/plan"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/text"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/poolimage"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/diagnosis"
)

// sickAfter is longer than a reboot with updates, and is what the flavors' health checks allow.
const sickAfter = 15 * time.Minute

// cloudAnswer keeps a failure too, or a cloud that fails would be asked at each change of a Machine.
type cloudAnswer struct {
	catalog *cloud.Catalog
	err     error
}

func (s *scope) observe(ctx context.Context, pool *poolimage.Pool, sets []clusterv1.MachineSet, answer cloudAnswer) plan.Facts {
	deployment := s.deployment
	f := plan.Facts{
		Now: time.Now().UTC(), Pool: deployment.Name, Kind: pool.Kind(), Pinned: pool.Pinned,
		Replicas: int(ptr.Deref(deployment.Spec.Replicas, 0)), Catalog: answer.catalog, Request: s.request,
	}
	// A roll may bring a changed Secret into the same template.
	f.Template = fmt.Sprintf("%.4x", sha256.Sum256(fmt.Append(nil, rolloutFields(&deployment.Spec.Template), deployment.Spec.Rollout.After.Unix())))
	// Cluster API has checked the value. With OnDelete there is none.
	f.Surge, _ = intstr.GetScaledValueFromIntOrPercent(deployment.Spec.Rollout.Strategy.RollingUpdate.MaxSurge, f.Replicas, true)
	if answer.err != nil {
		f.CloudTrouble = answer.err.Error()
	}
	for i := range sets {
		set := &sets[i]
		image := set.Annotations[imageAnnotation]
		f.SpareSets = append(f.SpareSets, plan.SpareSet{
			Name: set.Name, Image: image, Replicas: int(ptr.Deref(set.Spec.Replicas, 0)), IsStale: set.Name != s.spareSetName(image), IsDeleting: !set.DeletionTimestamp.IsZero(),
		})
	}
	for _, member := range pool.Members {
		owner := reconciler.OwnerName(member, "MachineSet")
		// A Machine that is older than the policy cannot have the image on trial, whatever its pattern matches now.
		if image := member.ImageIn(answer.catalog); image != s.record.OnTrial() {
			member.Image = image
		}
		if !reconciler.IsSpare(member.Machine) {
			f.Machines = append(f.Machines, machineOf(member, f.Now))
		} else if i := slices.IndexFunc(f.SpareSets, func(set plan.SpareSet) bool { return set.Name == owner }); i >= 0 {
			f.SpareSets[i].Machines = append(f.SpareSets[i].Machines, machineOf(member, f.Now))
		}
		if isBeingRolled(member, deployment) {
			f.Busy = "Waiting for Cluster API to finish a rollout of the pool"
		}
	}
	if ptr.Deref(deployment.Spec.Paused, false) || annotations.HasPaused(deployment) {
		f.Busy = "Waiting for the pause of the MachineDeployment to end"
	}
	if s.record.Run.Phase != "" {
		s.discountShutNodes(ctx, &f)
	}
	if image := s.record.OnTrial(); image != "" {
		f.Pods = s.judgePods(ctx, f, image)
	}
	return f
}

// +kubebuilder:rbac:groups=bootstrap.cluster.x-k8s.io,resources=windowsbootstrapconfigs,verbs=get

// hasOldContent asks the Machine's config, since the Machine does not mirror that condition.
func (s *scope) hasOldContent(ctx context.Context, pool *poolimage.Pool, machine string) (bool, error) {
	i := slices.IndexFunc(pool.Members, func(m poolimage.Member) bool { return m.Name == machine })
	if i < 0 || pool.Members[i].Spec.Bootstrap.ConfigRef.Kind != "WindowsBootstrapConfig" {
		return false, nil
	}
	var config bootstrapv1.WindowsBootstrapConfig
	err := s.live.Get(ctx, client.ObjectKey{Namespace: s.policy.Namespace, Name: pool.Members[i].Spec.Bootstrap.ConfigRef.Name}, &config)
	return conditions.IsFalse(&config, bootstrapv1.ContentUpToDateCondition), client.IgnoreNotFound(err)
}

// isBeingRolled looks at the MachineSet too, since the condition is late. That is also False, with the reason Updating,
// for as long as the kubelet's version differs from the Machine's, which on EKS is always.
func isBeingRolled(member poolimage.Member, deployment *clusterv1.MachineDeployment) bool {
	return conditions.GetReason(member.Machine, clusterv1.MachineUpToDateCondition) == clusterv1.MachineNotUpToDateReason ||
		conditions.IsTrue(member.Machine, clusterv1.MachineUpdatingCondition) ||
		(member.Set != nil && rolloutFields(&member.Set.Spec.Template) != rolloutFields(&deployment.Spec.Template))
}

// askCloud remembers an answer for a while. A request gets a new one.
func (s *scope) askCloud(ctx context.Context, pool *poolimage.Pool) cloudAnswer {
	ids := append(pool.Images(), pool.Pinned)
	if s.record.Kind == pool.Kind() {
		ids = append(ids, s.record.Current.ID, s.record.Previous.ID, s.record.Candidate.ID)
	}
	ids = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(ids))), func(id string) bool { return id == "" })
	lastRequest := s.record.Answer.ID
	if s.request != nil {
		lastRequest = s.request.ID
	}
	key := fmt.Sprint(s.policy.UID, s.policy.Generation, lastRequest, s.deployment.Spec.Template.Spec.InfrastructureRef, pool.Kind(), ids)
	answer, passing := s.answers.Get(key, lookInterval, func() (cloudAnswer, error) {
		catalog, err := s.catalog(ctx, pool, ids, true)
		if cloud.Turn(err) > 0 {
			return cloudAnswer{}, err
		} else if err != nil {
			catalog = nil
		}
		return cloudAnswer{catalog, err}, nil
	})
	answer.err = cmp.Or(passing, answer.err)
	return answer
}

func machineOf(member poolimage.Member, now time.Time) plan.Machine {
	machine := member.Machine
	m := plan.Machine{
		Name: machine.Name, Node: machine.Status.NodeRef.Name, Image: member.Image, Kind: member.Kind, Chosen: member.Chosen,
		HasVM: machine.Spec.ProviderID != "", IsDeleting: !machine.DeletionTimestamp.IsZero(), Failure: failureOf(machine),
		IsLost: slices.Contains([]string{infrav1.VMNotFoundReason, infrav1.VMStoppedReason}, conditions.GetReason(machine, clusterv1.MachineInfrastructureReadyCondition)),
	}
	m.IsLost = m.IsLost || conditions.GetReason(machine, bootstrapv1.InterruptionCondition) == bootstrapv1.SpotReason
	if !m.IsDeleting {
		m.Sickness, m.Mishap = ailmentOf(machine, now)
	}
	// Available is Ready for the pool's minReadySeconds.
	switch available := conditions.Get(machine, clusterv1.MachineAvailableCondition); {
	case m.IsDeleting:
		m.State = strings.TrimSuffix("is being deleted: "+text.Cut(text.Flat(diagnosis.DeletionOf(machine)), 512), ": ")
	case m.IsLost:
		m.State = "is losing its VM, or has lost it"
	case available != nil && available.Status == metav1.ConditionTrue:
		m.WorksSince = available.LastTransitionTime.Time
	case !m.HasVM:
		m.State = "has no VM yet" + hint(machine, clusterv1.MachineInfrastructureReadyCondition)
	default:
		m.State = "does not work yet" + hint(machine, clusterv1.MachineBootstrapConfigReadyCondition)
	}
	return m
}

// ailmentOf tells a Node that is sick, which may be its image's doing, from an end that is not.
func ailmentOf(machine *clusterv1.Machine, now time.Time) (sickness, mishap string) {
	ends := []string{bootstrapv1.TokenExpiredReason, bootstrapv1.TokenRevokedReason, bootstrapv1.VMLostReason, bootstrapv1.NodeNameInUseReason}
	if c := conditions.Get(machine, clusterv1.MachineBootstrapConfigReadyCondition); c != nil && slices.Contains(ends, c.Reason) {
		return "", "cannot finish its bootstrap: " + causeOf(c)
	}
	node := cmp.Or(conditions.Get(machine, clusterv1.MachineNodeReadyCondition), &metav1.Condition{})
	// With the probe, a config is not Ready unless its Node is. Only a node that has joined is probed.
	hasJoined := conditions.IsTrue(machine, clusterv1.MachineBootstrapConfigReadyCondition) || conditions.Has(machine, bootstrapv1.PodNetworkReadyCondition)
	lasts := hasJoined && now.Sub(node.LastTransitionTime.Time) > sickAfter
	switch {
	case node.Reason == clusterv1.MachineNodeDeletedReason, lasts && node.Reason == clusterv1.MachineNodeDoesNotExistReason:
		return "", "has lost its Node"
	// Its other reasons say that the cluster does not answer.
	case !lasts, node.Reason != clusterv1.MachineNodeNotReadyReason && node.Reason != clusterv1.MachineNodeReadyUnknownReason:
		return "", ""
	case conditions.IsTrue(machine, bootstrapv1.InterruptionCondition):
		return "", "has not been Ready since its cloud gave notice"
	default:
		return "has a Node that is not Ready: " + causeOf(node), ""
	}
}

// failureOf leaves out what is not the node's own doing, such as a revoked token or a probe that fails everywhere.
func failureOf(machine *clusterv1.Machine) string {
	failures := []string{bootstrapv1.StepFailedReason, bootstrapv1.NeverReportedReason, bootstrapv1.DeadlineExceededReason, bootstrapv1.InvalidReportReason}
	if c := conditions.Get(machine, clusterv1.MachineBootstrapConfigReadyCondition); c != nil && c.Status == metav1.ConditionFalse && slices.Contains(failures, c.Reason) {
		return "failed its bootstrap: " + causeOf(c)
	}
	// A new node that needs a repair has failed, even if that would mend it.
	if c := conditions.Get(machine, bootstrapv1.PodNetworkReadyCondition); c != nil && (c.Status == metav1.ConditionFalse || c.Reason == bootstrapv1.RepairingReason) {
		return "failed the probe: " + causeOf(c)
	}
	return ""
}

func hint(machine *clusterv1.Machine, condition string) string {
	if c := conditions.Get(machine, condition); c != nil && c.Status != metav1.ConditionTrue {
		return ": " + causeOf(c)
	}
	return ""
}

func causeOf(c *metav1.Condition) string {
	message, _, _ := strings.Cut(c.Message, diagnosis.LogHeading)
	return text.Cut(strings.TrimRight(c.Reason+": "+text.Flat(message), ": "), 512)
}
