package interruptions

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

// drainAnnotation is on the Machine, because a node can write its own Node, and clusterctl move keeps no status.
const drainAnnotation = "bootstrap.cluster.x-k8s.io/capw-drained-for-notice"

// drain is the record of a Node that is drained while its Machine stays. It is stored, so fields may be added and not changed.
type drain struct {
	Began metav1.Time `json:"began"`
	// Cordoned says that the drain cordoned the Node, and not a user.
	Cordoned bool `json:"cordoned,omitempty"`
}

func isDrained(machine *clusterv1.Machine) bool {
	return metav1.HasAnnotation(machine.ObjectMeta, drainAnnotation)
}

// drainOf takes a damaged record for one that has cordoned nothing.
func drainOf(machine *clusterv1.Machine) (record drain) {
	if json.Unmarshal([]byte(machine.Annotations[drainAnnotation]), &record) != nil {
		return drain{}
	}
	return record
}

func (s *scope) saveDrain(ctx context.Context, m *member, record drain) error {
	text, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return s.annotate(ctx, m, func(all map[string]string) { all[drainAnnotation] = string(text) })
}

// drainInPlace must be repeated.
func (s *scope) drainInPlace(ctx context.Context, m *member) (string, error) {
	if !isDrained(m.machine) {
		if err := s.saveDrain(ctx, m, drain{Began: metav1.Now()}); err != nil {
			return "", err
		}
		s.announce(ctx, m, "DrainForNotice", m.describe()+". The Node is being drained")
	}
	began := drainOf(m.machine).Began
	awaited, err := workload.DrainForReboot(ctx, s.live, s.workload, s.cluster, m.machine, began.Time, func() error {
		return s.saveDrain(ctx, m, drain{Began: began, Cordoned: true})
	})
	if err != nil {
		awaited = err.Error()
	}
	if awaited == "" {
		return "The Node is drained until the notice is over", nil
	}
	s.returnIn(urgentInterval)
	return fmt.Sprintf("The Node is being drained: %.500s", workload.Printable(awaited)), nil
}

// endDrain lifts no cordon but its own.
func (s *scope) endDrain(ctx context.Context, m *member) error {
	if drainOf(m.machine).Cordoned && m.node.Name != "" {
		uncordon := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"unschedulable":null}}`))
		if err := s.workload.Patch(ctx, &m.node, uncordon); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if err := s.annotate(ctx, m, func(all map[string]string) { delete(all, drainAnnotation) }); err != nil {
		return err
	}
	s.recorder.Eventf(m.machine, nil, corev1.EventTypeNormal, "NoticeOver", action, "The cloud's notice is over, cancelled or put off")
	return nil
}

// release undoes all that a notice has caused, short of a deletion.
func (s *scope) release(ctx context.Context, m *member) error {
	if !m.machine.DeletionTimestamp.IsZero() {
		return nil
	}
	if isDrained(m.machine) {
		if err := s.endDrain(ctx, m); err != nil {
			return err
		}
	}
	return s.show(ctx, m, "")
}
