package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
)

// Refusal answers a request that changes nothing.
func Refusal(format string, args ...any) patchv1.PatchAnswer {
	return patchv1.PatchAnswer{Reason: patchv1.AnswerRefused, Message: fmt.Sprintf(format, args...)}
}

func (d *decision) obey() patchv1.PatchAnswer {
	switch d.Request.Verb {
	case Start:
		return d.start()
	case Halt:
		d.Record.Halted = cmp.Or(d.Record.Halted, "capw patch halt was run")
		return patchv1.PatchAnswer{}
	case RollBack:
		return d.rollBack()
	default:
		return Refusal("%q is not known; use start, halt or rollback", d.Request.Verb)
	}
}

// start goes on with a patch, or begins one with the newest image. It waits for no approval, age or window.
func (d *decision) start() patchv1.PatchAnswer {
	r := &d.Record
	if r.OnTrial() == "" || d.isWithdrawn(r.OnTrial()) {
		if r.Run.Phase == patchv1.PatchRollingBack && r.Halted == "" {
			return Refusal("The pool is going back to %s; wait for that, or run capw patch halt %s first", r.Current.Name, d.Pool)
		}
		if answer := d.beginByHand(); answer.Reason != "" {
			// A halt between patches only holds the next one back.
			if r.Run.Phase == "" && answer.Reason != patchv1.AnswerRefused {
				r.Halted = ""
			}
			return answer
		}
	}
	r.resume()
	r.Run.ByHand, r.Run.SoakSeconds = true, cmp.Or(d.Request.SoakSeconds, r.Run.SoakSeconds)
	return patchv1.PatchAnswer{}
}

func (d *decision) beginByHand() patchv1.PatchAnswer {
	r := &d.Record
	if hindrance := d.hindrance(); hindrance != "" {
		return Refusal("No patch can start now. %s", hindrance)
	}
	newer := d.newer()
	if len(newer) == 0 {
		return patchv1.PatchAnswer{Reason: patchv1.AnswerUpToDate, Message: fmt.Sprintf("No image is newer than %s, which pool %s has", r.Current.Name, d.Pool)}
	}
	if rejection := r.Rejection(newer[0].ID); rejection != nil && !d.Request.Retry {
		r.TurnedDown = true
		return patchv1.PatchAnswer{Reason: patchv1.AnswerRejected, Message: fmt.Sprintf(
			"The newest image, %s, was rejected and is not tried again, unless you add --retry. %s", newer[0].Name, rejection.Cause)}
	}
	if r.Rejection(newer[0].ID) != nil {
		r.forgive(newer[0].ID)
		// That changes the names of the sets, so that no canary of the last try is judged again.
		r.Retried, d.SpareSets = metav1.NewTime(d.Now).Rfc3339Copy(), slices.Clone(d.SpareSets)
		for i := range d.SpareSets {
			d.SpareSets[i].IsStale = true
		}
	}
	d.begin(newer[0])
	return patchv1.PatchAnswer{}
}

func (d *decision) rollBack() patchv1.PatchAnswer {
	const cause = "capw patch rollback was run"
	r := &d.Record
	switch {
	case d.Request.To != "":
		if r.isTrying() {
			return Refusal("The pool still has %s; leave out --to", r.Current.Name)
		} else if hindrance := d.hindrance(); hindrance != "" {
			return Refusal("No rollback can start now. %s", hindrance)
		}
		i := slices.IndexFunc(d.Catalog.Versions, isNamed(d.Request.To))
		if i < 0 {
			return Refusal("The cloud lists no version %q of the pool's image. It has: %s", d.Request.To, d.versionNames())
		}
		target := Brief(d.Catalog.Versions[i])
		if target.ID == r.Current.ID && r.Run.Phase != patchv1.PatchRollingBack {
			return Refusal("%s is the pool's image; name another", target.Name)
		}
		// Only the Machines of a rejected image are replaced. One that has been withdrawn is left for that alone.
		if target.ID != r.Current.ID && (r.Run.Phase != patchv1.PatchRollingBack || !d.isWithdrawn(r.Current.ID)) {
			d.reject(cause)
		}
		r.forgive(target.ID)
		r.Current = target
	case r.isTrying():
		d.reject(cause)
	case r.Run.Phase == patchv1.PatchRollingBack:
	case r.Run.Phase == "" && d.lastPatchIsUndone():
		r.resume()
		return patchv1.PatchAnswer{Reason: patchv1.AnswerUpToDate, Message: fmt.Sprintf(
			"There is nothing to roll back: the last patch did not stay, and pool %s has %s. To leave that image too, name another with --to", d.Pool, r.Current.Name)}
	case r.Previous.ID == "":
		return Refusal("The pool has had no image before %s that this policy knows of; name one with --to. The cloud has: %s", cmp.Or(r.Current.Name, "its present one"), d.versionNames())
	case d.isWithdrawn(r.Previous.ID):
		return Refusal("The previous image, %s, has been withdrawn; name another with --to. The cloud has: %s", r.Previous.Name, d.versionNames())
	default:
		d.reject(cause)
	}
	r.resume()
	return patchv1.PatchAnswer{}
}

// lastPatchIsUndone also holds after a start that was turned down, since a script cannot tell that from a failed canary.
func (d *decision) lastPatchIsUndone() bool {
	r := &d.Record
	return r.TurnedDown || r.Last.Outcome == patchv1.ImageRejected || r.Last.Outcome == patchv1.ImageAbandoned
}

func (d *decision) versionNames() string {
	const most = 6
	if d.Catalog == nil {
		return "not answered (" + d.CloudTrouble + ")"
	}
	var names []string
	for _, version := range d.Catalog.Versions[:min(len(d.Catalog.Versions), most)] {
		names = append(names, version.Name)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}
