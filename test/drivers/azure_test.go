package drivers

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"github.com/google/uuid"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/azure"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/armsim"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/winhost"
)

// azureRig makes a new Driver for every call, so each test also restarts the manager during every long operation.
type azureRig struct {
	*WithT

	t       *testing.T
	arm     *armsim.ARM
	machine *cloud.Machine
	spec    *infrav1.AzureMachine
	workers []string
	pinned  string
}

func azureStart(t *testing.T) *azureRig {
	t.Helper()
	t.Parallel()
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(20 * time.Second)
	g.SetDefaultEventuallyPollingInterval(40 * time.Millisecond)
	arm, err := armsim.Start(t.Context(), nil)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(arm.Stop)
	r := &azureRig{WithT: g, t: t, arm: arm}
	r.newMachine("win-1")
	return r
}

func (r *azureRig) newMachine(name string) {
	r.machine = &cloud.Machine{ID: uuid.NewString(), Namespace: "default", Cluster: "workload", Name: name, Spec: r.arm.Spec(), Credentials: r.arm.Credentials()}
	r.spec, r.pinned = r.machine.Spec.Azure, ""
}

func (r *azureRig) driver() *azure.Driver {
	return &azure.Driver{Settings: cloud.Settings{Endpoint: r.arm.Endpoint}, Transport: r.arm.Client}
}

func (r *azureRig) resolve() (*cloud.Capacity, error) {
	return r.driver().Resolve(r.t.Context(), r.machine, cloud.Sources{
		Workers: func(context.Context) ([]string, error) { return r.workers, nil },
		PinImage: func(_ context.Context, _, withdrawn string, latest func() (string, error)) (_ string, err error) {
			if r.pinned == "" || r.pinned == withdrawn {
				r.pinned, err = latest()
			}
			return r.pinned, err
		},
	})
}

func (r *azureRig) provision() (*cloud.VM, error) {
	return r.driver().Provision(r.t.Context(), r.machine, cloud.Boot{UserData: []byte("data"), AdminPassword: "Simulated-1"})
}

// run fails on any refusal: the simulator refuses a step that comes too early.
func (r *azureRig) run() (vm *cloud.VM) {
	r.t.Helper()
	r.Expect(r.resolve()).NotTo(BeNil())
	r.Eventually(func() cloud.State {
		var err error
		vm, err = r.provision()
		r.Expect(err).NotTo(HaveOccurred())
		return vm.State
	}).Should(Equal(cloud.Running))
	return vm
}

func (r *azureRig) remove() {
	r.t.Helper()
	r.Eventually(func() bool {
		gone, err := r.driver().Delete(r.t.Context(), r.machine)
		r.Expect(err).NotTo(HaveOccurred())
		return gone
	}).Should(BeTrue())
	r.Expect(r.arm.Inventory(r.machine.Name)).To(BeEmpty())
}

func azureOnly[T any](r *azureRig) T {
	r.t.Helper()
	models := armsim.Models[T](r.arm, r.machine.Name)
	r.Expect(models).To(HaveLen(1))
	return models[0]
}

func azureJSON(model any) string {
	// A failure shows as text that matches nothing.
	text, _ := json.Marshal(model)
	return string(text)
}

func azureError(kind cloud.ErrorKind, text string) types.GomegaMatcher {
	return And(MatchError(ContainSubstring(text)), WithTransform(cloud.KindOf, Equal(kind)))
}

func azureEverything(r *azureRig) {
	r.machine.FailureDomain, r.machine.Spec.AdditionalTags = "2", map[string]string{"team": "payments"}
	r.spec.Options = infrav1.Options{Spot: &infrav1.Spot{MaxPrice: "0.05"}, PublicIP: new(true), RDP: &infrav1.RDP{AllowFrom: []string{"192.0.2.0/24"}}}
	r.spec.OSDisk, r.spec.DataDisks = infrav1.AzureDisk{SizeGiB: 200, Type: "Premium_LRS"}, []infrav1.AzureDisk{{SizeGiB: 10}, {SizeGiB: 20, Type: "Premium_ZRS"}}
	r.spec.SystemAssignedIdentity, r.spec.UserAssignedIdentities = true, []string{armsim.Identity}
	r.spec.AcceleratedNetworking, r.spec.TrustedLaunch, r.spec.HybridBenefit = true, true, true
}

func TestAzureDefaultsArePrivateAndPlain(t *testing.T) {
	r := azureStart(t)
	r.Expect(r.resolve()).To(Equal(&cloud.Capacity{CPUs: 2, MemoryMiB: 8192, DiskGiB: 127, Size: armsim.Size, Region: armsim.Location}))
	vm := r.run()
	r.Expect(vm.ProviderID).To(Equal("azure:///subscriptions/" + armsim.Subscription + "/resourceGroups/capw-nodes/providers/Microsoft.Compute/virtualMachines/win-1"))
	r.Expect(vm.Addresses).To(ConsistOf(HaveField("Type", clusterv1.MachineInternalIP), HaveField("Address", "win-1")))
	r.Expect(r.arm.Inventory("")).To(ConsistOf(HaveSuffix("/win-1"), HaveSuffix("-nic"), HaveSuffix("-os")))
	r.Expect(azureJSON(azureOnly[armcompute.VirtualMachine](r))).NotTo(MatchRegexp(`"(zones|identity|priority|uefiSettings|patchSettings|licenseType)"`))
	r.Expect(azureJSON(azureOnly[armcompute.VirtualMachine](r))).To(And(ContainSubstring(`"securityType":"Standard"`), ContainSubstring(`"caching":"ReadWrite"`)))
	r.Expect(azureOnly[armnetwork.Interface](r).Properties.EnableIPForwarding).To(BeNil())
	r.remove()
}

func TestAzureHonoursEveryOption(t *testing.T) {
	r := azureStart(t)
	azureEverything(r)
	r.Expect(r.run()).To(And(HaveField("FailureDomain", "2"), HaveField("Addresses", ContainElement(HaveField("Type", clusterv1.MachineExternalIP)))))

	vm, nic := azureOnly[armcompute.VirtualMachine](r), azureOnly[armnetwork.Interface](r)
	ip, group := azureOnly[armnetwork.PublicIPAddress](r), azureOnly[armnetwork.SecurityGroup](r)
	r.Expect(azureJSON([]any{vm.Zones, ip.Zones})).To(MatchJSON(`[["2"], ["2"]]`))
	r.Expect(azureJSON(vm.Identity)).To(MatchJSON(`{"type": "SystemAssigned, UserAssigned", "userAssignedIdentities": {"` + armsim.Identity + `": {}}}`))
	p := vm.Properties
	r.Expect(azureJSON([]any{p.Priority, p.EvictionPolicy, p.BillingProfile, p.LicenseType})).To(MatchJSON(`["Spot", "Delete", {"maxPrice": 0.05}, "Windows_Server"]`))
	r.Expect(azureJSON(p.SecurityProfile)).To(MatchJSON(`{"securityType": "TrustedLaunch", "uefiSettings": {"secureBootEnabled": true, "vTpmEnabled": true}}`))
	disks := []any{p.StorageProfile.OSDisk.DiskSizeGB, p.StorageProfile.OSDisk.ManagedDisk.StorageAccountType}
	for _, disk := range p.StorageProfile.DataDisks {
		disks = append(disks, disk.Lun, disk.DiskSizeGB, disk.ManagedDisk.StorageAccountType)
	}
	r.Expect(azureJSON(disks)).To(MatchJSON(`[200, "Premium_LRS", 0, 10, "StandardSSD_LRS", 1, 20, "Premium_ZRS"]`))
	r.Expect(nic.Properties.EnableAcceleratedNetworking).To(HaveValue(BeTrue()))
	r.Expect(nic.Properties.NetworkSecurityGroup.ID).To(HaveValue(HaveSuffix("-nsg")))
	r.Expect(azureJSON(group.Properties.SecurityRules)).To(MatchJSON(`[{"name": "rdp", "properties": {"access": "Allow", "direction": "Inbound", "priority": 1000, "protocol": "Tcp",
		"sourceAddressPrefixes": ["192.0.2.0/24"], "sourcePortRange": "*", "destinationAddressPrefix": "*", "destinationPortRange": "3389"}}]`))
	r.Expect([]map[string]*string{vm.Tags, nic.Tags, ip.Tags, group.Tags}).To(HaveEach(And(
		HaveKeyWithValue("team", HaveValue(Equal("payments"))), HaveKeyWithValue(cloud.IDTag, HaveValue(Equal(r.machine.ID))))))
	r.remove()
}

func TestAzureBootsTheImageAskedFor(t *testing.T) {
	const core, latest = "MicrosoftWindowsServer:windowsserver2022:2022-datacenter-core-g2:", "20348.4052.250808"
	const hotpatch = "MicrosoftWindowsServer:WindowsServer:2025-datacenter-azure-edition:26100.4946.250808"
	stock := func(release, installation string) infrav1.AzureImage {
		return infrav1.AzureImage{StockImage: infrav1.StockImage{Release: release, Installation: installation}}
	}
	for name, c := range map[string]struct {
		image        infrav1.AzureImage
		pinned, want string
		pins         bool
	}{
		"default":                {want: core + latest, pins: true},
		"pinned before":          {pinned: core + "20348.887.220806", want: core + "20348.887.220806", pins: true},
		"pin withdrawn":          {pinned: core + "20348.1.1", want: core + latest, pins: true},
		"pin deprecated":         {pinned: core + armsim.DeprecatedVersion, want: core + latest, pins: true},
		"gallery's pin deleted":  {image: infrav1.AzureImage{ID: armsim.GalleryImage}, pinned: armsim.GalleryImage + "/versions/0.1.0", want: armsim.GalleryImage + "/versions/1.10.0", pins: true},
		"gallery's pin excluded": {image: infrav1.AzureImage{ID: armsim.GalleryImage}, pinned: armsim.GalleryImage + "/versions/2.0.0", want: armsim.GalleryImage + "/versions/2.0.0", pins: true},
		"hotpatch":               {image: infrav1.AzureImage{URN: hotpatch}, want: hotpatch},
		"image-builder":          {image: infrav1.AzureImage{ID: armsim.BuilderImage}, want: armsim.BuilderImage},
		"2019":                   {image: stock("2019", ""), want: "MicrosoftWindowsServer:WindowsServer:2019-datacenter-core-g2:17763.7678.250808", pins: true},
		"2025 Full":              {image: stock("2025", "Full"), want: "MicrosoftWindowsServer:WindowsServer:2025-datacenter-g2:26100.4946.250808", pins: true},
		"latest URN":             {image: infrav1.AzureImage{URN: core + "latest"}, want: core + latest, pins: true},
		"exact URN":              {image: infrav1.AzureImage{URN: core + "20348.887.220806"}, want: core + "20348.887.220806"},
		"gallery":                {image: infrav1.AzureImage{ID: armsim.GalleryImage}, want: armsim.GalleryImage + "/versions/1.10.0", pins: true},
		"gallery latest":         {image: infrav1.AzureImage{ID: armsim.GalleryImage + "/versions/latest"}, want: armsim.GalleryImage + "/versions/1.10.0", pins: true},
		"gallery version":        {image: infrav1.AzureImage{ID: armsim.GalleryImage + "/versions/2.0.0"}, want: armsim.GalleryImage + "/versions/2.0.0"},
		"managed":                {image: infrav1.AzureImage{ID: armsim.ManagedImage}, want: armsim.ManagedImage},
	} {
		t.Run(name, func(t *testing.T) {
			r := azureStart(t)
			r.spec.Image, r.pinned = c.image, c.pinned
			r.run()
			r.Expect(r.arm.Instances("")).To(ConsistOf(HaveField("Image", c.want)))
			r.Expect(r.pinned == c.want).To(Equal(c.pins))
		})
	}
}

func TestAzureRefusesBeforeMakingAnything(t *testing.T) {
	for text, c := range map[string]struct {
		kind   cloud.ErrorKind
		change func(*azureRig)
	}{
		"no such size":                                   {cloud.InvalidSpec, func(r *azureRig) { r.spec.VMSize = "Standard_Z9" }},
		cloud.NotForArm:                                  {cloud.InvalidSpec, func(r *azureRig) { r.spec.VMSize = "Standard_D2ps_v5" }},
		cloud.NoGPUDrivers:                               {cloud.InvalidSpec, func(r *azureRig) { r.spec.VMSize = "Standard_NC4as_T4_v3" }},
		"no accelerated networking":                      {cloud.InvalidSpec, func(r *azureRig) { r.spec.VMSize, r.spec.AcceleratedNetworking = "Standard_B2s", true }},
		"no AzureCluster or worker":                      {cloud.InvalidSpec, func(r *azureRig) { r.spec.SubnetID = "" }},
		"this subscription cannot have it in westeurope": {cloud.InvalidSpec, func(r *azureRig) { r.spec.VMSize = armsim.ClosedSize }},
		"not in zone 2, only in [1 3]":                   {cloud.InvalidSpec, func(r *azureRig) { r.spec.VMSize, r.machine.FailureDomain = armsim.PartlyClosedSize, "2" }},
		"not in zone 4":                                  {cloud.InvalidSpec, func(r *azureRig) { r.machine.FailureDomain = "4" }},
		"cannot run Hyper-V":                             {cloud.InvalidSpec, func(r *azureRig) { r.spec.VMSize, r.machine.Needs.HyperV = "Standard_B2s", true }},
		"disk has 127 GiB":                               {cloud.InvalidSpec, func(r *azureRig) { r.spec.OSDisk.SizeGiB = 100 }},
		"there is no subnet":                             {cloud.InvalidSpec, func(r *azureRig) { r.spec.SubnetID += "-absent" }},
		"no way to the internet":                         {cloud.InvalidSpec, func(r *azureRig) { r.arm.Inject(armsim.PrivateSubnets) }},
		"is not Windows":                                 {cloud.ImageUnavailable, func(r *azureRig) { r.arm.SetImage(&r.machine.Spec, simcloud.LinuxImage) }},
		"ResourceNotFound":                               {cloud.ImageUnavailable, func(r *azureRig) { r.spec.Image.ID = armsim.GalleryImage + "-old" }},
		"--allow-manager-identity":                       {cloud.CredentialsUnavailable, func(r *azureRig) { r.machine.Credentials = nil }},
		"AADSTS7000215":                                  {cloud.CredentialsRejected, func(r *azureRig) { r.machine.Credentials["clientSecret"] = []byte("wrong") }},
	} {
		t.Run(text, func(t *testing.T) {
			r := azureStart(t)
			c.change(r)
			_, err := r.resolve()
			r.Expect(err).To(azureError(c.kind, text))
			r.Expect(r.arm.Inventory("")).To(BeEmpty())
		})
	}
}

func TestAzureKeepsAnExistingNIC(t *testing.T) {
	r := azureStart(t)
	// The second VM would be refused if the NIC had gone with the first.
	for _, name := range []string{"win-1", "win-2"} {
		r.newMachine(name)
		r.spec.SubnetID, r.spec.NetworkInterfaceID = "", armsim.SpareNIC
		r.Expect(r.run().Addresses).To(ContainElement(HaveField("Address", "10.1.0.5")))
		r.remove()
	}
	r.Expect(r.arm.Calls()).NotTo(ContainElement(MatchRegexp("networkInterfaces/(write|delete)")))
}

func TestAzureInheritsFromTheFirstWorkerThatExists(t *testing.T) {
	r := azureStart(t)
	scaleSet := strings.Replace(armsim.Worker, "virtualMachines/linux-worker", "virtualMachineScaleSets/pool/virtualMachines/0", 1)
	r.workers = []string{"azure://" + scaleSet, "azure://" + strings.Replace(armsim.Worker, armsim.Group, "deleted", 1), "azure://" + armsim.Worker}
	*r.spec = infrav1.AzureMachine{VMSize: armsim.Size}
	r.run()
	ip := azureOnly[armnetwork.Interface](r).Properties.IPConfigurations[0].Properties
	r.Expect(ip.Subnet.ID).To(HaveValue(Equal(armsim.Subnet)))
	r.Expect(ip.LoadBalancerBackendAddressPools).To(ConsistOf(HaveField("ID", HaveValue(Equal(armsim.OutboundPool)))))

	*r.spec = infrav1.AzureMachine{VMSize: armsim.Size, Options: infrav1.Options{PublicIP: new(true)}}
	r.Expect(r.resolve()).NotTo(BeNil())
	r.Expect(*r.spec).To(And(HaveField("SubnetID", armsim.Subnet), HaveField("OutboundPoolID", "")))
}

func TestAzureAddsItsExtensionBesideAPolicysThatFailed(t *testing.T) {
	r := azureStart(t)
	r.Expect(r.resolve()).NotTo(BeNil())
	r.Eventually(func() ([]simcloud.Instance, error) {
		_, err := r.provision()
		return r.arm.Instances(""), err
	}).Should(HaveLen(1))
	undo := r.arm.Inject(armsim.FailingExtensions)
	r.arm.AddExtension("win-1", "AzureMonitorWindowsAgent")
	undo()
	r.run()
	r.Expect(r.arm.Calls()).To(And(ContainElement("Microsoft.Compute/virtualMachines/extensions/write"), Not(ContainElement(HaveSuffix("/delete")))))
}

func TestAzureReplacesAVMThatFoundNoRoom(t *testing.T) {
	r := azureStart(t)
	r.Expect(r.resolve()).NotTo(BeNil())
	undo := r.arm.Inject(simcloud.NoCapacity)
	r.Eventually(func() error { _, err := r.provision(); return err }).Should(azureError(cloud.NoCapacity, "AllocationFailed: Allocation failed."))
	undo()
	r.run()
	r.Expect(r.arm.Inventory("")).To(HaveLen(3))
}

func TestAzureRunsCustomDataThroughTheExtension(t *testing.T) {
	r := azureStart(t)
	booted := make(chan winhost.Spec, 1)
	arm, err := armsim.Start(t.Context(), func(spec winhost.Spec) (*winhost.Host, error) {
		booted <- spec
		return nil, errors.New("this test needs no host")
	})
	r.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(arm.Stop)
	r.arm = arm
	r.Expect(r.resolve()).NotTo(BeNil())
	r.Eventually(func() error { _, err := r.provision(); return err }).Should(MatchError(ContainSubstring("needs no host")))
	r.Expect(booted).To(Receive(And(HaveField("Name", "win-1"), HaveField("Build", "20348"), HaveField("UserData", BeEquivalentTo("data")))))
}

// Azure's cloud provider finds a Node's VM by name, so a namesake cannot be given another.
func TestAzureLeavesANamesakeAlone(t *testing.T) {
	r := azureStart(t)
	r.run()
	before := r.arm.Inventory("")
	r.newMachine("win-1")
	_, err := r.provision()
	r.Expect(err).To(MatchError(ContainSubstring("has another VM named win-1")))
	r.Expect(r.driver().Get(t.Context(), r.machine)).To(HaveField("State", cloud.Gone))
	r.Expect(r.driver().Delete(t.Context(), r.machine)).To(BeTrue())
	r.Consistently(r.arm.Inventory, 300*time.Millisecond).WithArguments("").Should(Equal(before))
}

func TestAzureSeesRunningVMsInOneList(t *testing.T) {
	r := azureStart(t)
	// With the worker, the second is on the list's second page.
	for _, name := range []string{"win-1", "win-2"} {
		r.newMachine(name)
		r.run()
	}
	r.machine.HasAddresses = true
	r.Expect(r.driver().Get(t.Context(), r.machine)).To(And(HaveField("State", cloud.Running), HaveField("Addresses", BeEmpty())))
}

func TestAzureRoleHasExactlyWhatTheDriverUses(t *testing.T) {
	r := azureStart(t)
	azureEverything(r)
	r.run()
	r.Expect(r.driver().Evidence(t.Context(), r.machine)).To(HaveField("Console", Not(BeEmpty())))
	r.arm.DetachDisksOnDelete("win-1")
	r.remove()
	for _, image := range []string{armsim.GalleryImage, armsim.ManagedImage} {
		r.newMachine("win-2")
		r.spec.Image.ID, r.spec.OutboundPoolID = image, armsim.OutboundPool
		r.run()
		r.remove()
	}
	for _, fields := range []string{azureInSet, azureReserved} {
		r.with(fields).run()
		r.remove()
	}
	r.Expect(r.driver().Quotas(t.Context(), r.with("").machine)).NotTo(BeEmpty())

	text, err := os.ReadFile("../../examples/policies/azure.json")
	r.Expect(err).NotTo(HaveOccurred())
	var role struct{ Actions []string }
	r.Expect(json.Unmarshal(text, &role)).To(Succeed())
	r.Expect(r.arm.Calls()).To(ConsistOf(role.Actions))
}

func TestAzureTriesAgainPastADiskThatWasLeft(t *testing.T) {
	r := azureStart(t)
	vm := r.run()
	r.arm.DetachDisksOnDelete("win-1")
	r.Expect(r.arm.RemoveByHand(vm.ProviderID)).To(Succeed())
	r.Expect(r.arm.Inventory("win-1")).To(ContainElement(HaveSuffix("-os")))
	r.run()
	r.remove()
}
