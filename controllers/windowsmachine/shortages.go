package windowsmachine

import (
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// shortageLife is how long one Machine's refusal spares the others a try.
const shortageLife = 3 * time.Minute

// shortages has what the clouds have just turned down. It only orders tries, so a restart loses nothing but time.
type shortages struct{ offers sync.Map }

// offer is all that a cloud's answer may depend on. It has the namespace, so that no tenant steers another's Machines.
type offer struct {
	namespace         string
	place             cloud.Place
	size, terms, zone string
	// machine stands for the rest of the spec, on which a shortage does not depend.
	machine types.UID
}

func isShortage(kind cloud.ErrorKind) bool {
	return kind == cloud.NoCapacity || kind == cloud.QuotaExceeded
}

func offerOf(object *infrav1.WindowsMachine, attempt *cloud.Attempt, candidate cloud.Candidate) offer {
	o := offer{namespace: object.Namespace, machine: object.UID, place: cloud.PlaceOf(&attempt.Spec), size: candidate.Size, zone: candidate.Zone + " " + candidate.SubnetID}
	if vm := attempt.Spec.AWS; vm != nil {
		o.terms = fmt.Sprintln(candidate.Spot, vm.Tenancy, vm.HostID, vm.CapacityReservationID, vm.CapacityReservationPreference, vm.PlacementGroupName)
	} else if vm := attempt.Spec.Azure; vm != nil {
		o.terms = fmt.Sprintln(candidate.Spot, vm.Location, vm.CapacityReservationGroupID, vm.AvailabilitySet, vm.OSDisk.IsEphemeral())
	}
	return o
}

// add notes a shortage for every Machine, and a quota for every zone, since that is a region's.
func (s *shortages) add(o offer, kind cloud.ErrorKind) {
	if isShortage(kind) {
		o.machine = ""
	}
	if kind == cloud.QuotaExceeded {
		o.zone = ""
	}
	entry := &kind
	s.offers.Store(o, entry)
	time.AfterFunc(shortageLife, func() { s.offers.CompareAndDelete(o, entry) })
}

// of is empty for an offer that may be there.
func (s *shortages) of(o offer) cloud.ErrorKind {
	shared := o
	shared.machine = ""
	everywhere := shared
	everywhere.zone = ""
	for _, key := range []offer{o, shared, everywhere} {
		if entry, isShort := s.offers.Load(key); isShort {
			return *entry.(*cloud.ErrorKind)
		}
	}
	return ""
}
