package armsim

import (
	"maps"
	"slices"

	azfake "github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	compute "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9/fake"
)

// Sizes that this subscription may not have, anywhere or in zone 2. Every size is listed for the zones 1 to 3.
const (
	ClosedSize       = "Standard_E2s_v3"
	PartlyClosedSize = "Standard_E2s_v5"
)

// Sizes with local storage, with only NVMe, and with only the first generation.
const (
	LocalSize = "Standard_D4ds_v5"
	NVMeSize  = "Standard_D2s_v6"
	OldSize   = "Standard_D2_v3"
)

var sizes = map[string]map[string]string{
	"Standard_B2s":         {"vCPUs": "2", "MemoryGB": "4", "AcceleratedNetworkingEnabled": "False"},
	"Standard_D2ps_v5":     {"vCPUs": "2", "MemoryGB": "8", "CpuArchitectureType": "Arm64"},
	Size:                   {"vCPUs": "2", "MemoryGB": "8", "CpuArchitectureType": "x64", "AcceleratedNetworkingEnabled": "True", "EncryptionAtHostSupported": "True"},
	LocalSize:              {"vCPUs": "4", "MemoryGB": "16", "EphemeralOSDiskSupported": "True", "MaxResourceVolumeMB": "153600", "EncryptionAtHostSupported": "True"},
	NVMeSize:               {"vCPUs": "2", "MemoryGB": "8", "DiskControllerTypes": "NVMe", "HyperVGenerations": "V2"},
	OldSize:                {"vCPUs": "2", "MemoryGB": "8", "HyperVGenerations": "V1", "PremiumIO": "False"},
	"Standard_D4s_v5":      {"vCPUs": "4", "MemoryGB": "16", "CpuArchitectureType": "x64", "AcceleratedNetworkingEnabled": "True"},
	"Standard_D2s_v3":      {"vCPUs": "2", "MemoryGB": "8", "AcceleratedNetworkingEnabled": "True"},
	ClosedSize:             {"vCPUs": "2", "MemoryGB": "8"},
	PartlyClosedSize:       {"vCPUs": "2", "MemoryGB": "16"},
	"Standard_NC4as_T4_v3": {"vCPUs": "4", "MemoryGB": "28", "GPUs": "1"},
}

func (c *call) sizeServer() policy.Transporter {
	var skus []*compute.ResourceSKU
	for _, size := range slices.Sorted(maps.Keys(sizes)) {
		sku := &compute.ResourceSKU{Name: &size, ResourceType: new("virtualMachines"), Family: new(familyOf(size))}
		sku.LocationInfo = []*compute.ResourceSKULocationInfo{{Location: new(Location), Zones: []*string{new("3"), new("1"), new("2")}}}
		restriction := &compute.ResourceSKURestrictions{
			Type: new(compute.ResourceSKURestrictionsTypeLocation), ReasonCode: new(compute.ResourceSKURestrictionsReasonCodeNotAvailableForSubscription),
			Values: []*string{new(Location)}, RestrictionInfo: &compute.ResourceSKURestrictionInfo{Locations: []*string{new(Location)}},
		}
		if size == PartlyClosedSize {
			restriction.Type, restriction.RestrictionInfo.Zones = new(compute.ResourceSKURestrictionsTypeZone), []*string{new("2")}
		}
		if size == ClosedSize || size == PartlyClosedSize {
			sku.Restrictions = append(sku.Restrictions, restriction)
		}
		for name, text := range sizes[size] {
			sku.Capabilities = append(sku.Capabilities, &compute.ResourceSKUCapabilities{Name: &name, Value: &text})
		}
		skus = append(skus, sku)
	}
	return fake.NewResourceSKUsServerTransport(&fake.ResourceSKUsServer{
		NewListPager: func(*compute.ResourceSKUsClientListOptions) azfake.PagerResponder[compute.ResourceSKUsClientListResponse] {
			return page(c, skus, func(items []*compute.ResourceSKU, next *string) (r compute.ResourceSKUsClientListResponse) {
				r.Value, r.NextLink = items, next
				return r
			})
		},
	})
}
