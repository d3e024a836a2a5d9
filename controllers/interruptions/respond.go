package interruptions

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

// nearTime takes in Azure's usual warning of 15 minutes.
const nearTime = 20 * time.Minute

const beingReplaced = "The Machine is being drained and deleted"

func (m *member) isNear() bool {
	return m.notice.Reason == bootstrapv1.SpotReason || time.Until(m.notice.Time) <= nearTime
}

func (m *member) endsVM() bool { return m.notice.Reason != bootstrapv1.MaintenanceReason }

// isCertain is true if holding the node back would keep nothing in service.
func (m *member) isCertain() bool { return m.isNear() && m.endsVM() }

// mustStay is true of a Machine that nothing would replace, or that a user or a site wants kept.
func (m *member) mustStay() bool {
	return reconciler.OwnerName(m.machine, "MachineSet") == "" || annotations.HasSkipRemediation(m.machine)
}

// describe repeats none of the node's own text.
func (m *member) describe() string {
	what := map[string]string{
		bootstrapv1.SpotReason: "takes the spot VM back", bootstrapv1.RetirementReason: "retires the VM", bootstrapv1.MaintenanceReason: "interrupts the VM for maintenance",
	}[m.notice.Reason]
	if m.notice.Time.IsZero() {
		return "The cloud " + what + " now"
	}
	return "The cloud " + what + " at " + m.notice.Time.Format(time.RFC3339)
}

// respond acts on a notice, and says what it does.
func (s *scope) respond(ctx context.Context, m *member) (string, error) {
	// A restart that is near is over before another VM could have joined.
	replaces := !m.mustStay() && (m.endsVM() || !m.isNear())
	switch {
	case !m.machine.DeletionTimestamp.IsZero():
		return beingReplaced, s.endDrainOfLostVM(ctx, m)
	case isDrained(m.machine) && !m.isNear():
		// Its turn is weighed in the next pass, when all such nodes are back in service.
		s.returnIn(urgentInterval)
		return "The Node is back in service for now", s.endDrain(ctx, m)
	case isDrained(m.machine) && !replaces:
		return s.drainInPlace(ctx, m)
	case !replaces && !m.isNear():
		return "The Machine is not to be replaced, so its Node is drained shortly before", nil
	}
	if obstacle, err := s.takeTurn(ctx, m); obstacle != "" || err != nil {
		return "It waits, since " + obstacle, err
	}
	if !replaces {
		return s.drainInPlace(ctx, m)
	}
	if err := s.client.Delete(ctx, m.machine.DeepCopy(), client.Preconditions{UID: &m.machine.UID}); err != nil {
		return "", err
	}
	s.announce(ctx, m, "ReplaceForNotice", m.describe()+". "+beingReplaced)
	return beingReplaced, nil
}

// endDrainOfLostVM lets the replacement come. Cluster API would go on waiting for a disruption budget, and for volumes,
// on behalf of pods that have died with their VM.
func (s *scope) endDrainOfLostVM(ctx context.Context, m *member) error {
	isLost := m.endsVM() && time.Now().After(m.notice.Time) && workload.Readiness(&m.node) == corev1.ConditionUnknown
	if !isLost || metav1.HasAnnotation(m.machine.ObjectMeta, clusterv1.ExcludeNodeDrainingAnnotation) {
		return nil
	}
	err := s.annotate(ctx, m, func(all map[string]string) {
		all[clusterv1.ExcludeNodeDrainingAnnotation], all[clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation] = "", ""
	})
	if err == nil {
		s.announce(ctx, m, "DrainEnded", "The cloud has ended the VM, so the deletion no longer waits for its pods")
	}
	return err
}

func (s *scope) annotate(ctx context.Context, m *member, change func(map[string]string)) error {
	changed := m.machine.DeepCopy()
	if changed.Annotations == nil {
		changed.Annotations = map[string]string{}
	}
	change(changed.Annotations)
	err := s.client.Patch(ctx, changed, client.MergeFromWithOptions(m.machine, client.MergeFromWithOptimisticLock{}))
	if err == nil {
		m.machine = changed
	}
	return err
}
