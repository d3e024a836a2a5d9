package vcenter

import (
	"context"
	"encoding/pem"
	"fmt"

	"github.com/vmware/govmomi/object"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
)

var _ simcloud.Cloud = (*VCenter)(nil)

// Spec implements simcloud.Cloud.
func (v *VCenter) Spec() infrav1.WindowsMachineSpec {
	return infrav1.WindowsMachineSpec{VSphere: &infrav1.VSphereMachine{
		Server: v.Server, Thumbprint: v.Thumbprint, Template: Template,
		Datacenter: "DC0", Folder: "/DC0/vm", ResourcePool: "/DC0/host/DC0_C0/Resources", Datastore: "LocalDS_0",
	}}
}

// SetImage implements simcloud.Cloud.
func (*VCenter) SetImage(spec *infrav1.WindowsMachineSpec, image simcloud.Image) {
	spec.VSphere.Template = map[simcloud.Image]string{
		simcloud.DefaultImage: Template, simcloud.OtherWindowsImage: OtherTemplate, simcloud.LinuxImage: LinuxTemplate, simcloud.MissingImage: "absent",
	}[image]
}

// Credentials implements simcloud.Cloud.
func (*VCenter) Credentials() map[string][]byte {
	return map[string][]byte{"username": []byte(Username), "password": []byte(Password)}
}

// CA is what trusts Server without a thumbprint, in PEM.
func (v *VCenter) CA() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: v.front.Certificate().Raw})
}

// ProviderID is what vSphere's cloud provider gives the VM's Node.
func (vm VM) ProviderID() string { return "vsphere://" + vm.UUID }

// Instances implements simcloud.Cloud.
func (v *VCenter) Instances(prefix string) []simcloud.Instance {
	var instances []simcloud.Instance
	for _, vm := range v.VMs(prefix) {
		// Data that cannot be decoded shows as none.
		userData, _ := vm.GuestInfo("userdata")
		instances = append(instances, simcloud.Instance{Name: vm.Name, ProviderID: vm.ProviderID(), Image: vm.Clone.This.Value, UserData: userData})
	}
	return instances
}

// Inventory implements simcloud.Cloud. Disks and adapters are part of their VM.
func (v *VCenter) Inventory(prefix string) []string {
	var names []string
	for _, vm := range v.VMs(prefix) {
		names = append(names, vm.Name)
	}
	return names
}

// RemoveByHand implements simcloud.Cloud.
func (v *VCenter) RemoveByHand(providerID string) error {
	ctx := context.Background()
	for _, vm := range v.VMs("") {
		if vm.ProviderID() != providerID {
			continue
		}
		target := object.NewVirtualMachine(v.Client.Client, vm.Reference)
		if vm.PoweredOn {
			if err := Wait(ctx)(target.PowerOff(ctx)); err != nil {
				return err
			}
		}
		return Wait(ctx)(target.Destroy(ctx))
	}
	return fmt.Errorf("there is no VM %s", providerID)
}
