package drivers

import (
	"path"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	. "github.com/onsi/gomega"
	"github.com/vmware/govmomi/object"
	vim "github.com/vmware/govmomi/vim25/types"

	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/vsphere"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/vcenter"
)

// vsphereAddDisk makes a disk in the VM's next free slot. With no file, it is named after the VM, in its folder.
func vsphereAddDisk(t *testing.T, v *vcenter.VCenter, vm *object.VirtualMachine, file string) {
	t.Helper()
	devices, datastore := vsphereMust(vm.Device(t.Context())), vsphereMust(v.Finder.DefaultDatastore(t.Context()))
	if file != "" {
		file = datastore.Path(file)
	}
	disk := devices.CreateDisk(vsphereMust(devices.FindDiskController("")), datastore.Reference(), file)
	disk.CapacityInKB = 1024
	NewWithT(t).Expect(vm.AddDevice(t.Context(), disk)).To(Succeed())
}

// vsphereDisks lists the files of a VM's disks, without their datastore.
func vsphereDisks(t *testing.T, vm *object.VirtualMachine) (files []string) {
	t.Helper()
	for _, disk := range vsphereMust(vm.Device(t.Context())).SelectByType((*vim.VirtualDisk)(nil)) {
		var file object.DatastorePath
		file.FromString(disk.GetVirtualDevice().Backing.(*vim.VirtualDiskFlatVer2BackingInfo).FileName)
		files = append(files, file.Path)
	}
	return files
}

func TestVSphereDestroysOnlyTheDisksThatTheCloneMade(t *testing.T) {
	g, v, _ := vsphereStart(t)
	ctx := t.Context()
	template := vsphereMust(v.Finder.VirtualMachine(ctx, vcenter.OtherTemplate))
	g.Expect(template.MarkAsVirtualMachine(ctx, *vsphereMust(v.Finder.ResourcePool(ctx, v.Spec().VSphere.ResourcePool)), vsphereMust(template.HostSystem(ctx)))).To(Succeed())
	vsphereAddDisk(t, v, template, "")
	exists := func(file string) error {
		_, err := vsphereMust(v.Finder.DefaultDatastore(ctx)).Stat(ctx, file)
		return err
	}

	for name, c := range map[string]struct {
		isReleased, isOrphan, isSwapped bool
		// destroyed is how many of the template's two disks go with the VM.
		destroyed int
	}{
		"pool": {destroyed: 2}, "orphan": {isOrphan: true, destroyed: 2}, "swapped": {isSwapped: true, destroyed: 1},
		"released-pool": {isReleased: true, destroyed: 2}, "released-orphan": {isReleased: true, isOrphan: true, destroyed: 1},
	} {
		machine, driver := vsphereMachine(v, name), &vsphere.Driver{}
		machine.Spec.VSphere.Template = vcenter.OtherTemplate
		made, _ := vsphereRun(t, v, machine, cloud.Boot{})
		vm := object.NewVirtualMachine(v.Client.Client, made.Reference)
		cloned := vsphereDisks(t, vm)
		if c.isReleased {
			g.Expect(vcenter.Wait(ctx)(vm.Reconfigure(ctx, vim.VirtualMachineConfigSpec{ExtraConfig: []vim.BaseOptionValue{&vim.OptionValue{Key: "capw.disks", Value: ""}}}))).To(Succeed())
		}
		if c.isSwapped {
			g.Expect(vm.RemoveDevice(ctx, false, vsphereMust(vm.Device(ctx)).SelectByType((*vim.VirtualDisk)(nil))[1])).To(Succeed())
		}
		volume := name + "-volume.vmdk"
		vsphereAddDisk(t, v, vm, volume)
		vsphereAddDisk(t, v, vm, "")

		step := func() (bool, error) { return driver.Delete(ctx, machine) }
		if c.isOrphan {
			place := &cloud.Machine{Spec: cloud.PlaceOf(&machine.Spec).Spec(), Credentials: machine.Credentials}
			step = func() (bool, error) { return driver.Remove(ctx, place, cloud.Resource{MachineID: machine.ID}) }
		}
		g.Eventually(step).Should(BeTrue(), name)
		g.Expect(exists(volume)).To(Succeed(), name)
		// vcsim removes a VM's whole folder, so a file there shows nothing.
		g.Expect(v.DestroyedWith(made.Reference)).To(HaveLen(c.destroyed), name)
		g.Expect(v.DestroyedWith(made.Reference)).To(HaveEach(WithTransform(path.Base, BeElementOf(path.Base(cloned[0]), path.Base(cloned[1])))), name)
	}
}

func TestVSphereKeepsAVMWhoseSnapshotMayHoldAForeignDisk(t *testing.T) {
	g, v, machine := vsphereStart(t)
	made, _ := vsphereRun(t, v, machine, cloud.Boot{})
	ctx, driver, vm := t.Context(), &vsphere.Driver{}, object.NewVirtualMachine(v.Client.Client, made.Reference)
	vsphereAddDisk(t, v, vm, "volume.vmdk")
	g.Expect(vcenter.Wait(ctx)(vm.CreateSnapshot(ctx, "backup", "", false, false))).To(Succeed())
	g.Eventually(func() error { _, err := driver.Delete(ctx, machine); return err }).Should(MatchError(ContainSubstring("volume.vmdk; delete the snapshots")))
	g.Expect(vcenter.Wait(ctx)(vm.RemoveAllSnapshot(ctx, nil))).To(Succeed())
	g.Eventually(driver.Delete).WithArguments(ctx, machine).Should(BeTrue())
	g.Expect(vsphereMust(v.Finder.DefaultDatastore(ctx)).Stat(ctx, "volume.vmdk")).NotTo(BeNil())
}

func awsAttachedVolume(c *awsCase) {
	machine, ctx := c.machine("attached"), c.t.Context()
	vm, instance := c.launch(machine)
	volume, err := c.sim.Client.CreateVolume(ctx, &ec2.CreateVolumeInput{AvailabilityZone: &vm.FailureDomain, Size: new(int32(1))})
	c.Expect(err).NotTo(HaveOccurred())
	c.Expect(c.sim.Client.AttachVolume(ctx, &ec2.AttachVolumeInput{InstanceId: instance.InstanceId, VolumeId: volume.VolumeId, Device: new("xvdz")})).NotTo(BeNil())
	c.remove(machine)
	c.Expect(c.sim.Client.DescribeVolumes(ctx, &ec2.DescribeVolumesInput{VolumeIds: []string{*volume.VolumeId}})).To(HaveField("Volumes", HaveLen(1)))
}

func TestAzureLeavesAnAttachedDisk(t *testing.T) {
	r := azureStart(t)
	r.run()
	r.arm.AttachDisk("win-1", "volume")
	r.Expect(r.driver().Tagged(t.Context(), r.machine)).To(And(HaveLen(3), HaveEach(HaveField("IsKept", false))))
	r.remove()
	r.Expect(r.arm.Exists("volume")).To(BeTrue())
}
