package vsphere

import (
	"cmp"
	"context"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// deviceChanges grow the template's first disk, and replace its adapters if the spec has networks.
func deviceChanges(ctx context.Context, finder *find.Finder, template *mo.VirtualMachine, spec *infrav1.VSphereMachine) (changes []types.BaseVirtualDeviceConfigSpec, err error) {
	devices := object.VirtualDeviceList(template.Config.Hardware.Device)
	change := func(operation types.VirtualDeviceConfigSpecOperation, device types.BaseVirtualDevice) {
		changes = append(changes, &types.VirtualDeviceConfigSpec{Operation: operation, Device: device})
	}
	if size := int64(spec.DiskGiB) << 30; size > 0 {
		disks := devices.SelectByType((*types.VirtualDisk)(nil))
		if len(disks) == 0 || disks[0].(*types.VirtualDisk).CapacityInKB<<10 > size {
			return nil, cloud.InvalidSpec.At("spec.vsphere.diskGiB", "the template has no disk of %d GiB or less to grow", spec.DiskGiB).Advise("raise it, or leave it out")
		}
		disk := disks[0].(*types.VirtualDisk)
		disk.CapacityInBytes, disk.CapacityInKB = size, size>>10
		change(types.VirtualDeviceConfigSpecOperationEdit, disk)
	}
	if len(spec.Networks) == 0 {
		return changes, nil
	}

	for _, adapter := range devices.SelectByType((*types.VirtualEthernetCard)(nil)) {
		change(types.VirtualDeviceConfigSpecOperationRemove, adapter)
	}
	key := int32(-100)
	for _, wanted := range spec.Networks {
		network, err := finder.Network(ctx, wanted.Name)
		if err != nil {
			return nil, explain(err, cloud.InvalidSpec, "networks")
		}
		backing, err := network.EthernetCardBackingInfo(ctx)
		if err != nil {
			return nil, err
		}
		adapter, err := devices.CreateEthernetCard("vmxnet3", backing)
		if err != nil {
			return nil, err
		}
		adapter.GetVirtualDevice().Key, key = key, key-1
		adapter.GetVirtualDevice().Connectable = &types.VirtualDeviceConnectInfo{StartConnected: true, AllowGuestControl: true}
		change(types.VirtualDeviceConfigSpecOperationAdd, adapter)
	}
	return changes, nil
}

func capacity(template *mo.VirtualMachine, spec *infrav1.VSphereMachine) *cloud.Capacity {
	hardware := template.Config.Hardware
	size := &cloud.Capacity{CPUs: int64(cmp.Or(spec.CPUs, hardware.NumCPU)), MemoryMiB: cmp.Or(spec.MemoryMiB, int64(hardware.MemoryMB)), DiskGiB: int64(spec.DiskGiB)}
	if disks := disksOf(template.Config); size.DiskGiB == 0 && len(disks) > 0 {
		size.DiskGiB = disks[0].(*types.VirtualDisk).CapacityInKB >> 20
	}
	for _, device := range hardware.Device {
		// Only NVIDIA's vGPUs have this backing. Any other PCI device may be no GPU at all.
		if _, isVGPU := device.GetVirtualDevice().Backing.(*types.VirtualPCIPassthroughVmiopBackingInfo); isVGPU {
			size.GPUs, size.GPUMaker = size.GPUs+1, "nvidia"
		}
	}
	return size
}

// check refuses what vCenter would, of the fields that a clone takes only at its launch or after it.
func (p *placement) check(ctx context.Context, client *vim25.Client, machine *cloud.Machine) error {
	spec := machine.Spec.VSphere
	if machine.Needs.HyperV && spec.NestedHV != nil && !*spec.NestedHV {
		return cloud.InvalidSpec.At("spec.vsphere.nestedHV", "the VM %s", cloud.NoNesting).Advise("remove the field")
	}
	if err := p.applyPolicy(ctx, client, spec); err != nil {
		return err
	}
	return checkSpreading(ctx, client, spec, *p.clone.Location.Pool)
}
