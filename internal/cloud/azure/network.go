package azure

import (
	"context"
	"errors"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// NICID is the resource ID of the VM's network interface, its own or a borrowed one.
func (r *Resources) NICID() string {
	if id := r.Machine.Spec.Azure.NetworkInterfaceID; id != "" {
		return id
	}
	return r.ID("Microsoft.Network/networkInterfaces", r.part("nic"))
}

// networkParts lists the NIC first, and then what it refers to.
func (r *Resources) networkParts() (parts []Part) {
	spec := r.Machine.Spec.Azure
	if spec.NetworkInterfaceID == "" {
		parts = append(parts, r.NICPart(r.part("nic")))
	}
	if spec.HasPublicIP() {
		parts = append(parts, r.PublicIPPart(r.part("ip")))
	}
	if r.hasGroup() {
		parts = append(parts, r.securityGroup())
	}
	return parts
}

// EnsureNetwork takes the next step towards the NIC and what that refers to.
func (r *Resources) EnsureNetwork(ctx context.Context) (ready bool, err error) {
	for _, part := range slices.Backward(r.networkParts()) {
		if state, err := part.State(ctx); IsNotFound(err) || state == Failed {
			return false, part.create(ctx)
		} else if state != Succeeded {
			return false, err
		}
	}
	return true, nil
}

// NICPart is the network interface of a name.
func (r *Resources) NICPart(name string) Part {
	client := r.Network.NewInterfacesClient()
	return Part{
		State: func(ctx context.Context) (string, error) {
			found, err := client.Get(ctx, r.Group, name, nil)
			return string(Value(Value(found.Properties).ProvisioningState)), err
		},
		create: func(ctx context.Context) error {
			return Started(client.BeginCreateOrUpdate(ctx, r.Group, name, r.newNIC(), nil))
		},
		Remove: func(ctx context.Context) error { return Started(client.BeginDelete(ctx, r.Group, name, nil)) },
	}
}

func (r *Resources) newNIC() armnetwork.Interface {
	spec := r.Machine.Spec.Azure
	ip := &armnetwork.InterfaceIPConfigurationPropertiesFormat{Primary: new(true), Subnet: &armnetwork.Subnet{ID: &spec.SubnetID}}
	nic := armnetwork.Interface{Location: &spec.Location, Tags: r.tags(), Properties: &armnetwork.InterfacePropertiesFormat{
		EnableAcceleratedNetworking: &spec.AcceleratedNetworking,
		EnableIPForwarding:          spec.IPForwarding,
		IPConfigurations:            []*armnetwork.InterfaceIPConfiguration{{Name: new("primary"), Properties: ip}},
	}}
	if len(spec.DNSServers) > 0 {
		nic.Properties.DNSSettings = &armnetwork.InterfaceDNSSettings{DNSServers: to.SliceOfPtrs(spec.DNSServers...)}
	}
	if spec.OutboundPoolID != "" {
		ip.LoadBalancerBackendAddressPools = []*armnetwork.BackendAddressPool{{ID: &spec.OutboundPoolID}}
	}
	if spec.HasPublicIP() {
		ip.PublicIPAddress = &armnetwork.PublicIPAddress{ID: new(r.ID("Microsoft.Network/publicIPAddresses", r.part("ip")))}
	}
	if r.hasGroup() {
		nic.Properties.NetworkSecurityGroup = &armnetwork.SecurityGroup{ID: new(r.ID("Microsoft.Network/networkSecurityGroups", r.part("nsg")))}
	}
	return nic
}

// PublicIPPart is the public address of a name.
func (r *Resources) PublicIPPart(name string) Part {
	client := r.Network.NewPublicIPAddressesClient()
	address := armnetwork.PublicIPAddress{
		Location: &r.Machine.Spec.Azure.Location, Tags: r.tags(), Zones: r.zones(),
		SKU:        &armnetwork.PublicIPAddressSKU{Name: new(armnetwork.PublicIPAddressSKUNameStandard)},
		Properties: &armnetwork.PublicIPAddressPropertiesFormat{PublicIPAllocationMethod: new(armnetwork.IPAllocationMethodStatic)},
	}
	return Part{
		State: func(ctx context.Context) (string, error) {
			found, err := client.Get(ctx, r.Group, name, nil)
			return string(Value(Value(found.Properties).ProvisioningState)), err
		},
		create: func(ctx context.Context) error {
			return Started(client.BeginCreateOrUpdate(ctx, r.Group, name, address, nil))
		},
		Remove: func(ctx context.Context) error { return Started(client.BeginDelete(ctx, r.Group, name, nil)) },
	}
}

func (a *account) nicOf(ctx context.Context, vm *armcompute.VirtualMachine) (*armnetwork.Interface, error) {
	nics := Value(Value(vm.Properties).NetworkProfile).NetworkInterfaces
	if len(nics) == 0 {
		return nil, errors.New("VM " + Value(vm.Name) + " has no NIC")
	}
	return a.ReadNIC(ctx, Value(nics[0].ID))
}

// ReadNIC takes a resource ID.
func (a *account) ReadNIC(ctx context.Context, nic string) (*armnetwork.Interface, error) {
	id, err := arm.ParseResourceID(nic)
	if err != nil {
		return nil, err
	}
	found, err := a.Network.NewInterfacesClient().Get(ctx, id.ResourceGroupName, id.Name, nil)
	return &found.Interface, err
}

// PrimaryIP is the NIC's primary configuration, or else its first.
func PrimaryIP(nic *armnetwork.Interface) (ip armnetwork.InterfaceIPConfigurationPropertiesFormat) {
	for i, configuration := range Value(nic.Properties).IPConfigurations {
		if properties := Value(configuration.Properties); i == 0 || Value(properties.Primary) {
			ip = properties
		}
	}
	return ip
}

func (r *Resources) addresses(ctx context.Context, vm *armcompute.VirtualMachine) (clusterv1.MachineAddresses, error) {
	nic, err := r.nicOf(ctx, vm)
	if err != nil {
		return nil, err
	}
	addresses := clusterv1.MachineAddresses{
		{Type: clusterv1.MachineInternalIP, Address: Value(PrimaryIP(nic).PrivateIPAddress)}, {Type: clusterv1.MachineHostName, Address: r.name},
	}
	if id, parseErr := arm.ParseResourceID(Value(Value(PrimaryIP(nic).PublicIPAddress).ID)); parseErr == nil {
		found, err := r.Network.NewPublicIPAddressesClient().Get(ctx, id.ResourceGroupName, id.Name, nil)
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, clusterv1.MachineAddress{Type: clusterv1.MachineExternalIP, Address: Value(Value(found.Properties).IPAddress)})
	}
	return slices.DeleteFunc(addresses, func(a clusterv1.MachineAddress) bool { return a.Address == "" }), nil
}
