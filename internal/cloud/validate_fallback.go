package cloud

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
)

var (
	awsZone   = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+(-[a-z0-9-]+|[a-z])$`)
	azureZone = regexp.MustCompile(`^[1-9]$`)
)

// validateFallback takes the spec's path.
func validateFallback(spec *infrav1.WindowsMachineSpec, path *field.Path) field.ErrorList {
	fallback, at := spec.Fallback, path.Child("fallback")
	if fallback == nil {
		return nil
	} else if spec.AWS == nil && spec.Azure == nil {
		return field.ErrorList{field.Forbidden(at, "vSphere has no sizes or markets to choose from; remove the field")}
	}
	first, aws, azure := CandidateOf(spec, ""), ptr.Deref(spec.AWS, infrav1.AWSMachine{}), ptr.Deref(spec.Azure, infrav1.AzureMachine{})
	hasZones := len(fallback.Zones) > 0
	errs := forbid(at,
		clash{fallback.OnDemand && first.Spot == nil, "onDemand", "the VM is on demand already; remove the field, or set spot"},
		clash{len(fallback.Sizes) > 0 && aws.CapacityReservationID != "", "sizes", oneReservation},
		clash{hasZones && aws.CapacityReservationID != "", "zones", oneReservation},
		clash{hasZones && aws.HostID != "", "zones", "the host in aws.hostID is in one zone; remove one of the two"},
		clash{hasZones && azure.AvailabilitySet != "", "zones", "a VM in azure.availabilitySet has no zone; remove one of the two"},
	)
	for i, size := range fallback.Sizes {
		if strings.EqualFold(size, first.Size) {
			errs = append(errs, field.Invalid(at.Child("sizes").Index(i), size, "it is the first choice; list only others"))
			continue
		}
		errs = append(errs, validateOtherSize(spec, size, at.Child("sizes").Index(i))...)
	}
	for i, zone := range fallback.Zones {
		if spec.AWS != nil && (!awsZone.MatchString(zone) || !strings.HasPrefix(zone, aws.Region)) {
			errs = append(errs, field.Invalid(at.Child("zones").Index(i), zone, "write one zone of the instance's region, as eu-west-1b is of eu-west-1"))
		} else if spec.Azure != nil && !azureZone.MatchString(zone) {
			errs = append(errs, field.Invalid(at.Child("zones").Index(i), zone, `write one zone's number, such as "2"`))
		}
	}
	return errs
}

const oneReservation = "aws.capacityReservationId is for one type in one zone; remove it, and EC2 uses any open reservation that matches"

// validateOtherSize holds a size to the rules for the first, and reports them at its own path.
func validateOtherSize(spec *infrav1.WindowsMachineSpec, size string, path *field.Path) (errs field.ErrorList) {
	other := spec.DeepCopy()
	Candidate{Size: size}.ApplyTo(other)
	var all field.ErrorList
	if other.AWS != nil {
		all = validateAWS(other.AWS, nil)
	} else {
		all = validateAzure(other.Azure, nil)
	}
	for _, err := range all {
		if err.Field == "instanceType" || err.Field == "vmSize" {
			err.Field = path.String()
			errs = append(errs, err)
		}
	}
	return errs
}
