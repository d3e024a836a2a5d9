package plan

import (
	"cmp"
	"fmt"
	"slices"
)

// maxSpent is how many spares may fail in one run, with no blame on an image, before it halts.
const maxSpent = 3

func (d *decision) isWanted(set SpareSet) bool {
	return set.Image == cmp.Or(d.Record.Candidate.ID, d.Record.Current.ID) && !set.IsStale && !set.IsDeleting
}

// defect says why a Machine will not come to work by itself. One that waits for a VM has not failed.
func (m Machine) defect() string {
	if !m.HasVM {
		return m.Mishap
	}
	return cmp.Or(m.Failure, m.Sickness, m.Mishap)
}

// noteSpent follows the judging, so the failures that it sees have rejected nothing.
func (d *decision) noteSpent() {
	r := &d.Record
	if r.Run.Phase == "" || r.Halted != "" || d.Busy != "" {
		return
	}
	for _, set := range d.SpareSets {
		for _, machine := range set.Machines {
			if !d.isWanted(set) || machine.IsDeleting || machine.IsLost || machine.defect() == "" || slices.Contains(r.Run.Spent, machine.Name) {
				continue
			}
			if r.Run.Spent = append(slices.Clone(r.Run.Spent), machine.Name); len(r.Run.Spent) >= maxSpent {
				r.Halted = fmt.Sprintf("%d spare Machines have failed, and nothing shows that a new image is at fault. Machine %s %s", maxSpent, machine.Name, machine.defect())
				return
			}
		}
	}
}

// renewSpares deletes those of the wanted set that are of no use, since no health check covers them. It returns the rest.
func (d *decision) renewSpares() (spares []Machine) {
	for _, set := range d.SpareSets {
		if !d.isWanted(set) {
			continue
		}
		for _, machine := range set.Machines {
			// One with another image was made while its own was rejected.
			if !machine.IsDeleting && (machine.IsLost || (machine.defect() != "" && d.Busy == "") || (machine.Image != "" && machine.Image != set.Image)) {
				d.deleteMachine(machine)
			} else {
				spares = append(spares, machine)
			}
		}
	}
	return spares
}

// wantSpares returns the Machines of the set for an image, and removes the other sets as far as the pool can do without.
func (d *decision) wantSpares(image string, number int) []Machine {
	// In a rollout, new ones would come from a template that may be broken, and take the room that the rollout needs.
	if d.Busy == "" {
		d.SpareImage, d.Spares = image, number
	}
	spares, missing := d.renewSpares(), 0
	if d.Record.Run.Replaces {
		missing = d.Replicas - count(d.Machines, Machine.works)
		// A canary may yet fail. After its soak it counts, or a stand-in could hold the room that the pool's Machine needs.
		if !d.Record.isTrying() {
			missing -= count(spares, Machine.works)
		}
	}
	d.keepStandIns(missing, slices.DeleteFunc(slices.Clone(d.SpareSets), d.isWanted), true)
	return spares
}

// keepStandIns gives up those Machines of some sets that stand in for none, since they may hold the only room for a VM.
func (d *decision) keepStandIns(missing int, sets []SpareSet, mayMovePods bool) {
	for _, set := range sets {
		// A MachineSet that shrinks gives up those without a Node first. It does not know which of the others work.
		isAnyAsGood := !slices.ContainsFunc(set.Machines, func(m Machine) bool { return m.HasVM && !m.IsDeleting && !m.works() })
		switch {
		case set.IsDeleting:
			continue
		case !canStandIn(set), missing <= 0 && mayMovePods:
			d.RemoveSets = append(d.RemoveSets, set.Name)
			continue
		case missing < set.Replicas && mayMovePods && isAnyAsGood:
			d.Shrink = append(d.Shrink, SetSize{set.Name, missing})
		}
		missing -= min(count(set.Machines, Machine.works), set.Replicas)
	}
}

// canStandIn does not ask for a Machine that works, since after a move none says so for a moment.
func canStandIn(set SpareSet) bool {
	return slices.ContainsFunc(set.Machines, func(m Machine) bool { return m.HasVM && m.defect() == "" && !m.IsLost })
}

func (d *decision) removeSpares() { d.keepStandIns(0, d.SpareSets, true) }
