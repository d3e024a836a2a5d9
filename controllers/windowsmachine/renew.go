package windowsmachine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/api/equality"
	ctrl "sigs.k8s.io/controller-runtime"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

// renew changes an attempt that can never succeed as it is, for a later pass to act on. It returns the failure, which
// stays in view until a VM runs, or why the change could not be stored.
func (s *scope) renew(ctx context.Context, attempt *cloud.Attempt, failure error) error {
	var reason, note string
	switch {
	case cloud.IsSpent(failure):
		// The cause may still hold, so each attempt waits twice as long as the one before.
		const firstPause, maxDoublings = time.Minute, 5
		if wait := time.Until(attempt.Time.Add(firstPause << min(max(attempt.Renewals, 0), maxDoublings))); wait > 0 {
			s.RequeueAfter(wait)
			return failure
		}
		attempt.ChangeID(uuid.NewString(), true)
		attempt.Renewals++
		reason, note = "AttemptRenewed", fmt.Sprintf("Trying again under the new ID %s, after: %v", attempt.ID, failure)
	case cloud.KindOf(failure) == cloud.ImageUnavailable:
		// The ID stays, so a VM that was made meanwhile is still found.
		fresh, err := s.resolve(ctx)
		if err != nil || cloud.PlaceOf(&fresh.Spec).String() != cloud.PlaceOf(&attempt.Spec).String() || !takeImage(&attempt.Spec, &fresh.Spec) {
			return failure
		}
		reason, note = imageWithdrawnEvent, fmt.Sprintf("Trying again with the latest image of the same kind, after: %v", failure)
	default:
		return failure
	}
	if err := attempt.WriteTo(s.windowsMachine); err != nil {
		return err
	}
	if err := s.Save(ctx); err != nil {
		return err
	}
	ctrl.LoggerFrom(ctx).Info(note)
	reconciler.Warn(s.recorder, s.windowsMachine, reason, "Provision", note)
	s.RequeueAfter(time.Second)
	return failure
}

// takeImage returns whether that has changed anything.
func takeImage(to, from *infrav1.WindowsMachineSpec) bool {
	before := to.DeepCopy()
	if to.AWS != nil {
		to.AWS.Image = from.AWS.Image
	} else if to.Azure != nil {
		to.Azure.Image = from.Azure.Image
	} else {
		to.VSphere.Template = from.VSphere.Template
	}
	return !equality.Semantic.DeepEqual(before, to)
}

// followRenewal makes to an old attempt those changes of a new one that renew may have made.
func followRenewal(old, renewed *cloud.Attempt) {
	takeImage(&old.Spec, &renewed.Spec)
	if renewed.Replaces == old.ID {
		old.ChangeID(renewed.ID, slices.Contains(renewed.InDoubt, old.ID))
		old.Renewals, old.Time = renewed.Renewals, renewed.Time
	}
}
