package plan

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
)

// replace deletes outdated Machines, and their MachineSet makes others with the current image. Each needs a spare that
// works and stands in for no other, so the number of working nodes does not fall.
func (d *decision) replace() {
	r := &d.Record
	isRollback := r.Run.Phase == patchv1.PatchRollingBack
	isOutdated := func(m Machine) bool {
		if isRollback {
			return r.Rejection(m.Image) != nil
		}
		return m.Kind == d.Kind && (m.Image != r.Current.ID || r.IsLeftOver(m))
	}
	outdated := slices.DeleteFunc(slices.Clone(d.Machines), func(m Machine) bool { return m.IsDeleting || !isOutdated(m) })
	replacing := slices.DeleteFunc(slices.Clone(d.Machines), func(m Machine) bool { return m.works() || (isOutdated(m) && !m.IsDeleting) })
	done := count(d.Machines, func(m Machine) bool { return m.works() && m.Image == r.Current.ID })
	d.Message = fmt.Sprintf("%d of %d Machines have %s", done, d.Replicas, r.Current.Name)
	if isRollback {
		d.Message = fmt.Sprintf("Going back from %s: %s", r.Last.Image.Name, d.Message)
	}
	if len(outdated) == 0 {
		d.finish(replacing)
		return
	}
	if d.isWithdrawn(r.Current.ID) {
		r.Halted = fmt.Sprintf("%s has been withdrawn, so %d Machines cannot be replaced with it. Name another image with capw patch rollback %s --to IMAGE",
			r.Current.Name, len(outdated), d.Pool)
		d.stayHalted()
		return
	}

	spares := d.wantSpares(r.Current.ID, min(max(d.canaries(), d.Surge), len(outdated)))
	free := count(spares, Machine.works) - len(replacing) - max(d.Replicas-len(d.Machines), 0)
	d.Message, d.Next = d.Message+stateOf(append(replacing, spares...)), "The next Machine is replaced once a spare can stand in for it"
	if !d.mayDisturb("The next Machine is replaced") {
		return
	}
	r.Run.Replaces = true
	// Those that do not work go first, and hold a spare like any other: it may be the cluster that does not answer.
	for _, works := range []bool{false, true} {
		for _, machine := range outdated {
			// These hold no pods that work, and may hold the capacity that a spare needs.
			isUseless := !machine.HasVM || (isRollback && machine.Failure != "")
			if machine.works() == works && (free > 0 || isUseless) {
				d.deleteMachine(machine)
				free--
			}
		}
	}
}

// finish removes the spares when the pool can do without them.
func (d *decision) finish(replacing []Machine) {
	r := &d.Record
	// What a rollback removes is rejected or not needed, so nothing is a reason to keep it.
	mayRemove := func() bool {
		return r.Run.Phase == patchv1.PatchRollingBack || d.mayDisturb("The spare Machines are removed")
	}
	if missing := d.Replicas - count(d.Machines, Machine.works); len(d.SpareSets) > 0 && r.Run.Replaces && missing > 0 {
		d.renewSpares()
		d.keepStandIns(missing, d.SpareSets, mayRemove())
		d.Message, d.Next = d.Message+stateOf(replacing), "The spare Machines are removed once all of the pool's own work"
		return
	}
	if len(d.SpareSets) > 0 {
		d.Next = "Waiting for the spare Machines to be gone"
		for _, set := range d.SpareSets {
			d.Message += stateOf(set.Machines)
		}
		if mayRemove() {
			d.removeSpares()
		}
		return
	}
	if r.Run.Phase == patchv1.PatchRolling {
		d.end(r.Current, patchv1.ImagePatched, "")
	}
	r.Run, r.Ended = Run{}, metav1.NewTime(d.Now).Rfc3339Copy()
	d.idle()
}

// deleteUseless deletes what holds no pods that work, and may hold the room that a spare needs. Not even a halt keeps a
// Machine that has yet to get its VM from a rejected image.
func (d *decision) deleteUseless() {
	r := &d.Record
	isDoomed := func(m Machine) bool { return !m.IsDeleting && !m.HasVM && r.Rejection(m.Image) != nil }
	for _, machine := range d.Machines {
		if isDoomed(machine) || (!machine.IsDeleting && machine.Failure != "" && r.IsLeftOver(machine) && r.Halted == "" && d.Busy == "") {
			d.deleteMachine(machine)
		}
	}
	for _, set := range d.SpareSets {
		for _, machine := range set.Machines {
			if isDoomed(machine) {
				d.deleteMachine(machine)
			}
		}
	}
}
