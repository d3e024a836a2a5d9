package windowsmachine

import (
	"encoding/json"
	"testing"

	"github.com/google/uuid"
	. "github.com/onsi/gomega"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

func editAttempt(edit func(map[string]any)) func(*infrav1.WindowsMachine) {
	return func(object *infrav1.WindowsMachine) {
		var fields map[string]any
		if err := json.Unmarshal([]byte(object.Annotations[cloud.AttemptAnnotation]), &fields); err != nil {
			panic(err)
		}
		edit(fields)
		text, _ := json.Marshal(fields)
		object.Annotations[cloud.AttemptAnnotation] = string(text)
	}
}

// damages are by what the condition then says.
var damages = map[string]func(*infrav1.WindowsMachine){
	"is missing":      func(object *infrav1.WindowsMachine) { delete(object.Annotations, cloud.AttemptAnnotation) },
	"is damaged":      func(object *infrav1.WindowsMachine) { object.Annotations[cloud.AttemptAnnotation] = "{garbage" },
	"is no UUID":      editAttempt(func(fields map[string]any) { delete(fields, "id") }),
	"is of version 2": editAttempt(func(fields map[string]any) { fields["version"] = 2 }),
	changedID:         editAttempt(func(fields map[string]any) { fields["id"] = uuid.NewString() }),
}

const changedID = "but its ID is"

func TestADamagedAnnotationIsRefusedAndHoldsTheDeletion(t *testing.T) {
	for cause, damage := range damages {
		t.Run(cause, func(t *testing.T) {
			inWorld(t, func(w *world) {
				good := w.running()
				w.change(damage)
				w.Expect(checkSameAttempt(good, w.object())).To(MatchError(ContainSubstring("keep it as it is")))
				damaged := w.object().Annotations

				namesTheCause := And(ContainSubstring(" AnnotationDamaged: "), ContainSubstring(cause), ContainSubstring(good.Spec.ProviderID), Not(MatchRegexp("(replace|delete) the Machine")))
				w.settle()
				w.Expect(w.ready()).To(namesTheCause)
				w.delete()
				w.Expect(w.ready()).To(And(HavePrefix("False"), namesTheCause))
				w.Expect(w.object().Annotations).To(Equal(damaged))
				w.Expect(w.cloud.VMs()).To(HaveLen(1))

				w.Expect(checkSameAttempt(w.object(), good)).To(BeNil(), "it can be restored")
				w.change(func(object *infrav1.WindowsMachine) { object.Annotations = good.Annotations })
				w.settle()
				w.expectAllGone()
			})
		})
	}
}

func TestADamagedAnnotationMakesNoSecondVM(t *testing.T) {
	for cause, damage := range damages {
		t.Run(cause, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.pass()
				launching := w.object()
				w.change(damage)
				w.Expect(checkSameAttempt(launching, w.object())).NotTo(BeNil())
				// Before there is a provider ID, only admission can tell one valid ID from another.
				if cause != changedID {
					w.settle()
					w.Expect(w.ready()).To(And(HavePrefix("False AnnotationDamaged"), ContainSubstring(cause)))
					w.Expect(w.cloud.VMs()).To(HaveLen(1))
				}
			})
		})
	}
}

func TestALostFinalizerMakesNoSecondVM(t *testing.T) {
	inWorld(t, func(w *world) {
		w.pass()
		w.change(func(object *infrav1.WindowsMachine) { object.Finalizers = nil })
		w.Expect(w.running().Finalizers).To(ConsistOf(finalizer))
	})
}

func TestACopiedManifestGetsAVMOfItsOwn(t *testing.T) {
	inWorld(t, func(w *world) {
		original := w.running()
		w.change(editAttempt(func(fields map[string]any) { fields["writtenOn"] = "the original" }))
		w.change(func(object *infrav1.WindowsMachine) { object.Finalizers, object.Spec.ProviderID = nil, "" })
		w.settle()
		w.Expect(w.cloud.VMs()).To(ConsistOf(original.Spec.ProviderID, w.object().Spec.ProviderID))
		w.delete()
		w.Expect(w.cloud.VMs()).To(ConsistOf(original.Spec.ProviderID))
	})
}

func TestAdmissionKeepsTheHomeAndLetsAMoveThrough(t *testing.T) {
	inWorld(t, func(w *world) {
		before := w.running()
		moved, homeless := before.DeepCopy(), before.DeepCopy()
		markForMove(moved)
		w.Expect(checkSameAttempt(before, moved)).To(BeNil())
		editAttempt(func(fields map[string]any) { delete(fields, "home") })(homeless)
		w.Expect(checkSameAttempt(before, homeless)).NotTo(BeNil())
	})
}
