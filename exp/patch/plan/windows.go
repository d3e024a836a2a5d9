package plan

import (
	"slices"
	"time"
	_ "time/tzdata" // The manager's image has no zones, and neither has Windows.

	"k8s.io/apimachinery/pkg/util/validation/field"

	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
)

const clockLayout = "15:04"

// Validate holds every rule for a spec that the CRD's schema cannot express.
func Validate(spec *patchv1.WindowsPatchPolicySpec) (errs field.ErrorList) {
	path := field.NewPath("spec")
	if spec.ApprovedImage != "" && spec.Approval == patchv1.AutomaticApproval {
		errs = append(errs, field.Forbidden(path.Child("approvedImage"), "with Automatic approval every image is approved; remove the field, or set approval to Manual"))
	}
	for i, window := range spec.Windows {
		at := path.Child("windows").Index(i)
		if _, err := time.Parse(clockLayout, window.Start); err != nil {
			errs = append(errs, field.Invalid(at.Child("start"), window.Start, `write a time from "00:00" to "23:59", in quotes`))
		}
		// Local would be the manager's zone.
		if _, err := time.LoadLocation(window.TimeZone); err != nil || window.TimeZone == "Local" {
			errs = append(errs, field.Invalid(at.Child("timeZone"), window.TimeZone, "this time zone is not known; write a name of the IANA database, such as Europe/Berlin or UTC"))
		}
	}
	return errs
}

// nextOpening is the first moment, from a given one on, at which a window is open. It is in that window's zone.
func nextOpening(windows []patchv1.MaintenanceWindow, from time.Time) (next time.Time) {
	if len(windows) == 0 {
		return from
	}
	for _, window := range windows {
		// Validate has passed both.
		zone, _ := time.LoadLocation(window.TimeZone)
		clock, _ := time.Parse(clockLayout, window.Start)
		year, month, today := from.In(zone).Date()
		// A window lasts a week at most.
		for day := today - 8; day <= today+8; day++ {
			wall := time.Date(year, month, day, clock.Hour(), clock.Minute(), 0, 0, time.UTC)
			if len(window.Days) > 0 && !slices.Contains(window.Days, wall.Format("Mon")) {
				continue
			}
			opens := whenClocksShow(wall, zone)
			if !opens.After(from) && from.Before(opens.Add(time.Duration(window.Hours)*time.Hour)) {
				return from.In(zone)
			}
			if opens.After(from) && (next.IsZero() || opens.Before(next)) {
				next = opens
			}
		}
	}
	return next
}

// whenClocksShow is the first moment at which a zone's clocks show a time or have passed it. The time is given as if in
// UTC. time.Date does not say what it makes of one that is skipped or comes twice.
func whenClocksShow(wall time.Time, zone *time.Location) time.Time {
	// No zone is a day ahead of UTC.
	for moment := wall.Add(-24 * time.Hour).In(zone); ; {
		_, offset := moment.Zone()
		shows := wall.Add(-time.Duration(offset) * time.Second).In(zone)
		_, change := moment.ZoneBounds()
		switch {
		case shows.Before(moment):
			return moment
		case change.IsZero() || shows.Before(change) || !change.After(moment):
			return shows
		}
		moment = change
	}
}
