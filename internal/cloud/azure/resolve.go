package azure

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"github.com/capw-project/cluster-api-provider-windows/internal/base/memo"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// factLife is how long the Machines of a pool share a look-up.
const factLife = 30 * time.Second

// Resolve implements cloud.Driver.
func (d *Driver) Resolve(ctx context.Context, machine *cloud.Machine, sources cloud.Sources) (capacity *cloud.Capacity, err error) {
	defer func() { err = Explain(err) }()
	spec := machine.Spec.Azure
	lacksPlacement := func() bool {
		return spec.SubscriptionID == "" || spec.ResourceGroup == "" || spec.Location == "" || spec.SubnetID+spec.NetworkInterfaceID == ""
	}
	if lacksPlacement() {
		if err := d.Inherit(ctx, machine, sources); err != nil {
			return nil, err
		}
	}
	if lacksPlacement() {
		return nil, cloud.InvalidSpec.Errorf("spec.azure.subscriptionID, resourceGroup, location and subnetID: there is no AzureCluster or worker VM to take them from; set them")
	}
	a, err := d.account(machine)
	if err != nil {
		return nil, err
	}
	if capacity, err = a.checkSize(ctx, machine); err != nil {
		return capacity, err
	}
	if err := a.resolveImage(ctx, spec, sources); err != nil {
		return capacity, err
	}
	capacity.DiskGiB = systemGiB(spec)
	if err := a.checkFit(ctx, machine); err != nil {
		return capacity, err
	}
	if err := a.checkReferences(ctx, machine); err != nil || spec.NetworkInterfaceID != "" {
		return capacity, err
	}
	spec.IPForwarding = machine.Needs.Forwarding(spec.IPForwarding, false)
	return capacity, d.findWayOut(ctx, a, machine, sources)
}

// Inherit takes placement from a worker.
func (d *Driver) Inherit(ctx context.Context, machine *cloud.Machine, sources cloud.Sources) error {
	group, nic, err := d.findWorker(ctx, machine, sources)
	if nic == nil {
		return err
	}
	spec := machine.Spec.Azure
	spec.ResourceGroup, spec.Location = cmp.Or(spec.ResourceGroup, group), cmp.Or(spec.Location, Value(nic.Location))
	if ip := PrimaryIP(nic); spec.SubnetID+spec.NetworkInterfaceID == "" {
		spec.SubnetID = Value(Value(ip.Subnet).ID)
		spec.IPForwarding = machine.Needs.Forwarding(spec.IPForwarding, Value(Value(nic.Properties).EnableIPForwarding))
		if pools := ip.LoadBalancerBackendAddressPools; len(pools) > 0 && !spec.HasPublicIP() {
			spec.OutboundPoolID = cmp.Or(spec.OutboundPoolID, outboundPool(pools))
		}
	}
	return nil
}

// findWorker returns the resource group and NIC of the first worker that is a VM of its own, not one of a scale set, or
// nil. It takes the subscription from there.
func (d *Driver) findWorker(ctx context.Context, machine *cloud.Machine, sources cloud.Sources) (group string, _ *armnetwork.Interface, _ error) {
	workers, err := sources.Workers(ctx)
	for _, worker := range workers {
		id, parseErr := arm.ParseResourceID(strings.TrimPrefix(worker, "azure://"))
		if parseErr != nil || !strings.EqualFold(id.ResourceType.String(), "Microsoft.Compute/virtualMachines") {
			continue
		}
		machine.Spec.Azure.SubscriptionID = cmp.Or(machine.Spec.Azure.SubscriptionID, id.SubscriptionID)
		a, err := d.account(machine)
		if err != nil {
			return "", nil, err
		}
		nic, err := memo.Of(&a.known, worker, factLife, func() (*armnetwork.Interface, error) {
			vm, err := a.Compute.NewVirtualMachinesClient().Get(ctx, id.ResourceGroupName, id.Name, nil)
			if err != nil {
				return nil, err
			}
			return a.nicOf(ctx, &vm.VirtualMachine)
		})
		if IsNotFound(err) {
			// A Node outlives its VM for a while.
			continue
		} else if err != nil {
			return "", nil, err
		}
		return id.ResourceGroupName, nic, nil
	}
	return "", nil, err
}

// outboundPool goes by the name that CAPZ and AKS give it. A worker is also in the pools of its cluster's Services.
func outboundPool(pools []*armnetwork.BackendAddressPool) string {
	named := slices.IndexFunc(pools, func(pool *armnetwork.BackendAddressPool) bool {
		return strings.Contains(strings.ToLower(path.Base(Value(pool.ID))), "outbound")
	})
	return Value(pools[max(named, 0)].ID)
}
