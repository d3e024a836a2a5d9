package vsphere

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/pbm"
	pbmtypes "github.com/vmware/govmomi/pbm/types"
	"github.com/vmware/govmomi/property"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

const policyField = "spec.vsphere.storagePolicyName"

// applyPolicy has the clone itself give the storage policy to the VM and each disk, so that no file is ever without it.
func (p *placement) applyPolicy(ctx context.Context, client *vim25.Client, spec *infrav1.VSphereMachine) error {
	if spec.StoragePolicyName == "" {
		return nil
	}
	policies, err := pbm.NewClient(ctx, client)
	if err != nil {
		return err
	}
	id, err := policies.ProfileIDByName(ctx, spec.StoragePolicyName)
	// govmomi gives a missing policy no type of its own. vCenter lists none for a user who may not view them.
	if err != nil && (strings.Contains(err.Error(), "no pbm profile found") || fault.Is(err, &types.InvalidRequest{})) {
		return cloud.InvalidSpec.At(policyField, "there is no storage policy %q", spec.StoragePolicyName).Advise("correct it, or grant the privilege StorageProfile.View")
	} else if err != nil {
		return err
	}
	source, err := inspectTemplate(ctx, p.template)
	if err != nil {
		return err
	}
	disks, location := disksOf(source.Config), &p.clone.Location
	if spec.CloneMode == infrav1.LinkedClone && slices.ContainsFunc(disks, isPlain) {
		if encrypts, err := policies.SupportsEncryption(ctx, id); err != nil {
			return err
		} else if encrypts {
			return cloud.InvalidSpec.At(policyField, "it encrypts, and a linked clone shares the template's disk, which is not encrypted").Advise("set cloneMode to Full")
		}
	}
	if location.Datastore, err = chooseDatastore(ctx, client, policies, id, location); err != nil {
		return err
	} else if location.Datastore == nil {
		return cloud.InvalidSpec.At(policyField, "%s does not meet %q", cmp.Or(spec.Datastore, "the storage of the resource pool's hosts"), spec.StoragePolicyName).
			Advise("choose another policy or datastore")
	}
	location.Profile = []types.BaseVirtualMachineProfileSpec{&types.VirtualMachineDefinedProfileSpec{ProfileId: id}}
	for _, disk := range disks {
		location.Disk = append(location.Disk, types.VirtualMachineRelocateSpecDiskLocator{
			DiskId: disk.GetVirtualDevice().Key, Datastore: *location.Datastore, DiskMoveType: location.DiskMoveType, Profile: location.Profile,
		})
	}
	return nil
}

func isPlain(disk types.BaseVirtualDevice) bool {
	backing, ok := disk.GetVirtualDevice().Backing.(*types.VirtualDiskFlatVer2BackingInfo)
	return ok && backing.KeyId == nil
}

// chooseDatastore takes, of the location's datastore or else those of its pool, the emptiest that meets a policy. It may be nil.
func chooseDatastore(ctx context.Context, client *vim25.Client, policies *pbm.Client, policy string, location *types.VirtualMachineRelocateSpec) (*types.ManagedObjectReference, error) {
	var references []types.ManagedObjectReference
	if location.Datastore != nil {
		references = append(references, *location.Datastore)
	} else {
		owner, err := ownerOf(ctx, client, *location.Pool)
		var compute mo.ComputeResource
		if err == nil {
			err = property.DefaultCollector(client).RetrieveOne(ctx, owner, []string{"datastore"}, &compute)
		}
		if references = compute.Datastore; err != nil || len(references) == 0 {
			return nil, err
		}
	}
	var datastores []mo.Datastore
	if err := property.DefaultCollector(client).Retrieve(ctx, references, []string{"summary"}, &datastores); err != nil {
		return nil, err
	}
	var hubs []pbmtypes.PbmPlacementHub
	for _, reference := range references {
		hubs = append(hubs, pbmtypes.PbmPlacementHub{HubType: reference.Type, HubId: reference.Value})
	}
	result, err := policies.CheckRequirements(ctx, hubs, nil, []pbmtypes.BasePbmPlacementRequirement{
		&pbmtypes.PbmPlacementCapabilityProfileRequirement{ProfileId: pbmtypes.PbmProfileId{UniqueId: policy}},
	})
	datastores = slices.DeleteFunc(datastores, func(d mo.Datastore) bool {
		isInService := d.Summary.Accessible && cmp.Or(d.Summary.MaintenanceMode, "normal") == "normal"
		return !isInService || !slices.ContainsFunc(result.CompatibleDatastores(), func(hub pbmtypes.PbmPlacementHub) bool { return hub.HubId == d.Self.Value })
	})
	if err != nil || len(datastores) == 0 {
		return nil, err
	}
	return new(slices.MaxFunc(datastores, func(a, b mo.Datastore) int { return cmp.Compare(a.Summary.FreeSpace, b.Summary.FreeSpace) }).Self), nil
}

// ownerOf returns the compute cluster, or the lone host's compute resource, that a resource pool is in.
func ownerOf(ctx context.Context, client *vim25.Client, pool types.ManagedObjectReference) (types.ManagedObjectReference, error) {
	var found mo.ResourcePool
	err := property.DefaultCollector(client).RetrieveOne(ctx, pool, []string{"owner"}, &found)
	return found.Owner, err
}
