package azure

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/memo"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// checkReferences refuses a placed Machine that names something which Azure would not let its VM use.
func (a *account) checkReferences(ctx context.Context, machine *cloud.Machine) error {
	spec, zone := machine.Spec.Azure, machine.FailureDomain
	if spec.AvailabilitySet != "" && zone != "" {
		return cloud.InvalidSpec.At("spec.azure.availabilitySet", "a VM in a set has no zone, and the Machine's failure domain is %s", zone).Advise("remove one of the two")
	}
	type check struct {
		// kind is the resource's type, and the start of the right to read it.
		field, name, kind string
		run               func(field string) error
	}
	checks := []check{
		{"spec.azure.availabilitySet", spec.AvailabilitySet, "availabilitySets", func(field string) error { return a.checkSet(ctx, field, spec) }},
		{"spec.azure.capacityReservationGroupID", spec.CapacityReservationGroupID, "capacityReservationGroups/capacityReservations",
			func(field string) error { return a.checkReservation(ctx, field, spec, zone) }},
	}
	for i, disk := range allDisks(spec) {
		field, id := fmt.Sprintf("spec.azure.dataDisks[%d].diskEncryptionSet", i-1), disk.DiskEncryptionSet.ID
		if i == 0 {
			field = "spec.azure.osDisk.diskEncryptionSet"
		}
		checks = append(checks, check{field, id, "diskEncryptionSets", func(field string) error { return a.checkEncryptionSet(ctx, field, spec, id) }})
	}
	for _, c := range checks {
		if c.name == "" {
			continue
		}
		_, err := memo.Of(&a.known, fmt.Sprintln(c.kind, c.name, spec.ResourceGroup, spec.Location, spec.VMSize, zone), factLife, func() (bool, error) { return true, c.run(c.field) })
		switch {
		case isForbidden(err):
			machine.NotChecked(c.field, "Microsoft.Compute/"+c.kind+"/read")
		case IsNotFound(err):
			return cloud.InvalidSpec.At(c.field, "there is no %s", c.name).Advise("make it, or correct the field")
		case err != nil:
			return err
		}
	}
	return nil
}

func checkLocation(field string, location *string, spec *infrav1.AzureMachine) error {
	if !strings.EqualFold(Value(location), strings.ReplaceAll(spec.Location, " ", "")) {
		return cloud.InvalidSpec.At(field, "it is in %s, and the VM in %s", Value(location), spec.Location).Advise("name one in the VM's location")
	}
	return nil
}

func (a *account) checkSet(ctx context.Context, field string, spec *infrav1.AzureMachine) error {
	found, err := a.Compute.NewAvailabilitySetsClient().Get(ctx, spec.ResourceGroup, spec.AvailabilitySet, nil)
	if err != nil {
		return err
	} else if !strings.EqualFold(Value(Value(found.SKU).Name), "Aligned") {
		return cloud.InvalidSpec.At(field, "%s takes no managed disks", spec.AvailabilitySet).Advise("name one with the SKU Aligned")
	}
	return checkLocation(field, found.Location, spec)
}

func (a *account) checkEncryptionSet(ctx context.Context, field string, spec *infrav1.AzureMachine, set string) error {
	id, err := arm.ParseResourceID(set)
	if err != nil || !strings.EqualFold(id.SubscriptionID, spec.SubscriptionID) {
		return cloud.InvalidSpec.At(field, "it is not in the VM's subscription %s", spec.SubscriptionID).Advise("name one that is")
	}
	found, err := a.Compute.NewDiskEncryptionSetsClient().Get(ctx, id.ResourceGroupName, id.Name, nil)
	if err != nil {
		return err
	}
	return checkLocation(field, found.Location, spec)
}

// checkReservation takes a group that another subscription shares as it is, since its zones have other numbers there.
func (a *account) checkReservation(ctx context.Context, field string, spec *infrav1.AzureMachine, zone string) error {
	id, err := arm.ParseResourceID(spec.CapacityReservationGroupID)
	if err != nil || !strings.EqualFold(id.SubscriptionID, spec.SubscriptionID) {
		return err
	}
	var all []*armcompute.CapacityReservation
	pages := a.Compute.NewCapacityReservationsClient().NewListByCapacityReservationGroupPager(id.ResourceGroupName, id.Name, nil)
	if err := EachPage(ctx, pages, func(page armcompute.CapacityReservationsClientListByCapacityReservationGroupResponse) {
		all = append(all, page.Value...)
	}); err != nil {
		return err
	}
	at := slices.IndexFunc(all, func(r *armcompute.CapacityReservation) bool {
		return strings.EqualFold(Value(Value(r.SKU).Name), spec.VMSize) && Value(append(r.Zones, nil)[0]) == zone
	})
	if at < 0 {
		return cloud.InvalidSpec.At(field, "%s has no reservation for %v", id.Name, cloud.Candidate{Size: spec.VMSize, Zone: zone}).
			NotHere().Advise("add one, or give the Machine the size and failure domain of one")
	}
	return checkLocation(field, all[at].Location, spec)
}
