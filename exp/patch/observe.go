package patch

import (
	"cmp"
	"context"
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
	// Cluster API has checked the value. With OnDelete there is none.
	f.Surge, _ = intstr.GetScaledValueFromIntOrPercent(deployment.Spec.Rollout.Strategy.RollingUpdate.MaxSurge, f.Replicas, true)
	if answer.err != nil {
		f.CloudTrouble = answer.err.Error()
	}
	for i := range sets {
		set := &sets[i]
		image := set.Annotations[imageAnnotation]
		f.SpareSets = append(f.SpareSets, plan.SpareSet{Name: set.Name, Image: image, IsStale: set.Name != s.spareSetName(image), IsDeleting: !set.DeletionTimestamp.IsZero()})
	}
	for _, member := range pool.Members {
		owner := reconciler.OwnerName(member, "MachineSet")
		if _, isSpare := member.Labels[spareLabel]; !isSpare {
			f.Machines = append(f.Machines, machineOf(member, f.Now))
		} else if i := slices.IndexFunc(f.SpareSets, func(set plan.SpareSet) bool { return set.Name == owner }); i >= 0 {
			f.SpareSets[i].Machines = append(f.SpareSets[i].Machines, machineOf(member, f.Now))
		}
		if conditions.IsFalse(member.Machine, clusterv1.MachineUpToDateCondition) {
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
		Name: machine.Name, Node: machine.Status.NodeRef.Name, Image: member.Image, Kind: member.Kind,
		HasVM: machine.Spec.ProviderID != "", IsDeleting: !machine.DeletionTimestamp.IsZero(), Failure: failureOf(machine),
		IsLost: slices.Contains([]string{infrav1.VMNotFoundReason, infrav1.VMStoppedReason}, conditions.GetReason(machine, clusterv1.MachineInfrastructureReadyCondition)),
	}
	node := conditions.Get(machine, clusterv1.MachineNodeReadyCondition)
	// Its other reasons say that the cluster does not answer, or that there is no Node.
	if node != nil && slices.Contains([]string{clusterv1.MachineNodeNotReadyReason, clusterv1.MachineNodeReadyUnknownReason}, node.Reason) &&
		now.Sub(node.LastTransitionTime.Time) > sickAfter && !m.IsDeleting && conditions.IsTrue(machine, clusterv1.MachineBootstrapConfigReadyCondition) {
		m.Sickness = "has a Node that is not Ready: " + causeOf(node)
	}
	// Available is Ready for the pool's minReadySeconds.
	switch available := conditions.Get(machine, clusterv1.MachineAvailableCondition); {
	case m.IsDeleting:
		m.State = strings.TrimSuffix("is being deleted: "+text.Cut(text.Flat(diagnosis.DeletionOf(machine)), 512), ": ")
	case available != nil && available.Status == metav1.ConditionTrue:
		m.WorksSince = available.LastTransitionTime.Time
	case !m.HasVM:
		m.State = "has no VM yet" + hint(machine, clusterv1.MachineInfrastructureReadyCondition)
	default:
		m.State = "does not work yet" + hint(machine, clusterv1.MachineBootstrapConfigReadyCondition)
	}
	return m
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
