package azure

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/memo"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// systemGiB is zero for an image of the user's that keeps its own size. Azure tells no marketplace image's.
func systemGiB(spec *infrav1.AzureMachine) int64 {
	switch {
	case spec.OSDisk.SizeGiB != 0 || !cloud.IsStockAzureImage(spec.Image):
		return int64(spec.OSDisk.SizeGiB)
	case strings.Contains(strings.ToLower(spec.Image.URN), "smalldisk"):
		return 30
	default:
		return 127
	}
}

// boot is what an image needs of a size. Both are lists with commas, and empty if they are not known.
type boot struct{ generations, controllers string }

// bootOf takes a resolved image. One that names no disk controller has only SCSI.
func (a *account) bootOf(ctx context.Context, spec *infrav1.AzureMachine) (boot, error) {
	return memo.Of(&a.known, "boot "+spec.Location+spec.Image.URN+spec.Image.ID, time.Hour, func() (boot, error) {
		needs := boot{controllers: "SCSI"}
		note := func(feature, value *string) {
			if strings.EqualFold(Value(feature), "DiskControllerTypes") {
				needs.controllers = Value(value)
			}
		}
		if part := strings.Split(spec.Image.URN, ":"); len(part) == 4 {
			found, err := a.Compute.NewVirtualMachineImagesClient().Get(ctx, spec.Location, part[0], part[1], part[2], part[3], nil)
			for _, feature := range Value(found.Properties).Features {
				note(feature.Name, feature.Value)
			}
			needs.generations = string(Value(Value(found.Properties).HyperVGeneration))
			return needs, err
		}
		version, err := arm.ParseResourceID(spec.Image.ID)
		if err != nil || !strings.EqualFold(version.ResourceType.Type, "galleries/images/versions") {
			return boot{}, nil //nolint:nilerr // Azure checks any other kind of image at the launch.
		}
		compute, err := a.computeIn(version.SubscriptionID)
		if err != nil {
			return boot{}, err
		}
		found, err := compute.NewGalleryImagesClient().Get(ctx, version.ResourceGroupName, version.Parent.Parent.Name, version.Parent.Name, nil)
		for _, feature := range Value(found.Properties).Features {
			note(feature.Name, feature.Value)
		}
		needs.generations = string(Value(Value(found.Properties).HyperVGeneration))
		return needs, err
	})
}

// differ is true of two lists that are known and have nothing in common.
func differ(first, second string) bool {
	items := func(list string) []string { return strings.Fields(strings.ToLower(strings.ReplaceAll(list, ",", " "))) }
	return first != "" && second != "" && !slices.ContainsFunc(items(first), func(item string) bool { return slices.Contains(items(second), item) })
}

// checkFit holds the size against a resolved image and the rest of the spec.
func (a *account) checkFit(ctx context.Context, machine *cloud.Machine) error {
	spec := machine.Spec.Azure
	size, err := a.size(ctx, spec)
	if err != nil {
		return err
	}
	image, err := a.bootOf(ctx, spec)
	if err != nil {
		return err
	}
	has := size.capabilities
	isPremium := slices.ContainsFunc(allDisks(spec), func(disk infrav1.AzureDisk) bool { return strings.HasPrefix(disk.Type, "Premium") })
	var why string
	switch {
	case differ(image.generations, has["HyperVGenerations"]):
		why = fmt.Sprintf("it boots only images of generation %s, and this one is %s", has["HyperVGenerations"], image.generations)
	case differ(image.controllers, has["DiskControllerTypes"]):
		why = fmt.Sprintf("its disks are on %s, and the image boots only from %s", has["DiskControllerTypes"], image.controllers)
	case isPremium && has["PremiumIO"] == "False":
		why = "it takes no premium disks"
	case has["MaxDataDiskCount"] != "" && len(spec.DataDisks) > int(size.number("MaxDataDiskCount")):
		why = "it takes at most " + has["MaxDataDiskCount"] + " data disks"
	case spec.TrustedLaunch && has["TrustedLaunchDisabled"] == "True":
		why = "it has no Trusted Launch"
	case spec.Spot != nil && has["LowPriorityCapable"] == "False":
		why = "it is not sold as spot"
	case spec.EncryptionAtHost && has["EncryptionAtHostSupported"] != "True":
		why = "it has no encryption at host"
	case spec.OSDisk.IsEphemeral():
		return size.checkEphemeral(spec)
	default:
		return nil
	}
	return cloud.InvalidSpec.At(sizeField, "%s: %s", spec.VMSize, why).Advise("choose another")
}

func allDisks(spec *infrav1.AzureMachine) []infrav1.AzureDisk {
	return append([]infrav1.AzureDisk{spec.OSDisk}, spec.DataDisks...)
}

func (s size) checkEphemeral(spec *infrav1.AzureMachine) error {
	const field = "spec.azure.osDisk.diffDiskSettings"
	if s.capabilities["EphemeralOSDiskSupported"] != "True" {
		return cloud.InvalidSpec.At(field, "%s has no local storage for it", spec.VMSize).Advise("choose a size that has, such as Standard_D4ds_v5")
	}
	room := map[string]int64{
		"CacheDisk": int64(s.number("CachedDiskBytes")) >> 30, "ResourceDisk": int64(s.number("MaxResourceVolumeMB")) >> 10, "NvmeDisk": int64(s.number("NvmeDiskSizeInMiB")) >> 10,
	}
	place := spec.OSDisk.DiffDiskSettings.Placement
	for _, name := range []string{"CacheDisk", "ResourceDisk", "NvmeDisk"} {
		// Newer sizes tell of a cache that cannot hold a disk.
		if differ(name, s.capabilities["SupportedEphemeralOSDiskPlacements"]) {
			room[name] = 0
		}
		if place == "" && room[name] > 0 {
			place = name
		}
	}
	needed := max(systemGiB(spec), 1)
	if spec.TrustedLaunch {
		// The virtual TPM keeps its state there.
		needed++
	}
	if room[place] < needed {
		return cloud.InvalidSpec.At(field, "the disk needs %d GiB, and %s has %d in its %s", needed, spec.VMSize, room[place], cmp.Or(place, "local storage")).
			Advise("choose a larger size, another placement, or a smaller disk and image")
	}
	return nil
}
