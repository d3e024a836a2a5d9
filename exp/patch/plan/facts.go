package plan

import (
	"slices"
	"time"

	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// Facts are what has been seen of a pool.
type Facts struct {
	Now time.Time
	// Pool is the MachineDeployment's name, and Kind its cloud.ImageKind.
	Pool, Kind string
	// Template changes with all that makes Cluster API roll the pool.
	Template string
	// WitnessHasOldContent says that a Secret or ConfigMap has changed since Record.Witness got it, which rolls nothing.
	WitnessHasOldContent bool
	// Pinned is the image of its MachineSet, if known.
	Pinned string
	// Surge is how many Machines it may have beyond its Replicas.
	Replicas, Surge int
	// Busy says why the pool's Machines are to be left alone, such as another rollout.
	Busy string

	// Machines are the pool's own.
	Machines []Machine
	// SpareSets are the policy's MachineSets. Their Machines are canaries first, and then stand in for those being replaced.
	SpareSets []SpareSet

	// Catalog is nil if the cloud could not be asked, and CloudTrouble then says why.
	Catalog      *cloud.Catalog
	CloudTrouble string
	Pods         Pods
	Request      *Request
}

// SpareSet is a MachineSet beside the pool, with the pool's template and an image of its own.
type SpareSet struct {
	Name, Image string
	// IsStale says that the pool's template has changed since.
	IsStale, IsDeleting bool
	Replicas            int
	Machines            []Machine
}

// Machine is one of the pool, or a spare.
type Machine struct {
	Name, Node string
	// Image is empty until one has been chosen, which was at Chosen. Kind is the cloud.ImageKind that was asked for.
	Image, Kind string
	Chosen      time.Time

	HasVM, IsDeleting bool
	// WorksSince is zero unless it is Ready, and is not being deleted. Otherwise State says how it is doing.
	WorksSince time.Time
	State      string
	// IsUnseen says that its Node could not be read, so it is neither relied on nor taken to have had a break.
	IsUnseen bool
	// Failure is that of its bootstrap or its probe. Sickness is that of a Node that has long not been Ready.
	Failure, Sickness string
	// Mishap is an end that says nothing of its image, such as a revoked token.
	Mishap string
	// IsLost says that the cloud has stopped its VM, has taken it, or is about to.
	IsLost bool
}

func (m Machine) mayWork() bool { return !m.WorksSince.IsZero() }

func (m Machine) works() bool { return m.mayWork() && !m.IsUnseen }

// Pods is what the pods on the nodes of the image on trial say of it. Each text names a pod.
type Pods struct {
	// Crash is of one that keeps crashing only there, and Doubt of one that has begun to, or of why none could be read.
	Crash, Doubt string
}

// Step is what to do. LoadCanary comes first, then the Record is stored, and then the rest is done.
type Step struct {
	Record Record
	// LoadCanary moves some pods, so that the soak has a load.
	LoadCanary bool

	// Spares is the number of Machines that the set for SpareImage must have at least.
	Spares     int
	SpareImage string
	// RemoveSets and DeleteMachines are names.
	RemoveSets, DeleteMachines []string
	Shrink                     []SetSize

	// Message says what is being done, and Next what follows. NextTime may be zero.
	Message, Next string
	NextTime      time.Time
}

// SetSize is how many Machines a SpareSet keeps.
type SetSize struct {
	Name     string
	Replicas int
}

type decision struct {
	Facts
	Step

	spec *patchv1.WindowsPatchPolicySpec
}

func (d *decision) deleteMachine(machine Machine) {
	if !slices.Contains(d.DeleteMachines, machine.Name) {
		d.DeleteMachines = append(d.DeleteMachines, machine.Name)
	}
}

func count(machines []Machine, is func(Machine) bool) (n int) {
	for _, machine := range machines {
		if is(machine) {
			n++
		}
	}
	return n
}
