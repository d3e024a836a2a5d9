package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/text"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

const (
	defaultSoakSeconds = 1800
	maxCause           = 1024
	// restTime lies between the end of one patch and the automatic start of the next.
	restTime = 10 * time.Second
)

// Decide takes a valid spec. Its step may be cut short at any point, since the next one follows from what is then seen.
func Decide(spec *patchv1.WindowsPatchPolicySpec, record Record, facts Facts) Step {
	d := &decision{Facts: facts, Step: Step{Record: record}, spec: spec}
	r := &d.Record
	if r.Kind != d.Kind {
		if r.OnTrial() != "" {
			d.end(cmp.Or(r.Candidate, r.Current), patchv1.ImageAbandoned, "The pool's template now asks for another kind of image")
		}
		*r = Record{Kind: d.Kind, Halted: r.Halted, Rejected: r.Rejected, Last: r.Last, Answer: r.Answer}
	}
	if r.Current.ID == "" && d.Catalog != nil && d.Busy == "" {
		d.adopt()
	}
	if d.Request != nil && d.Request.ID != r.Answer.ID {
		r.Answer = d.obey()
		r.Answer.ID = d.Request.ID
	}
	if witness := r.Witness(d.Facts); witness != "" {
		r.Proven, r.ProvenBy = d.Template, witness
	}
	// A halt does not stop the judging, or new Machines would go on getting an image that has failed.
	if cause := d.failure(); cause != "" {
		d.reject(cause)
		if spec.OnFailure == patchv1.HaltOnFailure {
			r.Halted = cmp.Or(r.Halted, fmt.Sprintf("%s was rejected, and spec.onFailure is Halt. %s", r.Last.Image.Name, r.Last.Cause))
		}
	}
	d.noteSpent()
	d.deleteUseless()
	switch r.Phase() {
	case patchv1.PatchHalted:
		d.stayHalted()
	case patchv1.PatchIdle:
		d.idle()
	case patchv1.PatchCanary, patchv1.PatchSoaking:
		d.try()
	case patchv1.PatchRolling, patchv1.PatchRollingBack:
		d.replace()
	}
	return d.Step
}

func (d *decision) stayHalted() {
	d.Message = "Halted: " + d.Record.Halted
	switch d.Record.Run.Phase {
	case "":
		d.Next = fmt.Sprintf("Nothing until capw patch start %s", d.Pool)
	case patchv1.PatchRollingBack:
		d.Next = fmt.Sprintf("Nothing until capw patch rollback %[1]s removes the Machines of the rejected image, or capw patch start %[1]s tries a newer one", d.Pool)
	default:
		d.Next = fmt.Sprintf("Nothing until capw patch start %[1]s goes on, or capw patch rollback %[1]s goes back", d.Pool)
	}
}

func (d *decision) idle() {
	r := &d.Record
	d.removeSpares()
	d.Message = "The pool's image is " + cmp.Or(r.Current.Name, "not known yet")
	if d.isWithdrawn(r.Current.ID) {
		d.Message += ", which has been withdrawn"
	}
	if d.Next = d.hindrance(); d.Next != "" {
		return
	}
	image, isChosen := d.choose()
	// Whoever waits for the end of a patch must get to see it.
	if rested := r.Ended.Add(restTime); isChosen && rested.After(d.Now) {
		d.Next, d.NextTime = fmt.Sprintf("A canary tries %s at %s", image.Name, shown(rested)), rested
	} else if isChosen {
		d.begin(image)
		d.RemoveSets = nil
		d.try()
	}
}

// hindrance says why no patch can start now.
func (d *decision) hindrance() string {
	switch {
	case d.Catalog == nil:
		return "Waiting for the cloud to list its images: " + d.CloudTrouble
	case d.Busy != "":
		return d.Busy
	case d.Record.Current.ID == "":
		return "Waiting for the pool's first Machine, whose image is then taken for the last good one"
	default:
		return ""
	}
}

func (d *decision) begin(image cloud.Image) {
	d.Record.Candidate, d.Record.Run = Brief(image), Run{Phase: patchv1.PatchCanary, Replaces: d.Record.Run.Replaces}
	d.Record.Last, d.Record.TurnedDown, d.Pods = patchv1.PatchResult{}, false, Pods{}
}

// failure is why the image on trial must be rejected. Lack of capacity and a lost VM are not the image's fault.
func (d *decision) failure() string {
	image := d.Record.OnTrial()
	// The template may be at fault until a Machine has worked with it. An empty pool will never tell.
	if image == "" || (d.Record.Proven != d.Template && d.Replicas > 0) {
		return ""
	}
	var judged []Machine
	for _, set := range d.SpareSets {
		if !set.IsStale && !set.IsDeleting {
			judged = append(judged, set.Machines...)
		}
	}
	// In another rollout, the new template may be at fault.
	if d.Record.Run.Phase == patchv1.PatchRolling && d.Busy == "" {
		judged = append(judged, slices.DeleteFunc(slices.Clone(d.Machines), d.Record.IsLeftOver)...)
	}
	// So may a Secret that was edited since. A pod that crashes still counts, or the soak would pass over it.
	if d.WitnessHasOldContent {
		judged = nil
	}
	for _, machine := range judged {
		// One node of many may fall sick for reasons of its own.
		if !d.Record.isTrying() {
			machine.Sickness = ""
		}
		if cause := cmp.Or(machine.Failure, machine.Sickness); cause != "" && machine.Image == image && machine.HasVM && !machine.IsLost {
			return "Machine " + machine.Name + " " + cause
		}
	}
	if d.Busy != "" {
		return ""
	}
	return d.Pods.Crash
}

// reject turns against the candidate, or else the current image.
func (d *decision) reject(cause string) {
	r, image := &d.Record, d.Record.Candidate
	if image.ID == "" {
		image, r.Current, r.Previous, r.Run.Replaces = r.Current, r.Previous, patchv1.PatchImage{}, true
	}
	d.end(image, patchv1.ImageRejected, cause)
	r.Rejected = append(slices.Clone(r.Rejected[max(len(r.Rejected)+1-maxRejected, 0):]), r.Last)
	r.Candidate, r.Run = patchv1.PatchImage{}, Run{Phase: patchv1.PatchRollingBack, Replaces: r.Run.Replaces}
}

func (d *decision) end(image patchv1.PatchImage, outcome patchv1.PatchOutcome, cause string) {
	d.Record.Last = patchv1.PatchResult{Image: image, Outcome: outcome, Cause: text.Cut(cause, maxCause), Time: metav1.NewTime(d.Now).Rfc3339Copy()}
}

// try proves the candidate on spares. It touches no Machine of the pool.
func (d *decision) try() {
	r, wanted := &d.Record, d.canaries()
	if d.isWithdrawn(r.Candidate.ID) {
		d.end(r.Candidate, patchv1.ImageAbandoned, "The image has been withdrawn")
		r.Candidate, r.Run = patchv1.PatchImage{}, Run{Phase: patchv1.PatchRollingBack, Replaces: r.Run.Replaces}
		d.replace()
		return
	}
	canaries := d.wantSpares(r.Candidate.ID, wanted)
	soak := time.Duration(ptr.Deref(cmp.Or(r.Run.SoakSeconds, d.spec.Canary.SoakSeconds), defaultSoakSeconds)) * time.Second
	// Conditions have whole seconds, so a break may show as no more than a later start.
	hadBreak := slices.ContainsFunc(canaries, func(m Machine) bool { return m.WorksSince.After(r.Run.SoakBegan.Time) })
	isUp := count(canaries, Machine.works) >= wanted
	if count(canaries, Machine.mayWork) < wanted || hadBreak {
		r.Run.Phase, r.Run.SoakBegan = patchv1.PatchCanary, metav1.Time{}
		d.Message, d.Next = "A canary is trying "+r.Candidate.Name, fmt.Sprintf("A soak of %v, once the canary works", soak)
		if !isUp {
			d.Message, d.Next = d.Message+stateOf(canaries), cmp.Or(d.Busy, d.Next)
			return
		}
		if !d.mayDisturb("The soak begins") {
			return
		}
		r.Run.Phase, r.Run.SoakBegan, d.LoadCanary = patchv1.PatchSoaking, metav1.NewTime(d.Now).Rfc3339Copy(), true
		for _, canary := range canaries {
			// Cluster API's clock may be ahead.
			if canary.WorksSince.After(r.Run.SoakBegan.Time) {
				r.Run.SoakBegan = metav1.NewTime(canary.WorksSince)
			}
		}
	}
	d.Message = "The canary works, and is soaking " + r.Candidate.Name
	switch ends := r.Run.SoakBegan.Add(soak); {
	case d.LoadCanary || ends.After(d.Now):
		d.NextTime = ends
		if !r.Run.ByHand {
			d.NextTime = nextOpening(d.spec.Windows, ends)
		}
		d.Next = "The pool's Machines are replaced from " + shown(d.NextTime) + " on"
	case !isUp:
		d.Next = "The soak ends when the canary can be seen" + stateOf(canaries)
	case d.Pods.Doubt != "":
		d.Next = "The soak ends when this is settled: " + d.Pods.Doubt
	case d.mayDisturb("The pool's Machines are replaced"):
		r.Previous, r.Current, r.Candidate = r.Current, r.Candidate, patchv1.PatchImage{}
		r.Run.Phase, r.Run.SoakBegan, r.Run.Replaces = patchv1.PatchRolling, metav1.Time{}, true
		d.replace()
	}
}

func (d *decision) canaries() int { return int(max(d.spec.Canary.Machines, 1)) }

// mayDisturb tells whether pods may be moved now. If not, it says when the given thing will happen.
func (d *decision) mayDisturb(what string) bool {
	opening := nextOpening(d.spec.Windows, d.Now)
	switch run := d.Record.Run; {
	case !run.ByHand && run.Phase != patchv1.PatchRollingBack && opening.After(d.Now):
		d.Next, d.NextTime = what+" in the next window, at "+shown(opening), opening
	case d.hindrance() != "":
		d.Next = d.hindrance()
	default:
		return true
	}
	return false
}

// stateOf ends a sentence with the first Machine that does not work.
func stateOf(machines []Machine) string {
	if i := slices.IndexFunc(machines, func(m Machine) bool { return !m.works() }); i >= 0 {
		return ". Machine " + machines[i].Name + " " + machines[i].State
	}
	return ""
}
