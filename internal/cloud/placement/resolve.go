package placement

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// Resolve completes a Machine's valid spec, and lists its candidates. It creates nothing. It may return a capacity with
// an error, which is then about something else.
func (f *Finder) Resolve(ctx context.Context, drivers cloud.Drivers, cluster *clusterv1.Cluster, machine *cloud.Machine, sources cloud.Sources) (*cloud.Capacity, error) {
	fallback, asked := machine.Spec.Fallback, machine.Spec.DeepCopy()
	if fallback != nil && len(fallback.Zones) > 0 && machine.FailureDomain != "" {
		return nil, cloud.InvalidSpec.At("spec.fallback.zones", "the Machine may not leave its failure domain %s", machine.FailureDomain).Advise("remove one of the two")
	}
	if err := errors.Join(f.Inherit(ctx, cluster, machine), f.Credentials(ctx, machine)); err != nil {
		return nil, err
	}
	if fallback == nil {
		return drivers.Resolve(ctx, machine, sources)
	}
	sources = withOneImage(sources)
	capacity, err := drivers.Resolve(ctx, machine, sources)
	if err != nil && (capacity == nil || !errors.Is(err, cloud.ErrNotHere)) {
		return capacity, err
	}
	machine.PassedOver = err
	o := &others{Finder: f, drivers: drivers, cluster: cluster, sources: sources, first: machine, capacity: capacity, asked: asked}
	return capacity, o.list(ctx)
}

// withOneImage has all candidates boot the same version, and asks for it once.
func withOneImage(sources cloud.Sources) cloud.Sources {
	pin, chosen := sources.PinImage, ""
	sources.PinImage = func(ctx context.Context, region, withdrawn string, latest func() (string, error)) (_ string, err error) {
		switch {
		case chosen != "" && chosen != withdrawn:
		case pin == nil:
			chosen, err = latest()
		default:
			chosen, err = pin(ctx, region, withdrawn, latest)
		}
		return chosen, err
	}
	return sources
}

// others finds the candidates of a Machine whose first choice is resolved, or was found to be out of reach.
type others struct {
	*Finder

	drivers  cloud.Drivers
	cluster  *clusterv1.Cluster
	sources  cloud.Sources
	first    *cloud.Machine
	capacity *cloud.Capacity
	// asked is the spec before it was resolved.
	asked *infrav1.WindowsMachineSpec
	// best is the first of the others that was resolved.
	best *cloud.Machine
}

// list passes over what is out of reach, so that a fallback which has gone stops no pool.
func (o *others) list(ctx context.Context) error {
	machine, fallback := o.first, o.asked.Fallback
	first := cloud.CandidateOf(&machine.Spec, machine.FailureDomain)
	if machine.Spec.AWS != nil {
		first.Zone = cmp.Or(first.Zone, o.capacity.Zone)
	}
	zones := slices.DeleteFunc(slices.Clone(fallback.Zones), func(zone string) bool { return zone == first.Zone })
	found, whyNot := []cloud.Candidate{first}, map[string]error{}
	for _, zone := range append([]string{first.Zone}, zones...) {
		for _, size := range append([]string{first.Size}, fallback.Sizes...) {
			if zone == first.Zone && size == first.Size {
				continue
			}
			candidate := first
			candidate.Size, candidate.Zone = size, zone
			switch err := o.complete(ctx, &candidate, zone != first.Zone); {
			case err == nil:
				found = append(found, candidate)
			case errors.Is(err, cloud.ErrNotHere):
				whyNot[size], whyNot[zone] = cmp.Or(whyNot[size], err), cmp.Or(whyNot[zone], err)
			case cloud.KindOf(err) == cloud.InvalidSpec:
				return cloud.InvalidSpec.At("spec.fallback", "with %v: %w", candidate, err)
			default:
				return err
			}
		}
	}
	machine.OutOfReach = nil
	if machine.PassedOver != nil {
		if found = found[1:]; len(found) == 0 {
			return machine.PassedOver
		}
		machine.Spec, machine.Home, machine.Unchecked = o.best.Spec, o.best.Home, o.best.Unchecked
		machine.OutOfReach = []string{fmt.Sprintf("the first choice cannot be used, so spec.fallback is: %v", machine.PassedOver)}
	}
	machine.Candidates = slices.Clone(found)
	for _, name := range slices.Concat(fallback.Sizes, zones) {
		if !slices.ContainsFunc(found, func(c cloud.Candidate) bool { return c.Size == name || c.Zone == name }) {
			machine.OutOfReach = append(machine.OutOfReach, fmt.Sprintf("spec.fallback: %s cannot be used: %v", name, whyNot[name]))
		}
	}
	for _, candidate := range found {
		if candidate.Spot = nil; fallback.OnDemand {
			machine.Candidates = append(machine.Candidates, candidate)
		}
	}
	return nil
}

// complete checks a candidate as the first choice was. On AWS, one in another zone gets a subnet there.
func (o *others) complete(ctx context.Context, candidate *cloud.Candidate, isElsewhere bool) error {
	machine := *o.first
	machine.Spec, machine.FailureDomain, machine.Unchecked = *o.first.Spec.DeepCopy(), candidate.Zone, nil
	candidate.ApplyTo(&machine.Spec)
	// Some checks go by how the image was asked for.
	if vm := machine.Spec.AWS; vm == nil {
		machine.Spec.Azure.Image = o.asked.Azure.Image
	} else if vm.Image = o.asked.AWS.Image; isElsewhere {
		vm.SubnetID, vm.PublicIP = "", o.asked.AWS.PublicIP
		if err := o.Inherit(ctx, o.cluster, &machine); err != nil {
			return err
		}
	}
	capacity, err := o.drivers.Resolve(ctx, &machine, o.sources)
	if err != nil {
		return err
	}
	*candidate = cloud.CandidateOf(&machine.Spec, candidate.Zone)
	o.best, o.capacity.DiskGiB = cmp.Or(o.best, &machine), cmp.Or(o.capacity.DiskGiB, capacity.DiskGiB)
	return o.compare(capacity)
}

// compare refuses a size that would not hold the pods for which the autoscaler has planned the first.
func (o *others) compare(other *cloud.Capacity) error {
	first := o.capacity
	switch isEKS := o.asked.AWS != nil && o.asked.AWS.Image.Variant == "EKS"; {
	case other.CPUs < first.CPUs || other.MemoryMiB < first.MemoryMiB:
		return cloud.InvalidSpec.Errorf("it has %d CPUs and %d MiB, and the first choice %d and %d; list no smaller size, or make this one the first",
			other.CPUs, other.MemoryMiB, first.CPUs, first.MemoryMiB)
	case other.GPUs != first.GPUs || other.GPUMaker != first.GPUMaker:
		return cloud.InvalidSpec.Errorf("its GPUs are not those of the first choice; give it a pool of its own")
	case isEKS && other.PodAddresses < first.PodAddresses:
		return cloud.InvalidSpec.Errorf("it has addresses for %d pods, and the first choice for %d; remove it, or make it the first", other.PodAddresses, first.PodAddresses)
	}
	return nil
}
