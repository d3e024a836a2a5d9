package windowsmachine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

// A Machine changes its candidate in three steps, each stored before the next begins. It gives up its ID, deletes all
// that was made under that, and takes a new ID with the next candidate. So a crash anywhere leaves at most one VM.

// fallBack shows why a launch has failed, unless the cloud has turned the VM down and another candidate may do.
func (s *scope) fallBack(ctx context.Context, attempt *cloud.Attempt, failure error) error {
	choices, kind := &attempt.Choices, cloud.KindOf(failure)
	// A first choice that is invalid or forbidden must be mended. Any other would keep the Machine from a first that has room again.
	isFirst := choices.Current == 0 && !choices.LacksFirst
	if len(choices.Candidates) == 0 || !cloud.IsTurnedDown(failure) || (isFirst && !isShortage(kind)) {
		return s.cloudFailure(s.renew(ctx, attempt, failure))
	}
	s.shortages.add(s.offer(attempt, choices.Current), kind)
	if !s.hasOtherCandidate(attempt) {
		return s.cloudFailure(s.renew(ctx, attempt, failure))
	}
	return s.giveUp(ctx, attempt, kind, failure.Error())
}

// leaveCandidate takes the next step away from a candidate that was given up, or that has just failed another Machine
// and was never launched for this one.
func (s *scope) leaveCandidate(ctx context.Context, attempt *cloud.Attempt, machine *cloud.Machine) (isLeaving bool, _ error) {
	choices := &attempt.Choices
	if len(choices.Candidates) == 0 {
		return false, nil
	}
	if choices.GivenUp == nil {
		kind := s.shortages.of(s.offer(attempt, choices.Current))
		if kind == "" || !machine.WasRefused || !s.hasOtherCandidate(attempt) {
			return false, nil
		}
		return true, s.giveUp(ctx, attempt, kind, "it has just been turned down")
	}
	machine.Deleted, machine.WasRefused = choices.GivenUp.Time.Time, choices.GivenUp.IsSettled
	if gone, err := s.drivers.For(&machine.Spec).Delete(ctx, machine); err != nil {
		return true, s.cloudFailure(err)
	} else if !gone {
		return true, changingCandidate(attempt).RetryAfter(s.pollInterval(machine.Deleted))
	}

	// If all others have failed meanwhile, the very next is as good as any.
	next := s.nextCandidate(attempt, choices.Current+1, len(choices.Candidates)-1)
	attempt.Choose(next)
	attempt.ChangeID(uuid.NewString(), !choices.GivenUp.IsSettled)
	choices.GivenUp = nil
	if err := s.store(ctx, attempt); err != nil {
		return true, err
	}
	s.refusals.forget(s.windowsMachine.UID, attempt.Replaces)
	s.refusals.add(s.windowsMachine.UID, attempt.ID)
	s.windowsMachine.Status.Launched = attempt.Launched("")
	s.recorder.Eventf(s.windowsMachine, nil, corev1.EventTypeNormal, "FellBack", "Provision", "Trying %v", choices.Candidates[next])
	return true, changingCandidate(attempt).RetryAfter(time.Second)
}

// giveUp ends the pass.
func (s *scope) giveUp(ctx context.Context, attempt *cloud.Attempt, kind cloud.ErrorKind, why string) error {
	choices := &attempt.Choices
	choices.Candidates[choices.Current].Refusal = kind
	choices.GivenUp = &cloud.GivenUp{Time: metav1.Now(), IsSettled: s.refusals.isSettled(s.windowsMachine.UID, attempt.ID)}
	if err := s.store(ctx, attempt); err != nil {
		return err
	}
	note := fmt.Sprintf("Giving up %v: %s", choices.Candidates[choices.Current], why)
	ctrl.LoggerFrom(ctx).Info(note)
	reconciler.Warn(s.recorder, s.windowsMachine, string(kind), "Provision", note)
	return changingCandidate(attempt).RetryAfter(time.Second)
}

func (s *scope) store(ctx context.Context, attempt *cloud.Attempt) error {
	if err := attempt.WriteTo(s.windowsMachine); err != nil {
		return err
	}
	return s.Save(ctx)
}

// changingCandidate is a failure once every candidate has failed the Machine, though it goes on trying.
func changingCandidate(attempt *cloud.Attempt) *reconciler.Blocked {
	candidates := attempt.Choices.Candidates
	if slices.ContainsFunc(candidates, func(c cloud.Candidate) bool { return c.Refusal == "" }) {
		return reconciler.Waiting(vmCondition, infrav1.ProvisioningReason, "A better choice was turned down, so the next of spec.fallback is tried")
	}
	reason := cloud.NoCapacity
	if candidates[0].Refusal == cloud.QuotaExceeded {
		reason = cloud.QuotaExceeded
	}
	return reconciler.Failed(vmCondition, string(reason), "All %d choices were turned down, and are tried again in turn; add to spec.fallback, or wait", len(candidates))
}

func (s *scope) offer(attempt *cloud.Attempt, index int) offer {
	return offerOf(s.windowsMachine, attempt, attempt.Choices.Candidates[index])
}

func (s *scope) hasOtherCandidate(attempt *cloud.Attempt) bool {
	for i := range attempt.Choices.Candidates {
		if i != attempt.Choices.Current && s.shortages.of(s.offer(attempt, i)) == "" {
			return true
		}
	}
	return false
}

// nextCandidate looks at some, going round from a start, for one that has not just failed. Otherwise it returns the
// start. It notes why it passes each over.
func (s *scope) nextCandidate(attempt *cloud.Attempt, start, count int) int {
	candidates := attempt.Choices.Candidates
	for i := start; i < start+count; i++ {
		index := i % len(candidates)
		kind := s.shortages.of(s.offer(attempt, index))
		if kind == "" {
			return index
		}
		candidates[index].Refusal = kind
	}
	return start % len(candidates)
}

// followFallback makes to an old attempt those changes of a new one that this file may have made.
func followFallback(old, now *cloud.Attempt) {
	if len(old.Choices.Candidates) == 0 || len(old.Choices.Candidates) != len(now.Choices.Candidates) {
		return
	}
	for i, candidate := range now.Choices.Candidates {
		old.Choices.Candidates[i].Refusal = candidate.Refusal
	}
	if old.Choices.GivenUp == nil {
		old.Choices.GivenUp = now.Choices.GivenUp
	} else if now.Replaces == old.ID {
		old.Choices.GivenUp = nil
		old.Choose(now.Choices.Current)
	}
}
