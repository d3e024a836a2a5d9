package vsphere

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// disksKey is the advanced setting with the slots of the disks that the clone made. A disk's UUID would not do, since
// the clones of a template can share it.
const disksKey = "capw.disks"

func disksOf(vm *mo.VirtualMachine) object.VirtualDeviceList {
	return object.VirtualDeviceList(vm.Config.Hardware.Device).SelectByType((*types.VirtualDisk)(nil))
}

// diskSlots names each disk's controller and unit, in the order of disksOf.
func diskSlots(vm *mo.VirtualMachine) (slots []string) {
	for _, disk := range disksOf(vm) {
		slots = append(slots, object.VirtualDeviceList(nil).Name(disk))
	}
	return slots
}

// fileOf is empty for a disk that is no file.
func fileOf(disk types.BaseVirtualDevice) string {
	if backing, ok := disk.GetVirtualDevice().Backing.(types.BaseVirtualDeviceFileBackingInfo); ok {
		return backing.GetVirtualDeviceFileBackingInfo().FileName
	}
	return ""
}

// foreignDisks returns those that the clone did not make. One that it made is in a slot of the template's, and its file
// is named after the VM's own.
func foreignDisks(ctx context.Context, client *vim25.Client, machine *cloud.Machine, vm *mo.VirtualMachine) (foreign object.VirtualDeviceList, err error) {
	cloned, err := clonedSlots(ctx, client, machine, vm)
	if err != nil {
		return nil, err
	}
	slots, stem := diskSlots(vm), strings.TrimSuffix(path.Base(vm.Config.Files.VmPathName), ".vmx")
	for i, disk := range disksOf(vm) {
		if !slices.Contains(cloned, slots[i]) || !strings.HasPrefix(path.Base(fileOf(disk)), stem) {
			foreign = append(foreign, disk)
		}
	}
	// A snapshot would still refer to the disk, and take it along.
	if len(foreign) > 0 && len(vm.RootSnapshot) > 0 {
		return nil, fmt.Errorf("the VM has snapshots, which may hold a disk that CAPW did not make, %s; delete the snapshots", fileOf(foreign[0]))
	}
	return foreign, nil
}

// clonedSlots goes by the template for a VM that was made without the setting, and failing that takes only the first.
func clonedSlots(ctx context.Context, client *vim25.Client, machine *cloud.Machine, vm *mo.VirtualMachine) ([]string, error) {
	if recorded := guestInfo(vm, disksKey); recorded != "" {
		return strings.Fields(recorded), nil
	}
	slots := diskSlots(vm)
	first := slots[:min(len(slots), 1)]
	if len(slots) <= 1 || machine.Spec.VSphere.Template == "" {
		return first, nil
	}
	var source *mo.VirtualMachine
	_, template, err := findTemplate(ctx, client, machine.Spec.VSphere)
	if err == nil {
		source, err = inspectTemplate(ctx, template)
	}
	if _, isMissing := errors.AsType[*cloud.Error](err); isMissing && cloud.Turn(err) == 0 {
		return first, nil
	} else if err != nil {
		return nil, err
	}
	return diskSlots(source), nil
}

// detach returns an operation that leaves the disks' files where they are.
func detach(disks object.VirtualDeviceList) func(object.VirtualMachine, context.Context) (*object.Task, error) {
	return func(vm object.VirtualMachine, ctx context.Context) (*object.Task, error) {
		var spec types.VirtualMachineConfigSpec
		for _, disk := range disks {
			logr.FromContextOrDiscard(ctx).Info("Detaching a disk that CAPW did not make", "file", fileOf(disk))
			spec.DeviceChange = append(spec.DeviceChange, &types.VirtualDeviceConfigSpec{Operation: types.VirtualDeviceConfigSpecOperationRemove, Device: disk})
		}
		return vm.Reconfigure(ctx, spec)
	}
}
