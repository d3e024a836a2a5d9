package vsphere

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/property"
	"github.com/vmware/govmomi/vapi/cluster"
	"github.com/vmware/govmomi/vapi/rest"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
	"k8s.io/apimachinery/pkg/util/version"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// apartKey is the advanced setting that the VMs of one anti-affinity group share. A cluster module, which is what keeps
// them apart, has no name, so it is known by its members.
const apartKey = "capw.antiAffinityGroup"

func apartValue(machine *cloud.Machine) string {
	if group := machine.Spec.VSphere.AntiAffinityGroup; group != "" {
		return machine.Namespace + "/" + machine.Cluster + "/" + group
	}
	return ""
}

func checkSpreading(ctx context.Context, client *vim25.Client, spec *infrav1.VSphereMachine, pool types.ManagedObjectReference) error {
	if spec.VMGroupName+spec.AntiAffinityGroup == "" {
		return nil
	}
	release := client.ServiceContent.About.Version
	if parsed, err := version.ParseGeneric(release); err == nil && parsed.Major() < 7 && spec.AntiAffinityGroup != "" {
		return cloud.InvalidSpec.At("spec.vsphere.antiAffinityGroup", "it needs vCenter 7, and this one is %s", release).Advise("remove it")
	}
	owner, err := ownerOf(ctx, client, pool)
	if err == nil && owner.Type != "ClusterComputeResource" {
		return cloud.InvalidSpec.At("spec.vsphere.resourcePool", "it is on a lone host, and vmGroupName and antiAffinityGroup are for a compute cluster").Advise("remove them, or choose another")
	} else if err == nil && spec.VMGroupName != "" {
		_, err = findVMGroup(ctx, object.NewClusterComputeResource(client, owner), spec.VMGroupName)
	}
	return err
}

func findVMGroup(ctx context.Context, compute *object.ClusterComputeResource, name string) (*types.ClusterVmGroup, error) {
	configuration, err := compute.Configuration(ctx)
	if err != nil {
		return nil, err
	}
	for _, found := range configuration.Group {
		if group, ok := found.(*types.ClusterVmGroup); ok && group.Name == name {
			return group, nil
		}
	}
	return nil, cloud.InvalidSpec.At("spec.vsphere.vmGroupName", "the compute cluster has no VM group %q", name).Advise("make it, or correct the name")
}

// spread takes the next step towards a VM that DRS will place as its spec says. That must come before the power-on.
func (d *Driver) spread(ctx context.Context, client *vim25.Client, machine *cloud.Machine, vm *mo.VirtualMachine) (done bool, _ error) {
	spec := machine.Spec.VSphere
	if spec.VMGroupName+spec.AntiAffinityGroup == "" {
		return true, nil
	}
	pool, err := object.NewVirtualMachine(client, vm.Self).ResourcePool(ctx)
	if err != nil {
		return false, err
	}
	owner, err := ownerOf(ctx, client, pool.Reference())
	if err != nil {
		return false, err
	}
	defer d.lockGroups(machine)()
	if spec.VMGroupName != "" {
		if done, err := d.joinVMGroup(ctx, object.NewClusterComputeResource(client, owner), machine, vm.Self); !done || err != nil {
			return false, err
		}
	}
	if spec.AntiAffinityGroup == "" {
		return true, nil
	}
	return true, withREST(ctx, client, machine, func(session *rest.Client) error {
		return joinModule(ctx, client, cluster.NewManager(session), owner, vm.Self, apartValue(machine))
	})
}

// lockGroups has one Machine at a time read and change the groups and modules of a vCenter.
func (d *Driver) lockGroups(machine *cloud.Machine) (unlock func()) {
	stored, _ := d.groupLocks.LoadOrStore(machine.Spec.VSphere.Server, &sync.Mutex{})
	lock := stored.(*sync.Mutex)
	lock.Lock()
	return lock.Unlock
}

// joinVMGroup waits for other changes of the cluster, since each writes a group's whole list.
func (d *Driver) joinVMGroup(ctx context.Context, compute *object.ClusterComputeResource, machine *cloud.Machine, vm types.ManagedObjectReference) (done bool, _ error) {
	var tasks mo.ClusterComputeResource
	if err := compute.Properties(ctx, compute.Reference(), []string{"recentTask"}, &tasks); err != nil {
		return false, err
	}
	running, err := unfinished(ctx, compute.Client(), tasks.RecentTask)
	if err != nil || slices.ContainsFunc(running, func(info *types.TaskInfo) bool { return strings.Contains(info.DescriptionId, "reconfigure") }) {
		return false, err
	}
	group, err := findVMGroup(ctx, compute, machine.Spec.VSphere.VMGroupName)
	if err != nil || slices.Contains(group.Vm, vm) {
		return err == nil, err
	}
	group.Vm = append(group.Vm, vm)
	task, err := compute.Reconfigure(ctx, &types.ClusterConfigSpecEx{GroupSpec: []types.ClusterGroupSpec{
		{ArrayUpdateSpec: types.ArrayUpdateSpec{Operation: types.ArrayUpdateOperationEdit}, Info: group},
	}}, true)
	if err == nil {
		d.tasks.Store(machine.ID, task.Reference())
	}
	return false, err
}

// findModule returns the first module with members for which a test holds, or no ID. An empty compute is any cluster.
func findModule(ctx context.Context, modules *cluster.Manager, compute string, holds func([]types.ManagedObjectReference) (bool, error)) (string, []types.ManagedObjectReference, error) {
	all, err := modules.ListModules(ctx)
	for _, module := range all {
		if compute != "" && module.Cluster != compute {
			continue
		}
		members, err := modules.ListModuleMembers(ctx, module.Module)
		// Its owner may just have deleted it.
		if (err != nil && hasStatus(err, http.StatusNotFound)) || (err == nil && len(members) == 0) {
			continue
		} else if err != nil {
			return "", nil, err
		}
		if isIt, err := holds(members); isIt || err != nil {
			return module.Module, members, err
		}
	}
	return "", nil, err
}

func joinModule(ctx context.Context, client *vim25.Client, modules *cluster.Manager, compute, vm types.ManagedObjectReference, group string) error {
	id, members, err := findModule(ctx, modules, compute.Value, func(members []types.ManagedObjectReference) (bool, error) {
		var member mo.VirtualMachine
		err := property.DefaultCollector(client).RetrieveOne(ctx, members[0], []string{"config.extraConfig"}, &member)
		// A VM that the user may not see is someone else's.
		if fault.Is(err, &types.NoPermission{}) {
			return false, nil
		}
		return member.Config != nil && guestInfo(&member, apartKey) == group, ignoreNotFound(err)
	})
	if err != nil || slices.Contains(members, vm) {
		return err
	}
	if id == "" {
		id, err = modules.CreateModule(ctx, compute)
		if cloud.LogWrite(ctx, "vsphere", "CreateModule", compute.String(), classify(err)); err != nil {
			return err
		}
	}
	isAdded, err := modules.AddModuleMembers(ctx, id, vm)
	if err == nil && !isAdded {
		err = fmt.Errorf("vCenter has not added the VM to the cluster module %s", id)
	}
	if cloud.LogWrite(ctx, "vsphere", "AddModuleMembers", vm.String(), classify(err)); err != nil && len(members) == 0 {
		// No later pass could tell that an empty module is ours.
		return errors.Join(err, modules.DeleteModule(ctx, id))
	}
	return err
}

// leaveModule deletes the module with its last VM. A lack of the right to do so holds up no deletion.
func (d *Driver) leaveModule(ctx context.Context, client *vim25.Client, machine *cloud.Machine, vm *mo.VirtualMachine) error {
	if guestInfo(vm, apartKey) == "" {
		return nil
	}
	defer d.lockGroups(machine)()
	err := withREST(ctx, client, machine, func(session *rest.Client) error {
		modules := cluster.NewManager(session)
		id, members, err := findModule(ctx, modules, "", func(members []types.ManagedObjectReference) (bool, error) {
			return slices.Contains(members, vm.Self), nil
		})
		if err != nil || id == "" {
			return err
		}
		operation := "DeleteModule"
		if len(members) == 1 {
			err = modules.DeleteModule(ctx, id)
		} else {
			operation = "RemoveModuleMembers"
			_, err = modules.RemoveModuleMembers(ctx, id, vm.Self)
		}
		cloud.LogWrite(ctx, "vsphere", operation, id, classify(err))
		return err
	})
	// The module has just gone, or this vCenter has none at all.
	if err != nil && hasStatus(err, http.StatusNotFound) {
		return nil
	}
	if cloud.KindOf(classify(err)) == cloud.CredentialsRejected {
		logr.FromContextOrDiscard(ctx).Error(err, "The VM's cluster module may be left behind")
		return nil
	}
	return err
}
