package cloud

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
)

// validateResourceID passes an empty ID.
func validateResourceID(id, kind string, path *field.Path) field.ErrorList {
	if id != "" && !regexp.MustCompile(`(?i)^/subscriptions/[^/]+/resourceGroups/.+/`+kind+`/[^/]+$`).MatchString(id) {
		return field.ErrorList{field.Invalid(path, id, "write a whole resource ID, from /subscriptions/ to /"+kind+"/NAME")}
	}
	return nil
}

func validateDisks(vm *infrav1.AzureMachine, path *field.Path) field.ErrorList {
	const maxEphemeralGiB, maxCachedGiB = 2040, 4095
	encryption := func(disk infrav1.AzureDisk, at *field.Path) field.ErrorList {
		return validateResourceID(disk.DiskEncryptionSet.ID, "diskEncryptionSets", at.Child("diskEncryptionSet", "id"))
	}
	system, at := vm.OSDisk, path.Child("osDisk")
	errs := encryption(system, at)
	if system.IsEphemeral() {
		errs = append(errs, forbid(at,
			clash{system.CachingType != "" && system.CachingType != "ReadOnly", "cachingType", "an ephemeral disk takes only ReadOnly; remove the field"},
			clash{strings.HasSuffix(system.Type, "_ZRS"), "type", "an ephemeral disk is on one host; use a type that ends in _LRS"},
			clash{system.SizeGiB > maxEphemeralGiB, "sizeGiB", "an ephemeral disk has at most 2040 GiB; lower it"},
			clash{system.DiskEncryptionSet.ID != "" && !vm.EncryptionAtHost, "diskEncryptionSet", "an ephemeral disk is on the host; set encryptionAtHost too"},
		)...)
	}
	for i, disk := range vm.DataDisks {
		at := path.Child("dataDisks").Index(i)
		errs = slices.Concat(errs, encryption(disk, at), forbid(at,
			clash{disk.IsEphemeral(), "diffDiskSettings", "only the system disk can be ephemeral; remove the field"},
			clash{disk.SizeGiB > maxCachedGiB && strings.HasPrefix(disk.CachingType, "Read"), "cachingType", "Azure caches no disk of 4096 GiB or more; set None"},
		))
	}
	return errs
}

func validateHosting(vm *infrav1.AzureMachine, path *field.Path) field.ErrorList {
	isReserved, isInSet := vm.CapacityReservationGroupID != "", vm.AvailabilitySet != ""
	return slices.Concat(
		validateAddresses(vm.DNSServers, path.Child("dnsServers")),
		validateResourceID(vm.CapacityReservationGroupID, "capacityReservationGroups", path.Child("capacityReservationGroupID")),
		forbid(path,
			clash{len(vm.DNSServers) > 0 && vm.NetworkInterfaceID != "", "dnsServers", "the NIC in networkInterfaceID is used as it is; set them there"},
			clash{vm.Spot != nil && isReserved, "spot", "a capacity reservation holds no spot VMs; remove one of the two"},
			clash{vm.Spot != nil && isInSet, "spot", "an availability set holds no spot VMs; remove one of the two"},
			clash{isReserved && isInSet, "availabilitySet", "its VMs cannot use a capacity reservation; remove one of the two"},
		),
	)
}
