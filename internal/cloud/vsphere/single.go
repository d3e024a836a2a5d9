package vsphere

import (
	"context"
	"strings"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/property"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// Place implements cloud.SingleDriver. It takes the network of a worker that has just one. Resolve does the rest.
func (d *Driver) Place(ctx context.Context, machine *cloud.Machine, sources cloud.Sources, access *cloud.Access) (zone string, err error) {
	spec := machine.Spec.VSphere
	if len(spec.Networks) > 0 {
		return "", nil
	}
	workers, err := sources.Workers(ctx)
	if err != nil {
		return "", err
	}
	network, err := withSession(ctx, d, machine, func(ctx context.Context, client *vim25.Client) (string, error) {
		return networkOf(ctx, client, workers)
	})
	if network != "" {
		spec.Networks = []infrav1.VSphereNetwork{{Name: network}}
	} else if err == nil {
		access.Warnings = append(access.Warnings, "no worker with just one network was found, so the VM has its template's; choose another with --network")
	}
	return "", err
}

func networkOf(ctx context.Context, client *vim25.Client, workers []string) (string, error) {
	for _, worker := range workers {
		uuid, onVSphere := strings.CutPrefix(worker, "vsphere://")
		if !onVSphere {
			continue
		}
		var vm mo.VirtualMachine
		found, err := object.NewSearchIndex(client).FindByUuid(ctx, nil, uuid, true, nil)
		if found != nil {
			err = ignoreNotFound(property.DefaultCollector(client).RetrieveOne(ctx, found.Reference(), []string{"network"}, &vm))
		}
		if err != nil {
			return "", err
		} else if len(vm.Network) == 1 {
			return find.InventoryPath(ctx, client, vm.Network[0])
		}
	}
	return "", nil
}

// Prepare implements cloud.SingleDriver. A clone needs nothing beside it.
func (*Driver) Prepare(context.Context, *cloud.Machine, *cloud.Access) (bool, error) {
	return true, nil
}

// Admit implements cloud.SingleDriver. vCenter has no access rules, so the guest's own hold alone, and knows no password.
func (*Driver) Admit(context.Context, *cloud.Machine, *cloud.Access) (bool, error) { return true, nil }

// Locate implements cloud.SingleDriver. The server is all the place that there is.
func (*Driver) Locate(context.Context, *cloud.Machine, cloud.Sources) error { return nil }

// FindListed implements cloud.SingleDriver.
func (d *Driver) FindListed(ctx context.Context, scope *cloud.Machine, instance string) (*cloud.Home, error) {
	return withSession(ctx, d, scope, func(ctx context.Context, client *vim25.Client) (*cloud.Home, error) {
		vm, err := findMissing(ctx, client, scope.Home, instance)
		if vm == nil {
			return nil, err
		}
		return new(homeOf(client, vm)), nil
	})
}

// DeleteListed implements cloud.SingleDriver. wni made nothing on vSphere, so a VM that is still there has lost our
// name, and may have been put to another use.
func (d *Driver) DeleteListed(ctx context.Context, scope *cloud.Machine, instance string) (gone bool, err error) {
	return withSession(ctx, d, scope, func(ctx context.Context, client *vim25.Client) (bool, error) {
		vm, err := findMissing(ctx, client, scope.Home, instance)
		if vm != nil {
			err = cloud.InvalidSpec.Errorf("the VM with this UUID has been renamed or made a template; delete it in vCenter, or take it out of the state file")
		}
		return err == nil, err
	})
}

// Release implements cloud.SingleDriver. There are no rules to remove.
func (*Driver) Release(context.Context, *cloud.Machine, []string, func(*cloud.Machine) bool) (inUse, pending []string, err error) {
	return nil, nil, nil
}
