// Package vsphere makes VMs by cloning a vCenter template. Bootstrap data travels in guestinfo, for cloudbase-init.
package vsphere

import (
	"context"
	"errors"
	"sync"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// Driver implements cloud.Driver. Its zero value is ready for use.
type Driver struct {
	// logins maps an account to its *login.
	logins sync.Map
	// tasks maps a Machine's ID to the task last started for it. After a restart, vCenter's own state stands in.
	tasks sync.Map
	// groupLocks maps a server to its *sync.Mutex.
	groupLocks sync.Map
}

// Provision clones the template, completes the clone, and powers it on.
func (d *Driver) Provision(ctx context.Context, machine *cloud.Machine, boot cloud.Boot) (*cloud.VM, error) {
	return WithSession(ctx, d, machine, func(ctx context.Context, client *vim25.Client) (*cloud.VM, error) {
		pending := &cloud.VM{State: cloud.Pending}
		if busy, err := d.awaitTask(ctx, client, machine); busy || err != nil {
			return pending, err
		}
		vm, err := findVM(ctx, client, machine)
		switch {
		case err != nil:
			return nil, err
		case vm == nil:
			return pending, d.clone(ctx, client, machine, boot.UserData)
		case vm.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn:
			return describe(client, vm), nil
		case vm.Config == nil:
			return pending, nil
		}
		settings, err := missingSettings(machine, vm, boot.Addresses)
		if err == nil && len(settings) > 0 {
			return pending, d.start(ctx, client, machine, vm, setGuestInfo(settings))
		}
		if err = errors.Join(err, attachTags(ctx, client, machine, vm)); err != nil {
			return nil, err
		}
		if done, err := d.spread(ctx, client, machine, vm); !done || err != nil {
			return pending, err
		}
		return pending, d.start(ctx, client, machine, vm, (object.VirtualMachine).PowerOn)
	})
}

// Get implements cloud.Driver.
func (d *Driver) Get(ctx context.Context, machine *cloud.Machine) (*cloud.VM, error) {
	return WithSession(ctx, d, machine, func(ctx context.Context, client *vim25.Client) (*cloud.VM, error) {
		l := d.login(machine)
		if _, isAtRest := l.atRest.Load(machine.ID); isAtRest {
			if listed, err := l.listAtRest(ctx, client, machine); err != nil || listed[machine.ID] != nil {
				return listed[machine.ID], err
			}
		}
		vm, err := findVM(ctx, client, machine)
		switch {
		case err != nil:
			return nil, err
		case vm == nil:
			return &cloud.VM{State: cloud.Gone}, nil
		case !machine.HasJoined || vm.Config == nil:
		// Anyone who can read the VM can read this.
		case guestInfo(vm, userDataKey) != "":
			if busy, err := d.awaitTask(ctx, client, machine); busy || err != nil {
				return describe(client, vm), err
			}
			err = d.start(ctx, client, machine, vm, setGuestInfo(map[string]string{userDataKey: ""}))
		case machine.HasAddresses:
			l.atRest.Store(machine.ID, restingVM{vm.Reference(), staticIPs(vm)})
		}
		return describe(client, vm), err
	})
}

// Delete powers the VM off, detaches the disks that the clone did not make, and destroys it with the rest.
func (d *Driver) Delete(ctx context.Context, machine *cloud.Machine) (bool, error) {
	return WithSession(ctx, d, machine, func(ctx context.Context, client *vim25.Client) (bool, error) {
		if busy, err := d.awaitTask(ctx, client, machine); busy || err != nil {
			return false, err
		}
		// This comes first: a VM shows before its clone ends, and one that ends between the two looks is found by the second.
		if machine.Spec.ProviderID == "" {
			if cloning, err := isCloning(ctx, client, machine); cloning || err != nil {
				return false, err
			}
		}
		gone, err := d.removeVM(ctx, client, machine)
		// A request that timed out may not have become a task yet.
		return gone && !machine.MayStillAppear(), err
	})
}

func (d *Driver) removeVM(ctx context.Context, client *vim25.Client, machine *cloud.Machine) (gone bool, err error) {
	d.login(machine).atRest.Delete(machine.ID)
	vm, err := findVM(ctx, client, machine)
	switch {
	case vm == nil:
		return err == nil, err
	case vm.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn:
		return false, d.start(ctx, client, machine, vm, (object.VirtualMachine).PowerOff)
	case vm.Config == nil:
		return false, errors.New("the VM is inaccessible, so it is not known which disks would go with it; check its host and datastore")
	}
	foreign, err := foreignDisks(ctx, client, machine, vm)
	switch {
	case err != nil:
		return false, err
	case len(foreign) > 0:
		return false, d.start(ctx, client, machine, vm, detach(foreign))
	}
	if err := d.leaveModule(ctx, client, machine, vm); err != nil {
		return false, err
	}
	return false, d.start(ctx, client, machine, vm, (object.VirtualMachine).Destroy)
}

// start begins an operation on a VM, unless one is under way.
func (d *Driver) start(ctx context.Context, client *vim25.Client, machine *cloud.Machine, vm *mo.VirtualMachine,
	operation func(object.VirtualMachine, context.Context) (*object.Task, error),
) error {
	if running, err := unfinished(ctx, client, vm.RecentTask); len(running) > 0 || err != nil {
		return err
	}
	task, err := operation(*object.NewVirtualMachine(client, vm.Reference()), ctx)
	if err == nil {
		d.tasks.Store(machine.ID, task.Reference())
	}
	return err
}
