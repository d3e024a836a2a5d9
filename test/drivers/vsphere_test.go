// Package drivers tests the cloud drivers against the simulators.
package drivers

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vapi/rest"
	"github.com/vmware/govmomi/vapi/tags"
	"github.com/vmware/govmomi/vim25/mo"
	vim "github.com/vmware/govmomi/vim25/types"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/vsphere"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/vcenter"
)

func vsphereStart(t *testing.T) (*WithT, *vcenter.VCenter, *cloud.Machine) {
	t.Helper()
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(20 * time.Second)
	v, err := vcenter.Start(t.Context(), nil)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(v.Stop)
	return g, v, vsphereMachine(v, "win-1")
}

func vsphereMachine(v *vcenter.VCenter, name string) *cloud.Machine {
	return &cloud.Machine{
		ID: uuid.NewString(), Namespace: "default", Cluster: "workload", Name: name,
		Spec:        infrav1.WindowsMachineSpec{VSphere: &infrav1.VSphereMachine{Server: v.Server, Thumbprint: v.Thumbprint, Template: vcenter.Template}},
		Credentials: map[string][]byte{"username": []byte(vcenter.Username), "password": []byte(vcenter.Password + "\n")},
	}
}

func vsphereResolve(ctx context.Context, machine *cloud.Machine, workers ...string) (*cloud.Capacity, error) {
	return (&vsphere.Driver{}).Resolve(ctx, machine, cloud.Sources{Workers: func(context.Context) ([]string, error) { return workers, nil }})
}

// vsphereRun makes a Machine's VM, and returns it with all its properties.
func vsphereRun(t *testing.T, v *vcenter.VCenter, machine *cloud.Machine, boot cloud.Boot) (vm vcenter.VM, properties mo.VirtualMachine) {
	t.Helper()
	g := NewWithT(t)
	g.Eventually((&vsphere.Driver{}).Provision, 20*time.Second).WithArguments(t.Context(), machine, boot).Should(HaveField("State", cloud.Running))
	vm = v.VMs(machine.Name)[0]
	g.Expect(v.Client.RetrieveOne(t.Context(), vm.Reference, nil, &properties)).To(Succeed())
	return vm, properties
}

// vspherePlace makes a folder and a resource pool of one name.
func vspherePlace(t *testing.T, v *vcenter.VCenter, name string) (folder, pool vim.ManagedObjectReference) {
	t.Helper()
	newFolder := vsphereMust(vsphereMust(v.Finder.DefaultFolder(t.Context())).CreateFolder(t.Context(), name))
	newPool := vsphereMust(vsphereMust(v.Finder.ResourcePool(t.Context(), v.Spec().VSphere.ResourcePool)).Create(t.Context(), name, vim.DefaultResourceConfigSpec()))
	return newFolder.Reference(), newPool.Reference()
}

func vsphereMust[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func vsphereError(kind cloud.ErrorKind, pattern string) types.GomegaMatcher {
	return And(MatchError(MatchRegexp(pattern)), WithTransform(cloud.KindOf, Equal(kind)))
}

func TestVSphereFullCloneGetsItsPlaceAndHardware(t *testing.T) {
	t.Parallel()
	g, v, machine := vsphereStart(t)
	folder, pool := vspherePlace(t, v, "windows")
	g.Expect(vsphereResolve(t.Context(), vsphereMachine(v, "plain"))).To(Equal(&cloud.Capacity{CPUs: 2, MemoryMiB: 4096, DiskGiB: 10}))
	spec := machine.Spec.VSphere
	spec.Folder, spec.ResourcePool, spec.Datastore, spec.CPUs, spec.MemoryMiB, spec.DiskGiB = "windows", "windows", "LocalDS_0", 6, 8192, 80
	spec.Networks = []infrav1.VSphereNetwork{{Name: "VM Network"}, {Name: "DC0_DVPG0"}}
	machine.Needs.HyperV = true
	g.Expect(vsphereResolve(t.Context(), machine)).To(Equal(&cloud.Capacity{CPUs: 6, MemoryMiB: 8192, DiskGiB: 80}))

	vm, properties := vsphereRun(t, v, machine, cloud.Boot{})
	g.Expect(vm).To(And(HaveField("CPUs", int32(6)), HaveField("MemoryMiB", int32(8192)), HaveField("Clone.Spec.Snapshot", BeNil())))
	g.Expect(vm.Clone.Spec.Config.NestedHVEnabled).To(HaveValue(BeTrue()))
	g.Expect(properties).To(And(HaveField("Parent", &folder), HaveField("ResourcePool", &pool)))
	g.Expect(vm.Clone.Spec.Location.Datastore).To(HaveValue(Equal(vsphereMust(v.Finder.Datastore(t.Context(), "LocalDS_0")).Reference())))
	devices := object.VirtualDeviceList(properties.Config.Hardware.Device)
	g.Expect(devices.SelectByType((*vim.VirtualDisk)(nil))).To(ConsistOf(HaveField("CapacityInBytes", int64(80<<30))))
	g.Expect(devices.SelectByType((*vim.VirtualEthernetCard)(nil))).To(HaveExactElements(
		HaveField("Backing.DeviceName", "VM Network"),
		HaveField("Backing.Port.PortgroupKey", vsphereMust(v.Finder.Network(t.Context(), "DC0_DVPG0")).Reference().Value),
	))
}

func TestVSphereLinkedCloneSharesTheSnapshot(t *testing.T) {
	t.Parallel()
	g, v, machine := vsphereStart(t)
	machine.Spec.VSphere.CloneMode = infrav1.LinkedClone
	vm, _ := vsphereRun(t, v, machine, cloud.Boot{})
	g.Expect(vm.Clone.Spec.Snapshot).To(Equal(vsphereMust(vsphereMust(v.Finder.VirtualMachine(t.Context(), vcenter.Template)).FindSnapshot(t.Context(), "base"))))
	g.Expect(vm.Clone.Spec.Location.DiskMoveType).To(Equal("createNewChildDiskBacking"))
}

func TestVSphereTrustsACAOrAThumbprint(t *testing.T) {
	t.Parallel()
	g, v, machine := vsphereStart(t)
	machine.Spec.VSphere.Thumbprint, machine.Credentials["ca.crt"] = "", v.CA()
	g.Expect(vsphereResolve(t.Context(), machine)).NotTo(BeNil())
	machine.Credentials["ca.crt"] = []byte("not PEM")
	g.Expect(vsphereResolve(t.Context(), machine)).Error().To(vsphereError(cloud.CredentialsUnavailable, "ca.crt"))
	machine.Spec.VSphere.Thumbprint = strings.ToLower(v.Thumbprint)
	g.Expect(vsphereResolve(t.Context(), machine)).NotTo(BeNil())
}

func TestVSphereWritesStaticAddressesByMAC(t *testing.T) {
	t.Parallel()
	g, v, machine := vsphereStart(t)
	machine.Spec.VSphere.Networks = []infrav1.VSphereNetwork{{Name: "VM Network", Nameservers: []string{"192.0.2.53"}}, {Name: "DC0_DVPG0"}, {Name: "DC0_DVPG0"}}
	vm, _ := vsphereRun(t, v, machine, cloud.Boot{Addresses: map[int]cloud.StaticAddress{0: {CIDR: "192.0.2.10/24", Gateway: "192.0.2.1"}, 2: {CIDR: "198.51.100.10/24"}}})
	g.Expect(vm.GuestInfo("metadata")).To(MatchJSON(fmt.Sprintf(`{"instance-id": %q, "network": {"version": 2, "ethernets": {
		"id0": {"match": {"macaddress": %q}, "set-name": "eth0", "addresses": ["192.0.2.10/24"], "gateway4": "192.0.2.1", "nameservers": {"addresses": ["192.0.2.53"]}},
		"id2": {"match": {"macaddress": %q}, "set-name": "eth2", "addresses": ["198.51.100.10/24"], "nameservers": {"addresses": []}}
	}}}`, machine.ID, vm.MACs[0], vm.MACs[2])))
	g.Expect(vm.StaticIP()).To(Equal("192.0.2.10"))

	t.Log("They are known without VMware Tools, also once the VM is read with all the others")
	driver := &vsphere.Driver{}
	machine.HasJoined, machine.HasAddresses = true, true
	for range 2 {
		g.Expect(driver.Get(t.Context(), machine)).To(HaveField("Addresses", HaveExactElements(HaveField("Address", "192.0.2.10"), HaveField("Address", "198.51.100.10"))))
	}
}

func TestVSphereClearsUserDataOnceJoined(t *testing.T) {
	t.Parallel()
	g, v, machine := vsphereStart(t)
	vm, _ := vsphereRun(t, v, machine, cloud.Boot{UserData: []byte("token")})
	driver := &vsphere.Driver{}
	userData := func() string {
		g.Expect(driver.Get(t.Context(), machine)).To(And(HaveField("State", cloud.Running), HaveField("ProviderID", vm.ProviderID())))
		return v.VMs("")[0].ExtraConfig["guestinfo.userdata"]
	}
	g.Consistently(userData).Should(Equal(base64.StdEncoding.EncodeToString([]byte("token"))))
	machine.HasJoined = true
	g.Eventually(userData).Should(BeEmpty())
}

func TestVSphereAttachesTagsThatExist(t *testing.T) {
	t.Parallel()
	g, v, machine := vsphereStart(t)
	session := rest.NewClient(v.Client.Client)
	g.Expect(session.Login(t.Context(), url.UserPassword(vcenter.Username, vcenter.Password))).To(Succeed())
	manager := tags.NewManager(session)
	machine.Spec.AdditionalTags = map[string]string{"team": "blue"}
	g.Expect(vsphereResolve(t.Context(), machine)).Error().To(vsphereError(cloud.InvalidSpec, `create the tag "blue"`))
	category := vsphereMust(manager.CreateCategory(t.Context(), &tags.Category{Name: "team", Cardinality: "SINGLE"}))
	g.Expect(vsphereResolve(t.Context(), machine)).Error().To(vsphereError(cloud.InvalidSpec, `create the tag "blue"`))
	tag := vsphereMust(manager.CreateTag(t.Context(), &tags.Tag{Name: "blue", CategoryID: category}))
	vm, _ := vsphereRun(t, v, machine, cloud.Boot{})
	g.Expect(manager.ListAttachedTags(t.Context(), vm.Reference)).To(ConsistOf(tag))
}

func TestVSphereInheritsFromAWorkerOfItsDatacenter(t *testing.T) {
	t.Parallel()
	g, v, worker := vsphereStart(t)
	folder, pool := vspherePlace(t, v, "workers")
	worker.Spec.VSphere.Folder, worker.Spec.VSphere.ResourcePool = "workers", "workers"
	vm, _ := vsphereRun(t, v, worker, cloud.Boot{})
	workers := []string{"aws:///zone/i-1", "vsphere://" + uuid.NewString(), vm.ProviderID()}

	heir := vsphereMachine(v, "heir")
	g.Expect(vsphereResolve(t.Context(), heir, workers...)).NotTo(BeNil())
	_, properties := vsphereRun(t, v, heir, cloud.Boot{})
	g.Expect(properties).To(And(HaveField("Parent", &folder), HaveField("ResourcePool", &pool)))

	zoned := vsphereMachine(v, "zoned")
	zoned.FailureDomain = "DC0_C0"
	g.Expect(vsphereResolve(t.Context(), zoned, workers...)).NotTo(BeNil())
	_, properties = vsphereRun(t, v, zoned, cloud.Boot{})
	root := vsphereMust(v.Finder.ResourcePool(t.Context(), v.Spec().VSphere.ResourcePool)).Reference()
	g.Expect(properties).To(And(HaveField("Parent", &folder), HaveField("ResourcePool", &root)))

	vsphereMust(object.NewRootFolder(v.Client.Client).CreateDatacenter(t.Context(), "other"))
	elsewhere := vsphereMachine(v, "elsewhere")
	elsewhere.Spec.VSphere.Datacenter = "other"
	g.Expect(vsphereResolve(t.Context(), elsewhere, workers...)).Error().To(vsphereError(cloud.ImageUnavailable, "template"))
	g.Expect(elsewhere.Spec.VSphere.Folder).To(BeEmpty())
}

func TestVSphereGivesVCentersOwnMessageAndRecovers(t *testing.T) {
	t.Parallel()
	g, v, _ := vsphereStart(t)
	for fault, want := range map[simcloud.Fault]types.GomegaMatcher{
		simcloud.Throttling:     vsphereError(cloud.Throttled, "503 Service Unavailable"),
		simcloud.NoQuota:        vsphereError(cloud.QuotaExceeded, "parent resource pool"),
		simcloud.NoCapacity:     vsphereError(cloud.NoCapacity, "Insufficient disk space"),
		simcloud.Forbidden:      vsphereError(cloud.CredentialsRejected, "was denied.*System.View"),
		simcloud.WithdrawnImage: vsphereError(cloud.ImageUnavailable, "not found"),
		simcloud.BadCredentials: vsphereError(cloud.CredentialsRejected, "incorrect user name or password"),
		simcloud.LostReplies:    vsphereError(cloud.Transient, "EOF"),
	} {
		driver, machine, undo := &vsphere.Driver{}, vsphereMachine(v, string(fault)), v.Inject(fault)
		g.Eventually(func() error {
			_, err := driver.Provision(t.Context(), machine, cloud.Boot{})
			return err
		}).Should(want, "%s", fault)
		undo()
		g.Eventually(driver.Provision).WithArguments(t.Context(), machine, cloud.Boot{}).Should(HaveField("State", cloud.Running), "%s", fault)
		g.Expect(v.Instances(machine.Name)).To(HaveLen(1))
	}
}

func TestVSphereMakesOneVMThoughRestartedAfterEveryCall(t *testing.T) {
	g, v, machine := vsphereStart(t)
	simulator.TaskDelay.MethodDelay = map[string]int{"CloneVm": 300, "LockHandoff": 0}
	defer func() { simulator.TaskDelay.MethodDelay = nil }()

	g.Eventually(func() (*cloud.VM, error) {
		return (&vsphere.Driver{}).Provision(t.Context(), machine, cloud.Boot{UserData: []byte("data")})
	}).Should(HaveField("State", cloud.Running))
	g.Consistently(v.VMs, 500*time.Millisecond).WithArguments("").Should(HaveLen(1))
	g.Expect(v.VMs("")[0].GuestInfo("userdata")).To(BeEquivalentTo("data"))
	g.Eventually(func() (bool, error) { return (&vsphere.Driver{}).Delete(t.Context(), machine) }).Should(BeTrue())
	g.Expect(v.VMs("")).To(BeEmpty())
}

func TestVSphereDeleteWaitsOutACloneThatItNeverHeardOf(t *testing.T) {
	g, v, machine := vsphereStart(t)
	simulator.TaskDelay.MethodDelay = map[string]int{"CloneVm": 500, "LockHandoff": 0}
	defer func() { simulator.TaskDelay.MethodDelay = nil }()

	g.Expect((&vsphere.Driver{}).Provision(t.Context(), machine, cloud.Boot{})).To(HaveField("State", cloud.Pending))
	g.Eventually((&vsphere.Driver{}).Delete).WithArguments(t.Context(), machine).Should(BeTrue())
	g.Consistently(v.VMs, time.Second).WithArguments("").Should(BeEmpty())
}

func TestVSphereKeepsOneLoginAndRenewsIt(t *testing.T) {
	t.Parallel()
	g, v, machine := vsphereStart(t)
	driver := &vsphere.Driver{}
	sessions := func() []string {
		var manager mo.SessionManager
		g.Expect(v.Client.RetrieveOne(t.Context(), *v.Client.ServiceContent.SessionManager, nil, &manager)).To(Succeed())
		var keys []string
		for _, session := range manager.SessionList {
			if session.Key != manager.CurrentSession.Key {
				keys = append(keys, session.Key)
			}
		}
		return keys
	}
	for range 2 {
		for range 3 {
			g.Expect(driver.Get(t.Context(), machine)).To(HaveField("State", cloud.Gone))
		}
		g.Expect(sessions()).To(HaveLen(1))
		g.Expect(v.Client.SessionManager.TerminateSession(t.Context(), sessions())).To(Succeed())
	}
}

func TestVSphereNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	g, v, good := vsphereStart(t)
	for _, c := range []struct {
		change func(*cloud.Machine, *infrav1.VSphereMachine)
		kind   cloud.ErrorKind
		want   string
	}{
		{func(m *cloud.Machine, _ *infrav1.VSphereMachine) { m.Credentials = nil }, cloud.CredentialsUnavailable, "username and password"},
		{func(m *cloud.Machine, _ *infrav1.VSphereMachine) {
			m.Credentials = map[string][]byte{"username": []byte("a"), "password": []byte("b")}
		}, cloud.CredentialsRejected, "refused the login"},
		{func(_ *cloud.Machine, s *infrav1.VSphereMachine) { s.Thumbprint = "" }, cloud.InvalidSpec, "not trusted.*" + v.Thumbprint},
		{func(_ *cloud.Machine, s *infrav1.VSphereMachine) { s.Thumbprint = "00" + s.Thumbprint[5:] }, cloud.InvalidSpec, "does not match"},
		{func(_ *cloud.Machine, s *infrav1.VSphereMachine) { s.Template = "absent" }, cloud.ImageUnavailable, "spec.vsphere.template"},
		{func(_ *cloud.Machine, s *infrav1.VSphereMachine) { s.Template = vcenter.LinuxTemplate }, cloud.ImageUnavailable, "ubuntu64Guest"},
		{func(_ *cloud.Machine, s *infrav1.VSphereMachine) { s.Datacenter = "absent" }, cloud.InvalidSpec, "spec.vsphere.datacenter"},
		{func(_ *cloud.Machine, s *infrav1.VSphereMachine) { s.Folder = "absent" }, cloud.InvalidSpec, "spec.vsphere.folder"},
		{func(_ *cloud.Machine, s *infrav1.VSphereMachine) { s.ResourcePool = "absent" }, cloud.InvalidSpec, "spec.vsphere.resourcePool"},
		{func(_ *cloud.Machine, s *infrav1.VSphereMachine) { s.Datastore = "absent" }, cloud.InvalidSpec, "spec.vsphere.datastore"},
		{func(_ *cloud.Machine, s *infrav1.VSphereMachine) {
			s.Networks = []infrav1.VSphereNetwork{{Name: "absent"}}
		}, cloud.InvalidSpec, "spec.vsphere.networks"},
		{func(_ *cloud.Machine, s *infrav1.VSphereMachine) {
			s.Networks = []infrav1.VSphereNetwork{{Name: "VM Network"}}
			s.Networks[0].AddressFromPool.Name = "pool"
		}, cloud.InvalidSpec, "nameservers"},
		{func(_ *cloud.Machine, s *infrav1.VSphereMachine) { s.DiskGiB = 1 }, cloud.InvalidSpec, "no disk of 1 GiB or less"},
		{func(_ *cloud.Machine, s *infrav1.VSphereMachine) { s.CloneMode, s.DiskGiB = infrav1.LinkedClone, 80 }, cloud.InvalidSpec, "cannot grow"},
		{func(_ *cloud.Machine, s *infrav1.VSphereMachine) {
			s.CloneMode, s.Template = infrav1.LinkedClone, vcenter.OtherTemplate
		}, cloud.ImageUnavailable, "no snapshot"},
		{func(m *cloud.Machine, _ *infrav1.VSphereMachine) { m.FailureDomain = "absent" }, cloud.InvalidSpec, "name a compute cluster"},
	} {
		machine := *good
		machine.Spec = *good.Spec.DeepCopy()
		c.change(&machine, machine.Spec.VSphere)
		_, err := vsphereResolve(t.Context(), &machine)
		g.Expect(err).To(vsphereError(c.kind, c.want))
	}
	_, err := (&vsphere.Driver{}).Provision(t.Context(), good, cloud.Boot{UserData: make([]byte, 50<<10)})
	g.Expect(err).To(vsphereError(cloud.InvalidSpec, "bytes of guestinfo"))
	g.Expect(v.VMs("")).To(BeEmpty())
}

func TestVSphereNameKeepsAHiddenCloneSingle(t *testing.T) {
	t.Parallel()
	g, v, machine := vsphereStart(t)
	driver, undo := &vsphere.Driver{}, v.Inject(simcloud.LaggingLists)
	g.Consistently(driver.Provision, 500*time.Millisecond).WithArguments(t.Context(), machine, cloud.Boot{}).Should(HaveField("State", cloud.Pending))
	machine.Deleted = time.Now()
	g.Consistently(driver.Delete).WithArguments(t.Context(), machine).Should(BeFalse())
	undo()
	vm, _ := vsphereRun(t, v, machine, cloud.Boot{})
	g.Expect(v.Inventory("")).To(ConsistOf(vm.Name))

	undo = v.Inject(simcloud.BadCredentials)
	g.Expect(v.RemoveByHand(vm.ProviderID())).To(Succeed())
	g.Expect(driver.Get(t.Context(), machine)).Error().To(vsphereError(cloud.CredentialsRejected, "refused the login"))
	undo()
	g.Eventually(driver.Get).WithArguments(t.Context(), machine).Should(HaveField("State", cloud.Gone))
}
