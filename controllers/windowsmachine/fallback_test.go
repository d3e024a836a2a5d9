package windowsmachine

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/fake"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

// market has the cloud turn down all but some candidates, and records what it is asked for.
type market struct {
	open, asked []string
	kind        cloud.ErrorKind
}

func (w *world) withFallback(fallback infrav1.Fallback, open ...string) *market {
	w.change(func(object *infrav1.WindowsMachine) {
		if object.Spec.Fallback = &fallback; fallback.OnDemand {
			object.Spec.AWS.Spot = &infrav1.Spot{}
		}
	})
	m := &market{open: open, kind: cloud.NoCapacity}
	w.cloud.Refuse = func(candidate cloud.Candidate) error {
		if m.asked = append(m.asked, candidate.String()); slices.Contains(m.open, candidate.String()) {
			return nil
		}
		return &cloud.Error{Kind: m.kind, Err: errNoRoom, Refused: true, TurnedDown: true}
	}
	return m
}

var errNoRoom = errors.New("no room")

// restart leaves the controller only what is stored.
func (w *world) restart() {
	old := w.reconciler
	w.reconciler = &machineReconciler{
		client: old.client, live: old.live, recorder: old.recorder, drivers: old.drivers, finder: old.finder, credentials: old.credentials, checkInterval: old.checkInterval,
	}
	w.loop = w.reconciler.newLoop(reconciler.Options{})
}

func (w *world) until(isDone func() bool) {
	w.t.Helper()
	for end := time.Now().Add(time.Hour); !isDone(); time.Sleep(w.pass() + time.Millisecond) {
		w.Expect(time.Now()).To(BeTemporally("<", end))
	}
}

var twoMore = infrav1.Fallback{Sizes: []string{"m5.large", "m6i.large"}}

func TestCandidatesAreTriedInOrderAndTheOutcomeIsShown(t *testing.T) {
	inWorld(t, func(w *world) {
		m := w.withFallback(infrav1.Fallback{Sizes: []string{"m5.large"}, Zones: []string{"eu-west-1b"}, OnDemand: true}, "m5.large")
		object := w.running()
		w.Expect(m.asked).To(Equal([]string{
			"spot m5a.large", "spot m5.large", "spot m5a.large in zone eu-west-1b", "spot m5.large in zone eu-west-1b", "m5a.large", "m5.large",
		}))
		w.Expect(object.Status.Launched).To(And(HaveField("Size", "m5.large"), HaveField("Market", "OnDemand"), HaveField("Reason", HavePrefix("spot m5a.large: NoCapacity; "))))
		w.Expect(object.Spec.AWS.InstanceType).To(Equal("m5a.large"))
		w.Expect(w.takeEvents()).To(ContainElements(ContainSubstring("Giving up spot m5a.large: no room"), HaveSuffix("FellBack Trying m5.large")))
		w.delete()
		w.expectAllGone()
	})
}

func TestAMachineKeepsItsFailureDomain(t *testing.T) {
	inWorld(t, func(w *world) {
		m := w.withFallback(infrav1.Fallback{Zones: []string{"eu-west-1b"}})
		w.changeMachine(func(machine *clusterv1.Machine) { machine.Spec.FailureDomain = "eu-west-1a" })
		w.settle()
		w.Expect(w.ready()).To(HavePrefix("False Invalid: spec.fallback.zones: the Machine may not leave"))
		w.Expect(m.asked).To(BeEmpty())
	})
}

func TestWhenAllAreShortTheMachineSaysSoAndTakesWhatComesBack(t *testing.T) {
	inWorld(t, func(w *world) {
		m := w.withFallback(twoMore)
		w.idsDuring(time.Hour)
		w.Expect(w.ready()).To(HavePrefix("False NoCapacity"))
		w.Expect(len(m.asked)).To(BeNumerically("<", 150), "it does not spin")
		m.open = []string{"m5a.large"}
		w.idsDuring(30 * time.Minute)
		w.Expect(w.running().Status.Launched).To(Equal(infrav1.Launched{Size: "m5a.large", Market: "OnDemand"}))
	})
}

func TestOnlyAShortageMovesOn(t *testing.T) {
	for kind, movesOn := range map[cloud.ErrorKind]bool{cloud.QuotaExceeded: true, cloud.InvalidSpec: false} {
		inWorld(t, func(w *world) {
			w.withFallback(twoMore, "m5.large").kind = kind
			w.idsDuring(time.Hour)
			w.Expect(len(w.cloud.VMs()) == 1).To(Equal(movesOn), string(kind))
		})
	}
	inWorld(t, func(w *world) {
		w.withFallback(twoMore, "m5a.large", "m5.large")
		w.cloud.Refusal = fake.Unavailable(0)
		w.Expect(w.idsDuring(time.Hour)).To(HaveLen(1))
	})
}

// refusing has the cloud turn one size down for another cause than the others.
func (w *world) refusing(size string, kind cloud.ErrorKind) {
	others := w.cloud.Refuse
	w.cloud.Refuse = func(candidate cloud.Candidate) error {
		err := others(candidate)
		if candidate.Size == size {
			return &cloud.Error{Kind: kind, Err: errNoRoom, Refused: true, TurnedDown: true}
		}
		return err
	}
}

func TestOnlyAForbiddenFirstChoiceHoldsTheMachine(t *testing.T) {
	for size, vms := range map[string]int{"m5a.large": 0, "m5.large": 1} {
		inWorld(t, func(w *world) {
			w.withFallback(twoMore, "m6i.large")
			w.refusing(size, cloud.CredentialsRejected)
			w.idsDuring(time.Hour)
			w.Expect(w.cloud.VMs()).To(HaveLen(vms), size)
		})
	}
}

// withoutFirst has the size m5a.large out of reach.
type withoutFirst struct{ *fake.Driver }

func (d withoutFirst) Resolve(ctx context.Context, machine *cloud.Machine, sources cloud.Sources) (*cloud.Capacity, error) {
	capacity, err := d.Driver.Resolve(ctx, machine, sources)
	if machine.Spec.AWS.InstanceType == "m5a.large" {
		err = cloud.InvalidSpec.At("", "not offered").NotHere()
	}
	return capacity, err
}

func TestAFirstChoiceThatIsOutOfReachLeavesOnlyFallbacks(t *testing.T) {
	inWorld(t, func(w *world) {
		w.reconciler.drivers.AWS = withoutFirst{w.cloud}
		m := w.withFallback(twoMore, "m6i.large")
		m.kind = cloud.InvalidSpec
		w.idsDuring(10 * time.Minute)
		w.Expect(m.asked).To(Equal([]string{"m5.large", "m6i.large"}))
		w.Expect(w.running().Status.Launched.Reason).To(Equal("the first choice is out of reach; m5.large: Invalid"))
	})
}

func TestAnIDStaysInDoubtThroughLaterMoves(t *testing.T) {
	inWorld(t, func(w *world) {
		m := w.withFallback(twoMore, "m6i.large")
		refuse := w.cloud.Refuse
		w.cloud.Refuse = func(cloud.Candidate) error { w.cloud.Refuse = refuse; return fake.Unavailable(0) }
		w.until(func() bool { return len(m.asked) == 1 })
		first := cloud.AttemptOf(w.object()).ID
		before := w.running()
		attempt, edited := cloud.AttemptOf(before), before.DeepCopy()
		w.Expect(attempt.InDoubt).To(ConsistOf(first))
		w.Expect(attempt.Replaces).NotTo(Equal(first))
		attempt.InDoubt = nil
		w.Expect(attempt.WriteTo(edited)).To(Succeed())
		w.Expect(checkSameAttempt(before, edited)).NotTo(BeNil())
	})
}

func TestOneMachinesShortageSparesTheNextATry(t *testing.T) {
	expectOfTheNext(t, cloud.NoCapacity, "m6i.large")
	expectOfTheNext(t, cloud.InvalidSpec, "m5.large", "m6i.large")
}

// expectOfTheNext tells what a second Machine asks for, after m5.large has failed the first for some cause.
func expectOfTheNext(t *testing.T, kind cloud.ErrorKind, asked ...string) {
	t.Helper()
	inWorld(t, func(w *world) {
		m := w.withFallback(twoMore, "m6i.large")
		w.refusing("m5.large", kind)
		first := w.object()
		w.until(func() bool { return len(w.cloud.VMs()) == 1 })
		w.change(func(object *infrav1.WindowsMachine) { object.Finalizers = nil })
		w.Expect(w.client.Delete(w.t.Context(), first)).To(Succeed())
		first.ResourceVersion, first.UID, first.CreationTimestamp, m.asked = "", "second", metav1.Now(), nil
		w.Expect(w.client.Create(w.t.Context(), first)).To(Succeed())
		// The fake client starts its versions again, which the old loop would take for a stale cache.
		w.loop = w.reconciler.newLoop(reconciler.Options{})
		w.until(func() bool { return slices.Contains(m.asked, "m6i.large") })
		w.Expect(m.asked).To(Equal(asked))
		w.Expect(w.object().Status.Launched.Reason).To(Equal("m5a.large: NoCapacity; m5.large: " + string(kind)))
	})
}

func TestARestartAtEveryPassGivesOneVM(t *testing.T) {
	inWorld(t, func(w *world) {
		w.withFallback(twoMore, "m6i.large")
		w.until(func() bool { w.restart(); return w.object().Spec.ProviderID != "" })
		w.Expect(w.running().Status.Launched.Size).To(Equal("m6i.large"))
	})
}

func TestAVMThatShowsAfterItsCandidateWasGivenUpIsDeletedFirst(t *testing.T) {
	inWorld(t, func(w *world) {
		m := w.withFallback(twoMore, "m5.large")
		refuse := w.cloud.Refuse
		w.cloud.Refuse = func(cloud.Candidate) error { w.cloud.Refuse = refuse; return fake.Unavailable(0) }
		w.until(func() bool { return len(m.asked) == 1 })
		time.Sleep(w.pass() + time.Minute)
		w.pass()

		// The call that had no answer takes effect now.
		attempt := cloud.AttemptOf(w.object())
		w.Expect(attempt.Choices.GivenUp).NotTo(BeNil())
		w.cloud.Refuse = nil
		late, err := w.cloud.Provision(w.t.Context(), &cloud.Machine{ID: attempt.ID, Spec: attempt.Spec}, cloud.Boot{})
		w.Expect(err).NotTo(HaveOccurred())
		w.until(func() bool {
			w.Expect(len(w.cloud.VMs())).To(BeNumerically("<=", 1))
			return w.object().Spec.ProviderID != ""
		})
		w.Expect(w.running().Spec.ProviderID).NotTo(Equal(late.ProviderID))
	})
}

func TestAMachineBetweenCandidatesCanBeDeletedAndNotSteered(t *testing.T) {
	inWorld(t, func(w *world) {
		m := w.withFallback(twoMore)
		w.until(func() bool { return len(m.asked) == 1 })
		before := w.object()
		attempt, edited := cloud.AttemptOf(before), before.DeepCopy()
		attempt.Choose(2)
		w.Expect(attempt.WriteTo(edited)).To(Succeed())
		w.Expect(checkSameAttempt(before, edited)).NotTo(BeNil(), "another size needs another ID")
		w.delete()
		w.expectAllGone()
		w.Expect(m.asked).To(HaveLen(1))
	})
}
