package drivers

import (
	"net/url"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/vmware/govmomi/vapi/cluster"
	"github.com/vmware/govmomi/vapi/rest"
	vim "github.com/vmware/govmomi/vim25/types"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/vsphere"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/vcenter"
)

func TestVSphereCloneGetsItsPolicyNestingAndMTU(t *testing.T) {
	t.Parallel()
	g, v, machine := vsphereStart(t)
	spec := machine.Spec.VSphere
	spec.StoragePolicyName, spec.NestedHV, spec.Networks = vcenter.Policy, new(true), []infrav1.VSphereNetwork{{Name: "VM Network", MTU: 1400}}
	g.Expect(vsphereResolve(t.Context(), machine)).NotTo(BeNil())
	vm, _ := vsphereRun(t, v, machine, cloud.Boot{})
	location := vm.Clone.Spec.Location
	g.Expect(location.Profile).To(ConsistOf(HaveField("ProfileId", Not(BeEmpty()))))
	g.Expect(location.Disk).To(ConsistOf(And(HaveField("Profile", location.Profile), HaveField("Datastore", *location.Datastore))))
	g.Expect(vm.Clone.Spec.Config.NestedHVEnabled).To(HaveValue(BeTrue()))
	g.Expect(vm.GuestInfo("metadata")).To(And(ContainSubstring(`"mtu":1400`), ContainSubstring(`"set-name":"eth0"`)))

	for pattern, change := range map[string]func(*infrav1.VSphereMachine){
		"no storage policy": func(vm *infrav1.VSphereMachine) { vm.StoragePolicyName = "absent" },
		"does not meet":     func(vm *infrav1.VSphereMachine) { vm.StoragePolicyName = vcenter.UnmetPolicy },
		"it encrypts": func(vm *infrav1.VSphereMachine) {
			vm.StoragePolicyName, vm.CloneMode = vcenter.EncryptingPolicy, infrav1.LinkedClone
		},
		"no VM group":      func(vm *infrav1.VSphereMachine) { vm.VMGroupName = "absent" },
		"nestedHV: the VM": func(vm *infrav1.VSphereMachine) { vm.NestedHV = new(false) },
	} {
		refused := vsphereMachine(v, "refused")
		refused.Needs.HyperV = true
		change(refused.Spec.VSphere)
		g.Expect(vsphereResolve(t.Context(), refused)).Error().To(vsphereError(cloud.InvalidSpec, pattern))
	}
}

func TestVSphereSpreadsAGroupAndLeavesNoModule(t *testing.T) {
	t.Parallel()
	g, v, _ := vsphereStart(t)
	ctx, session := t.Context(), rest.NewClient(v.Client.Client)
	g.Expect(session.Login(ctx, url.UserPassword(vcenter.Username, vcenter.Password))).To(Succeed())
	compute, modules := vsphereMust(v.Finder.DefaultClusterComputeResource(ctx)), cluster.NewManager(session)
	g.Expect(vcenter.Wait(ctx)(compute.Reconfigure(ctx, &vim.ClusterConfigSpecEx{GroupSpec: []vim.ClusterGroupSpec{{
		ArrayUpdateSpec: vim.ArrayUpdateSpec{Operation: vim.ArrayUpdateOperationAdd}, Info: &vim.ClusterVmGroup{ClusterGroupInfo: vim.ClusterGroupInfo{Name: "licensed"}},
	}}}, true))).To(Succeed())

	var machines []*cloud.Machine
	var vms []vim.ManagedObjectReference
	for _, name := range []string{"a1", "a2", "b1"} {
		machine := vsphereMachine(v, name)
		machine.Spec.VSphere.VMGroupName, machine.Spec.VSphere.AntiAffinityGroup = "licensed", name[:1]
		g.Expect(vsphereResolve(ctx, machine)).NotTo(BeNil())
		vm, _ := vsphereRun(t, v, machine, cloud.Boot{})
		machines, vms = append(machines, machine), append(vms, vm.Reference)
	}
	g.Expect(vsphereMust(compute.Configuration(ctx)).Group).To(ConsistOf(HaveField("Vm", ConsistOf(vms))))
	var members [][]vim.ManagedObjectReference
	for _, module := range vsphereMust(modules.ListModules(ctx)) {
		members = append(members, vsphereMust(modules.ListModuleMembers(ctx, module.Module)))
	}
	g.Expect(members).To(ConsistOf(ConsistOf(vms[:2]), ConsistOf(vms[2])))
	for _, machine := range machines {
		g.Eventually((&vsphere.Driver{}).Delete).WithArguments(ctx, machine).Should(BeTrue())
	}
	g.Expect(modules.ListModules(ctx)).To(BeEmpty())
}

func TestVSphereWithoutModulesRefusesAGroupAndStillDeletes(t *testing.T) {
	t.Parallel()
	g, v, machine := vsphereStart(t)
	machine.Spec.VSphere.AntiAffinityGroup = "a"
	g.Expect(vsphereResolve(t.Context(), machine)).NotTo(BeNil())
	vsphereRun(t, v, machine, cloud.Boot{})
	v.Inject(vcenter.Version67)
	g.Expect(vsphereResolve(t.Context(), machine)).Error().To(vsphereError(cloud.InvalidSpec, "needs vCenter 7, and this one is 6.7.0"))
	g.Eventually((&vsphere.Driver{}).Delete).WithArguments(t.Context(), machine).Should(BeTrue())
}
