package armsim

import (
	"context"
	"net/http"
	"path"
	"strings"

	azfake "github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	compute "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9/fake"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
)

const (
	availabilitySets  = "Microsoft.Compute/availabilitySets"
	encryptionSets    = "Microsoft.Compute/diskEncryptionSets"
	reservationGroups = "Microsoft.Compute/capacityReservationGroups"
)

// What a VM can be tied to. The group has one reservation, for Size in zone 1.
const (
	AvailabilitySet  = "windows"
	EncryptionSet    = providers + encryptionSets + "/company"
	ReservationGroup = providers + reservationGroups + "/reserved"
)

var hostingRoutes = []route{
	{at("Microsoft.Compute/locations/*/usages"), "Usage", "NewListPager", "Microsoft.Compute/locations/usages", (*call).usageServer},
	{at(availabilitySets + "/*"), "AvailabilitySets", "Get", availabilitySets, (*call).availabilitySetServer},
	{at(encryptionSets + "/*"), "DiskEncryptionSets", "Get", encryptionSets, (*call).encryptionSetServer},
	{at(reservationGroups + "/*/capacityReservations"), "CapacityReservations", "NewListByCapacityReservationGroupPager", reservationGroups + "/capacityReservations", (*call).reservationServer},
}

// only refuses any ID but the one that exists.
func only(existing, id string) error {
	if !strings.EqualFold(existing, id) {
		return notFound(strings.TrimPrefix(path.Dir(existing), providers), path.Base(id))
	}
	return nil
}

const availabilitySetID = providers + availabilitySets + "/" + AvailabilitySet

func (c *call) availabilitySetServer() policy.Transporter {
	return fake.NewAvailabilitySetsServerTransport(&fake.AvailabilitySetsServer{
		Get: func(context.Context, string, string, *compute.AvailabilitySetsClientGetOptions) (azfake.Responder[compute.AvailabilitySetsClientGetResponse], azfake.ErrorResponder) {
			set := compute.AvailabilitySet{Location: new(Location), SKU: &compute.SKU{Name: new("Aligned")}}
			return answer(compute.AvailabilitySetsClientGetResponse{AvailabilitySet: set}, only(availabilitySetID, c.request.URL.Path))
		},
	})
}

func (c *call) encryptionSetServer() policy.Transporter {
	return fake.NewDiskEncryptionSetsServerTransport(&fake.DiskEncryptionSetsServer{
		Get: func(context.Context, string, string, *compute.DiskEncryptionSetsClientGetOptions) (azfake.Responder[compute.DiskEncryptionSetsClientGetResponse], azfake.ErrorResponder) {
			return answer(compute.DiskEncryptionSetsClientGetResponse{DiskEncryptionSet: compute.DiskEncryptionSet{Location: new(Location)}}, only(EncryptionSet, c.request.URL.Path))
		},
	})
}

func (c *call) reservationServer() policy.Transporter {
	type response = compute.CapacityReservationsClientListByCapacityReservationGroupResponse
	return fake.NewCapacityReservationsServerTransport(&fake.CapacityReservationsServer{
		NewListByCapacityReservationGroupPager: func(string, string, *compute.CapacityReservationsClientListByCapacityReservationGroupOptions) (pages azfake.PagerResponder[response]) {
			var list response
			list.Value = []*compute.CapacityReservation{{Location: new(Location), SKU: &compute.SKU{Name: new(Size)}, Zones: []*string{new("1")}}}
			if err := only(ReservationGroup, path.Dir(c.request.URL.Path)); err != nil {
				pages.AddError(err)
			} else {
				pages.AddPage(http.StatusOK, list, nil)
			}
			return pages
		},
	})
}

// checkHosting holds a VM to what its size can do, and to what it is tied to.
func (a *ARM) checkHosting(r *resource, properties compute.VirtualMachineProperties) error {
	has, storage := sizes[r.offer.Size], value(properties.StorageProfile)
	system, set, group := value(storage.OSDisk), properties.AvailabilitySet, value(properties.CapacityReservation).CapacityReservationGroup
	switch {
	case r.offer.Size == NVMeSize || r.offer.Size == OldSize:
		return invalid("The VM size '%s' cannot boot with OS image or disk.", r.offer.Size)
	case value(value(properties.SecurityProfile).EncryptionAtHost) && has["EncryptionAtHostSupported"] != "True":
		return invalid("The property 'securityProfile.encryptionAtHost' is not valid because the VM size does not support it.")
	case system.DiffDiskSettings != nil && (has["EphemeralOSDiskSupported"] != "True" || value(system.Caching) != compute.CachingTypesReadOnly):
		return refuse(http.StatusBadRequest, "NotSupported", "Ephemeral OS disk is not supported for VM size %s, or with this caching.", r.offer.Size)
	case set != nil && (r.offer.Zone != "" || group != nil || r.offer.Market == simcloud.Spot || only(availabilitySetID, value(set.ID)) != nil):
		return invalid("The Virtual Machine cannot be added to the Availability Set.")
	case group != nil && (only(ReservationGroup, value(group.ID)) != nil || r.offer != simcloud.Offer{Size: Size, Zone: "1", Market: simcloud.OnDemand}):
		return invalid("The capacity reservation group has no reservation for this VM.")
	case set != nil:
		a.calls[availabilitySets+"/write"] = true
	case group != nil:
		a.calls[reservationGroups+"/deploy/action"] = true
	}
	for _, disk := range append([]*compute.DataDisk{{ManagedDisk: system.ManagedDisk}}, storage.DataDisks...) {
		if key := value(disk.ManagedDisk).DiskEncryptionSet; key != nil {
			a.calls[encryptionSets+"/read"] = true
			if err := only(EncryptionSet, value(key.ID)); err != nil {
				return err
			}
		}
	}
	return nil
}
