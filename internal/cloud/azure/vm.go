package azure

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

const (
	maxCustomData = 65535
	extensionName = "capw"
	// A stock image only stores its customData. PowerShell runs no file without the right ending. Where
	// cloudbase-init provisions the VM, it runs the data itself and stores none.
	runCustomData = `if exist C:\AzureData\CustomData.bin (copy /y C:\AzureData\CustomData.bin C:\AzureData\capw.ps1 && ` +
		`powershell.exe -NoProfile -NonInteractive -ExecutionPolicy Bypass -File C:\AzureData\capw.ps1) else (sc.exe query cloudbase-init)`
)

// isHotpatch knows the images of which Azure makes no VM unless it may patch that.
var isHotpatch = regexp.MustCompile(`(?i)^MicrosoftWindowsServer:[^:]+:(2022-datacenter-azure-edition-(core|hotpatch)|2025-datacenter-azure-edition)`)

func (r *Resources) zones() []*string {
	if r.Machine.FailureDomain == "" {
		return nil
	}
	return []*string{&r.Machine.FailureDomain}
}

func (r *Resources) createVM(ctx context.Context, boot cloud.Boot) error {
	spec := r.Machine.Spec.Azure
	if len(boot.UserData) > maxCustomData {
		return cloud.InvalidSpec.Errorf("the bootstrap data is %d bytes, and Azure takes %d; shrink it", len(boot.UserData), maxCustomData)
	}
	properties := &armcompute.VirtualMachineProperties{
		HardwareProfile: &armcompute.HardwareProfile{VMSize: new(armcompute.VirtualMachineSizeTypes(spec.VMSize))},
		StorageProfile:  r.storage(),
		NetworkProfile:  &armcompute.NetworkProfile{NetworkInterfaces: []*armcompute.NetworkInterfaceReference{{ID: new(r.NICID())}}},
		OSProfile: &armcompute.OSProfile{
			ComputerName: &r.name, AdminUsername: new(cloud.AdminUsername), AdminPassword: &boot.AdminPassword,
			CustomData: new(base64.StdEncoding.EncodeToString(boot.UserData)),
			// A node is replaced, not patched: Windows Update would restart it without a drain.
			WindowsConfiguration: &armcompute.WindowsConfiguration{EnableAutomaticUpdates: new(false), ProvisionVMAgent: new(true)},
		},
	}
	// Without a storage account of ours, Azure keeps the serial log and a screenshot at no cost.
	properties.DiagnosticsProfile = &armcompute.DiagnosticsProfile{BootDiagnostics: &armcompute.BootDiagnostics{Enabled: new(true)}}
	if windows := properties.OSProfile.WindowsConfiguration; isHotpatch.MatchString(spec.Image.URN) {
		// Left to a schedule of the user's, the platform neither patches nor restarts the VM by itself.
		windows.EnableAutomaticUpdates, windows.PatchSettings = new(true), &armcompute.PatchSettings{
			PatchMode: new(armcompute.WindowsVMGuestPatchModeAutomaticByPlatform), EnableHotpatching: new(false),
			AutomaticByPlatformSettings: &armcompute.WindowsVMGuestPatchAutomaticByPlatformSettings{
				BypassPlatformSafetyChecksOnUserSchedule: new(true), RebootSetting: new(armcompute.WindowsVMGuestPatchAutomaticByPlatformRebootSettingNever),
			},
		}
	}
	if spec.Spot != nil {
		// The CRD has seen that it parses. -1 is the price on demand.
		price, _ := strconv.ParseFloat(cmp.Or(spec.Spot.MaxPrice, "-1"), 64)
		properties.Priority, properties.EvictionPolicy = new(armcompute.VirtualMachinePriorityTypesSpot), new(armcompute.VirtualMachineEvictionPolicyTypesDelete)
		properties.BillingProfile = &armcompute.BillingProfile{MaxPrice: &price}
	}
	// From API version 2025-11-01 on, a subscription can have another default than Standard. Older ones refuse this value.
	saysStandard := !spec.TrustedLaunch && !isSovereign(spec.Environment)
	properties.SecurityProfile = securityProfile(spec, saysStandard)
	if spec.AvailabilitySet != "" {
		properties.AvailabilitySet = &armcompute.SubResource{ID: new(r.ID("Microsoft.Compute/availabilitySets", spec.AvailabilitySet))}
	}
	if spec.CapacityReservationGroupID != "" {
		properties.CapacityReservation = &armcompute.CapacityReservationProfile{CapacityReservationGroup: &armcompute.SubResource{ID: &spec.CapacityReservationGroupID}}
	}
	if spec.HybridBenefit {
		properties.LicenseType = new("Windows_Server")
	}
	vm := armcompute.VirtualMachine{Location: &spec.Location, Zones: r.zones(), Tags: r.tags(), Identity: identity(spec), Properties: properties}
	// Without the condition, a VM that took the name a moment ago would be changed.
	client, onlyNew := r.Compute.NewVirtualMachinesClient(), &armcompute.VirtualMachinesClientBeginCreateOrUpdateOptions{IfNoneMatch: new("*")}
	err := Explain(Started(client.BeginCreateOrUpdate(ctx, r.Group, r.name, vm, onlyNew)))
	// Some subscriptions take Standard only with a feature that their owner must register.
	if saysStandard && cloud.KindOf(err) == cloud.InvalidSpec && strings.Contains(err.Error(), "securityType") {
		properties.SecurityProfile = securityProfile(spec, false)
		return Explain(Started(client.BeginCreateOrUpdate(ctx, r.Group, r.name, vm, onlyNew)))
	}
	return err
}

// securityProfile is nil if there is nothing to say.
func securityProfile(spec *infrav1.AzureMachine, saysStandard bool) *armcompute.SecurityProfile {
	var profile armcompute.SecurityProfile
	if spec.TrustedLaunch {
		profile.SecurityType, profile.UefiSettings = new(armcompute.SecurityTypesTrustedLaunch), &armcompute.UefiSettings{SecureBootEnabled: new(true), VTpmEnabled: new(true)}
	} else if saysStandard {
		profile.SecurityType = new(armcompute.SecurityTypesStandard)
	}
	if spec.EncryptionAtHost {
		profile.EncryptionAtHost = new(true)
	}
	if profile == (armcompute.SecurityProfile{}) {
		return nil
	}
	return &profile
}

func managed(disk infrav1.AzureDisk) *armcompute.ManagedDiskParameters {
	parameters := &armcompute.ManagedDiskParameters{StorageAccountType: new(armcompute.StorageAccountTypes(cmp.Or(disk.Type, "StandardSSD_LRS")))}
	if id := disk.DiskEncryptionSet.ID; id != "" {
		parameters.DiskEncryptionSet = &armcompute.DiskEncryptionSetParameters{ID: &id}
	}
	return parameters
}

// named is nil for no name, which leaves the choice to Azure.
func named[T ~string](name string) *T {
	if name == "" {
		return nil
	}
	return new(T(name))
}

func (r *Resources) storage() *armcompute.StorageProfile {
	spec := r.Machine.Spec.Azure
	system, withVM := spec.OSDisk, new(armcompute.DiskDeleteOptionTypesDelete)
	var ephemeral *armcompute.DiffDiskSettings
	if system.IsEphemeral() {
		ephemeral = &armcompute.DiffDiskSettings{Option: new(armcompute.DiffDiskOptionsLocal), Placement: named[armcompute.DiffDiskPlacement](system.DiffDiskSettings.Placement)}
		system.Type, system.CachingType = cmp.Or(system.Type, "Standard_LRS"), "ReadOnly"
	}
	storage := &armcompute.StorageProfile{ImageReference: imageReference(spec.Image), OSDisk: &armcompute.OSDisk{
		Name: new(r.part("os")), OSType: new(armcompute.OperatingSystemTypesWindows), CreateOption: new(armcompute.DiskCreateOptionTypesFromImage),
		ManagedDisk: managed(system), DeleteOption: withVM, Caching: named[armcompute.CachingTypes](cmp.Or(system.CachingType, "ReadWrite")), DiffDiskSettings: ephemeral,
	}}
	if spec.OSDisk.SizeGiB > 0 {
		storage.OSDisk.DiskSizeGB = &spec.OSDisk.SizeGiB
	}
	for i, disk := range spec.DataDisks {
		storage.DataDisks = append(storage.DataDisks, &armcompute.DataDisk{
			Name: new(r.part(fmt.Sprint("data", i))), Lun: new(int32(i)), DiskSizeGB: &disk.SizeGiB, CreateOption: new(armcompute.DiskCreateOptionTypesEmpty),
			ManagedDisk: managed(disk), DeleteOption: withVM, Caching: named[armcompute.CachingTypes](disk.CachingType),
		})
	}
	return storage
}

func imageReference(image infrav1.AzureImage) *armcompute.ImageReference {
	switch id := strings.ToLower(image.ID); {
	case strings.HasPrefix(id, "/communitygalleries/"):
		return &armcompute.ImageReference{CommunityGalleryImageID: &image.ID}
	case strings.HasPrefix(id, "/sharedgalleries/"):
		return &armcompute.ImageReference{SharedGalleryImageID: &image.ID}
	case id != "":
		return &armcompute.ImageReference{ID: &image.ID}
	}
	part := append(strings.Split(image.URN, ":"), "", "", "")
	return &armcompute.ImageReference{Publisher: &part[0], Offer: &part[1], SKU: &part[2], Version: &part[3]}
}

func identity(spec *infrav1.AzureMachine) *armcompute.VirtualMachineIdentity {
	var kinds []string
	managed := &armcompute.VirtualMachineIdentity{}
	if spec.SystemAssignedIdentity {
		kinds = append(kinds, "SystemAssigned")
	}
	if len(spec.UserAssignedIdentities) > 0 {
		kinds, managed.UserAssignedIdentities = append(kinds, "UserAssigned"), map[string]*armcompute.UserAssignedIdentitiesValue{}
		for _, id := range spec.UserAssignedIdentities {
			managed.UserAssignedIdentities[id] = &armcompute.UserAssignedIdentitiesValue{}
		}
	}
	if len(kinds) == 0 {
		return nil
	}
	managed.Type = new(armcompute.ResourceIdentityType(strings.Join(kinds, ", ")))
	return managed
}

func (r *Resources) createExtension(ctx context.Context) error {
	return Started(r.Compute.NewVirtualMachineExtensionsClient().BeginCreateOrUpdate(ctx, r.Group, r.name, extensionName, armcompute.VirtualMachineExtension{
		Location: &r.Machine.Spec.Azure.Location, Tags: r.tags(),
		Properties: &armcompute.VirtualMachineExtensionProperties{
			Publisher: new("Microsoft.Compute"), Type: new("CustomScriptExtension"), TypeHandlerVersion: new("1.10"), AutoUpgradeMinorVersion: new(true),
			Settings: map[string]string{"commandToExecute": runCustomData},
		},
	}, nil))
}

// disks go with their VM, unless that failed to start or someone changed it.
func (r *Resources) disks() []Part {
	parts := []Part{r.DiskPart(r.part("os"))}
	for i := range r.Machine.Spec.Azure.DataDisks {
		parts = append(parts, r.DiskPart(r.part(fmt.Sprint("data", i))))
	}
	return parts
}

// DiskPart is the disk of a name.
func (r *Resources) DiskPart(name string) Part {
	client := r.Compute.NewDisksClient()
	return Part{
		State: func(ctx context.Context) (string, error) {
			found, err := client.Get(ctx, r.Group, name, nil)
			return Value(Value(found.Properties).ProvisioningState), err
		},
		Remove: func(ctx context.Context) error { return Started(client.BeginDelete(ctx, r.Group, name, nil)) },
	}
}
