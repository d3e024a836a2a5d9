package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
)

var azureZone = regexp.MustCompile(`^\d?$`)

func (m machineSet) convertAzure() {
	spec := m.provider
	vm := &infrav1.AzureMachine{
		VMSize:                m.from("azure.vmSize", spec.get("vmSize")).text(),
		SubscriptionID:        spec.run.SubscriptionID,
		ResourceGroup:         m.from("azure.resourceGroup", spec.get("resourceGroup")).text(),
		Location:              m.from("azure.location", spec.get("location")).text(),
		AcceleratedNetworking: spec.get("acceleratedNetworking").flag(false),
		OSDisk:                azureDisk(m.from("azure.osDisk", spec.get("osDisk"))),
		Options:               infrav1.Options{PublicIP: new(spec.get("publicIP").flag(false)), OwnGPUDrivers: spec.run.OwnGPUDrivers},
	}
	m.Machine.Azure = vm
	if m.FailureDomain = spec.get("zone").text(); !azureZone.MatchString(m.FailureDomain) {
		spec.get("zone").refuse(`write a zone's number, such as "1"`)
	}
	m.addTags(spec.get("tags"))
	m.convertAzureImage(m.from("azure.image", spec.get("image")))
	m.convertAzureNames()
	m.convertAzureSpot(m.from("azure.spot", spec.get("spotVMOptions")))
	m.convertAzureHosting()

	spec.get("osDisk", "osType").given("Windows", "every VM runs Windows")
	for _, disk := range m.from("azure.dataDisks", spec.get("dataDisks")).items() {
		disk.get("lun").given(len(vm.DataDisks), "data disks are numbered in order, from 0")
		if policy := disk.get("deletionPolicy"); policy.differsFrom("Delete") {
			policy.dropProtection("the pool's disks are deleted with their VM")
		}
		vm.DataDisks = append(vm.DataDisks, azureDisk(disk))
	}
	if security := spec.get("securityProfile", "settings"); security.get("securityType").peek() == "TrustedLaunch" {
		vm.TrustedLaunch = true
		security.ignore("securityType")
		for _, key := range []string{"secureBoot", "virtualizedTrustedPlatformModule"} {
			security.get("trustedLaunch", "uefiSettings", key).given("Enabled", "trustedLaunch turns on both Secure Boot and the virtual TPM")
		}
	}
	spec.get("sshPublicKey").drop("put the key, decoded, in the pool's ssh.authorizedKeys")
}

func azureDisk(disk *value) infrav1.AzureDisk {
	return infrav1.AzureDisk{
		SizeGiB: disk.get("diskSizeGB").count(0), Type: disk.get("managedDisk", "storageAccountType").text(), CachingType: disk.get("cachingType").text(),
		DiskEncryptionSet: infrav1.AzureDiskEncryptionSet{ID: disk.get("managedDisk", "diskEncryptionSet", "id").text()},
	}
}

func (m machineSet) convertAzureHosting() {
	spec, vm := m.provider, m.Machine.Azure
	vm.OSDisk.DiffDiskSettings.Option = spec.get("osDisk", "diskSettings", "ephemeralStorageLocation").text()
	vm.EncryptionAtHost = spec.get("securityProfile", "encryptionAtHost").flag(false)
	vm.CapacityReservationGroupID = m.from("azure.capacityReservationGroupID", spec.get("capacityReservationGroupID")).text()
	if set := m.from("azure.availabilitySet", spec.get("availabilitySet")); m.FailureDomain == "" {
		vm.AvailabilitySet = set.text()
	} else {
		set.drop("a VM in a zone is in no set")
	}
}

func (m machineSet) convertAzureImage(image *value) {
	vm, id := m.Machine.Azure, image.get("resourceID")
	if kind := image.get("type"); kind.text() == "MarketplaceWithPlan" {
		kind.drop("a VM is made without a purchase plan, so Azure may refuse this image; use one of your own")
	}
	switch {
	case !id.isSet():
		var parts []string
		for _, key := range []string{"publisher", "offer", "sku", "version"} {
			parts = append(parts, image.get(key).text())
		}
		vm.Image.URN = strings.Join(parts, ":")
	case !strings.HasPrefix(strings.ToLower(id.text()), "/resourcegroups/"):
		vm.Image.ID = id.text()
	case vm.SubscriptionID == "":
		id.refuse("the image's ID lacks its subscription; pass --subscription-id")
	default:
		vm.Image.ID = "/subscriptions/" + vm.SubscriptionID + id.text()
	}
}

// convertAzureNames turns names into resource IDs, if it knows enough.
func (m machineSet) convertAzureNames() {
	spec, vm := m.provider, m.Machine.Azure
	id := func(group, provider, rest string) string {
		return fmt.Sprintf("/subscriptions/%s/resourceGroups/%s/providers/Microsoft.%s/%s", vm.SubscriptionID, group, provider, rest)
	}
	switch identity := m.from("azure.userAssignedIdentities", spec.get("managedIdentity")); {
	case strings.HasPrefix(identity.text(), "/subscriptions/"):
		vm.UserAssignedIdentities = []string{identity.text()}
	case identity.isSet() && vm.SubscriptionID != "" && vm.ResourceGroup != "":
		vm.UserAssignedIdentities = []string{id(vm.ResourceGroup, "ManagedIdentity", "userAssignedIdentities/"+identity.text())}
	default:
		identity.dropProtection("its resource ID is not known; pass --subscription-id, and set resourceGroup")
	}

	networkGroup, vnet, subnet, balancer := spec.get("networkResourceGroup"), spec.get("vnet"), m.from("azure.subnetID", spec.get("subnet")), spec.get("publicLoadBalancer")
	group, why := cmp.Or(networkGroup.text(), vm.ResourceGroup), "the nodes take a worker's subnet and load balancer pool; "
	switch {
	case balancer.isSet() && !vm.HasPublicIP():
		// With a subnet of its own a VM inherits no pool, and the file does not name the balancer's.
		why += "to choose, set the pool's azure.subnetID and azure.outboundPoolID"
	case vm.SubscriptionID == "" || group == "" || !vnet.isSet() || !subnet.isSet():
		why += "to keep this one, pass --subscription-id, and set vnet, subnet and resourceGroup"
	default:
		vm.SubnetID = id(group, "Network", "virtualNetworks/"+vnet.text()+"/subnets/"+subnet.text())
		return
	}
	// A subnet has its own firewall rules.
	subnet.dropProtection(why)
	for _, part := range []*value{networkGroup, vnet, balancer} {
		part.drop(why)
	}
}

// A quantity with a large exponent would take very long to write out.
var azurePrice = regexp.MustCompile(`^-?[\d.]{1,16}[mun]?$`)

func (m machineSet) convertAzureSpot(options *value) {
	if !options.isSet() {
		return
	}
	spot, price := &infrav1.Spot{}, options.get("maxPrice")
	if m.Machine.Azure.Spot = spot; !price.isSet() {
		return
	}
	if azurePrice.MatchString(price.text()) {
		// The API server writes 0.05 as 50m. Below zero it means the price on demand.
		if quantity, err := resource.ParseQuantity(price.text()); err == nil {
			if quantity.Sign() >= 0 {
				spot.MaxPrice = quantity.AsDec().String()
			}
			return
		}
	}
	price.refuse(`write a price in US dollars, such as "0.05"`)
}
