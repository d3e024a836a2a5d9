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
		return m.Kind == d.Kind && m.Image != r.Current.ID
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
				d.DeleteMachines, free = append(d.DeleteMachines, machine.Name), free-1
			}
		}
	}
}

// finish removes the spares when the pool can do without them.
func (d *decision) finish(replacing []Machine) {
	r := &d.Record
	if len(d.SpareSets) > 0 && r.Run.Replaces && count(d.Machines, Machine.works) < d.Replicas {
		d.removeSpares(func(set SpareSet) bool { return !canStandIn(set) })
		d.Message, d.Next = d.Message+stateOf(replacing), "The spare Machines are removed once all of the pool's own work"
		return
	}
	if len(d.SpareSets) > 0 {
		d.Next = "Waiting for the spare Machines to be gone"
		for _, set := range d.SpareSets {
			d.Message += stateOf(set.Machines)
		}
		// What a rollback removes is rejected or not needed, so nothing is a reason to keep it.
		if r.Run.Phase == patchv1.PatchRollingBack || d.mayDisturb("The spare Machines are removed") {
			d.removeSpares(func(SpareSet) bool { return true })
		}
		return
	}
	if r.Run.Phase == patchv1.PatchRolling {
		d.end(r.Current, patchv1.ImagePatched, "")
	}
	r.Run, r.Ended = Run{}, metav1.NewTime(d.Now).Rfc3339Copy()
	d.idle()
}

// wantSpares returns the Machines of the set for an image, and removes the other sets unless the pool relies on them.
func (d *decision) wantSpares(image string, number int) (spares []Machine) {
	d.SpareImage, d.Spares = image, number
	isWanted := func(set SpareSet) bool { return set.Image == image && !set.IsStale && !set.IsDeleting }
	for _, set := range d.SpareSets {
		if !isWanted(set) {
			continue
		}
		for _, machine := range set.Machines {
			// No health check covers a spare. One with another image was made while its own was rejected.
			if !machine.IsDeleting && (machine.IsLost || (machine.Image != "" && machine.Image != image)) {
				d.DeleteMachines = append(d.DeleteMachines, machine.Name)
			} else {
				spares = append(spares, machine)
			}
		}
	}
	isShort := d.Record.Run.Replaces && count(d.Machines, Machine.works)+count(spares, Machine.works) < d.Replicas
	d.removeSpares(func(set SpareSet) bool { return !isWanted(set) && (!isShort || !canStandIn(set)) })
	return spares
}

// canStandIn does not ask for a Machine that works, since after a move none says so for a moment.
func canStandIn(set SpareSet) bool {
	return slices.ContainsFunc(set.Machines, func(m Machine) bool { return m.HasVM && m.Failure == "" && !m.IsLost })
}

func (d *decision) removeSpares(goes func(SpareSet) bool) {
	for _, set := range d.SpareSets {
		if !set.IsDeleting && goes(set) && !slices.Contains(d.RemoveSets, set.Name) {
			d.RemoveSets = append(d.RemoveSets, set.Name)
		}
	}
}
