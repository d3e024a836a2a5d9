package windowsmachine

import (
	"fmt"
	"sync"
	"time"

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
}

func offerOf(namespace string, attempt *cloud.Attempt, candidate cloud.Candidate) offer {
	o := offer{namespace: namespace, place: cloud.PlaceOf(&attempt.Spec), size: candidate.Size, zone: candidate.Zone + " " + candidate.SubnetID}
	if vm := attempt.Spec.AWS; vm != nil {
		o.terms = fmt.Sprintln(candidate.Spot, vm.Tenancy, vm.HostID, vm.CapacityReservationID, vm.CapacityReservationPreference, vm.PlacementGroupName)
	} else if vm := attempt.Spec.Azure; vm != nil {
		o.terms = fmt.Sprintln(candidate.Spot, vm.Location, vm.CapacityReservationGroupID, vm.AvailabilitySet, vm.OSDisk.IsEphemeral())
	}
	return o
}

// add notes a quota for every zone, since that is a region's.
func (s *shortages) add(o offer, kind cloud.ErrorKind) {
	if kind == cloud.QuotaExceeded {
		o.zone = ""
	}
	entry := &kind
	s.offers.Store(o, entry)
	time.AfterFunc(shortageLife, func() { s.offers.CompareAndDelete(o, entry) })
}

// of is empty for an offer that may be there.
func (s *shortages) of(o offer) cloud.ErrorKind {
	everywhere := o
	everywhere.zone = ""
	for _, key := range []offer{o, everywhere} {
		if entry, isShort := s.offers.Load(key); isShort {
			return *entry.(*cloud.ErrorKind)
		}
	}
	return ""
}
