package cloud

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
)

// DefaultRootGiB is the size of a root volume on AWS, unless the image's is larger.
const DefaultRootGiB = 100

// volumeLimits are EBS's, by type. One without maxIOPS takes none.
var volumeLimits = map[string]struct{ minGiB, maxGiB, minIOPS, maxIOPS, iopsPerGiB int32 }{
	"gp3": {1, 65536, 3000, 80000, 500}, "io1": {4, 16384, 100, 64000, 50}, "io2": {4, 65536, 100, 256000, 1000},
	"gp2": {minGiB: 1, maxGiB: 16384}, "st1": {minGiB: 125, maxGiB: 16384}, "sc1": {minGiB: 125, maxGiB: 16384}, "standard": {minGiB: 1, maxGiB: 1024},
}

func validateVolumes(vm *infrav1.AWSMachine, path *field.Path) field.ErrorList {
	root := vm.RootVolume
	if root.Type == "st1" || root.Type == "sc1" {
		return field.ErrorList{field.Invalid(path.Child("rootVolume", "type"), root.Type, "an instance cannot boot from it; use gp3")}
	}
	root.SizeGiB = cmp.Or(root.SizeGiB, DefaultRootGiB)
	errs := validateVolume(root, path.Child("rootVolume"))
	for i, volume := range vm.DataVolumes {
		errs = append(errs, validateVolume(volume, path.Child("dataVolumes").Index(i))...)
	}
	return errs
}

func validateVolume(volume infrav1.AWSVolume, path *field.Path) (errs field.ErrorList) {
	kind := cmp.Or(volume.Type, "gp3")
	limits, isKnown := volumeLimits[kind]
	switch mostIOPS := max(limits.minIOPS, min(limits.maxIOPS, limits.iopsPerGiB*volume.SizeGiB)); {
	case !isKnown:
		// The schema refuses it.
		return nil
	case volume.SizeGiB == 0:
		return field.ErrorList{field.Required(path.Child("sizeGiB"), "set the size")}
	case volume.SizeGiB < limits.minGiB || volume.SizeGiB > limits.maxGiB:
		errs = append(errs, field.Invalid(path.Child("sizeGiB"), volume.SizeGiB, fmt.Sprintf("give a volume of type %s from %d to %d GiB", kind, limits.minGiB, limits.maxGiB)))
	case limits.maxIOPS == 0 && volume.IOPS != 0:
		errs = append(errs, field.Forbidden(path.Child("iops"), "only gp3, io1 and io2 take it; remove the field, or change the type"))
	case limits.maxIOPS != 0 && volume.IOPS == 0 && kind != "gp3":
		errs = append(errs, field.Required(path.Child("iops"), "a volume of type "+kind+" has no default; set it"))
	case volume.IOPS != 0 && (volume.IOPS < limits.minIOPS || volume.IOPS > mostIOPS):
		errs = append(errs, field.Invalid(path.Child("iops"), volume.IOPS,
			fmt.Sprintf("%d GiB of %s can have from %d to %d; change it, or sizeGiB", volume.SizeGiB, kind, limits.minIOPS, mostIOPS)))
	}
	if volume.Throughput != 0 && kind != "gp3" {
		errs = append(errs, field.Forbidden(path.Child("throughput"), "only gp3 takes it; remove the field, or change the type"))
	} else if needed := 4 * volume.Throughput; needed > cmp.Or(volume.IOPS, limits.minIOPS) {
		errs = append(errs, field.Invalid(path.Child("throughput"), volume.Throughput, fmt.Sprintf("each MiB/s needs 4 IOPS; lower it, or set iops to %d", needed)))
	}
	return errs
}

// clash is a field that does not go with another.
type clash struct {
	holds      bool
	field, why string
}

func forbid(path *field.Path, clashes ...clash) (errs field.ErrorList) {
	for _, c := range clashes {
		if c.holds {
			errs = append(errs, field.Forbidden(path.Child(c.field), c.why))
		}
	}
	return errs
}

func validateHardware(vm *infrav1.AWSMachine, path *field.Path) field.ErrorList {
	const onlyReserved, needsHost = "CapacityReservationsOnly", "it is for a Dedicated Host; set tenancy to host, or remove the field"
	isOnHost, isReserved := vm.Tenancy == "host", vm.CapacityReservationID != "" || vm.CapacityReservationPreference == onlyReserved
	return forbid(path,
		clash{vm.HostID != "" && !isOnHost, "hostID", needsHost},
		clash{vm.HostAffinity == "host" && !isOnHost, "hostAffinity", needsHost},
		clash{vm.Spot != nil && isOnHost, "spot", "a Dedicated Host runs no spot instances; remove spot or tenancy"},
		clash{vm.Spot != nil && isReserved, "spot", "a Capacity Reservation holds no spot instances; remove one of the two"},
		clash{isReserved && isOnHost, "tenancy", "a Capacity Reservation cannot be used on a Dedicated Host; remove one of the two"},
		clash{vm.CapacityReservationID != "" && cmp.Or(vm.CapacityReservationPreference, onlyReserved) != onlyReserved,
			"capacityReservationPreference", "with capacityReservationId the instance runs only in that reservation; remove one of the two"},
		clash{vm.PlacementGroupName != "" && isOnHost, "placementGroupName", "a Dedicated Host cannot be in a placement group; remove the field, or tenancy"},
		clash{vm.PlacementGroupPartition != 0 && vm.PlacementGroupName == "", "placementGroupPartition", "it is one of a placement group; set placementGroupName, or remove the field"},
	)
}
