package azure

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"k8s.io/apimachinery/pkg/util/version"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/memo"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

const imageField = "spec.azure.image"

// stockImages gives offer and SKU. Server 2022 has left the offer that the others are in.
var stockImages = map[string]string{
	"2019 Core": "WindowsServer:2019-datacenter-core-g2", "2019 Full": "WindowsServer:2019-datacenter-gensecond",
	"2022 Core": "windowsserver2022:2022-datacenter-core-g2", "2022 Full": "windowsserver2022:2022-datacenter-g2",
	"2025 Core": "WindowsServer:2025-datacenter-core-g2", "2025 Full": "WindowsServer:2025-datacenter-g2",
}

// resolveImage leaves a URN or an ID with a version.
func (a *account) resolveImage(ctx context.Context, spec *infrav1.AzureMachine, sources cloud.Sources) (err error) {
	image := spec.Image
	if image.ID != "" {
		spec.Image.ID, err = a.resolveGalleryImage(ctx, spec, sources)
	} else {
		spec.Image = infrav1.AzureImage{}
		spec.Image.URN, err = a.resolveURN(ctx, spec.Location, urnOf(image), sources)
	}
	if err == nil {
		return checkDiskSize(spec)
	}
	return unlessFound(spec.Image.ID+spec.Image.URN, err)
}

func unlessFound(image string, err error) error {
	if IsNotFound(err) {
		return cloud.Withdrawn(imageField, image, Explain(err))
	}
	return err
}

// checkDiskSize goes by the names of Microsoft's images, since Azure tells no marketplace image's size.
func checkDiskSize(spec *infrav1.AzureMachine) error {
	least := int32(127)
	if strings.Contains(strings.ToLower(spec.Image.URN), "smalldisk") {
		least = 30
	}
	if size := spec.OSDisk.SizeGiB; cloud.IsStockAzureImage(spec.Image) && size != 0 && size < least {
		return cloud.InvalidSpec.At("spec.azure.osDisk.sizeGiB", "the image's disk has %d GiB", least).Advise("ask for at least that")
	}
	return nil
}

func urnOf(image infrav1.AzureImage) string {
	return cmp.Or(image.URN, "MicrosoftWindowsServer:"+stockImages[cmp.Or(image.Release, "2022")+" "+cmp.Or(image.Installation, "Core")]+":latest")
}

func (a *account) resolveURN(ctx context.Context, location, urn string, sources cloud.Sources) (string, error) {
	check := func(urn string) error {
		_, err := memo.Of(&a.known, location+urn, factLife, func() (bool, error) {
			properties, err := a.getURN(ctx, location, urn)
			return true, cmp.Or(err, checkWindows(urn, string(Value(Value(properties.OSDiskImage).OperatingSystem)), string(Value(properties.Architecture))))
		})
		return err
	}
	if !strings.HasSuffix(strings.ToLower(urn), ":latest") {
		return urn, check(urn)
	}
	pinned, err := sources.Image(ctx, location, func() (string, error) {
		urns, err := a.listURNs(ctx, location, urn)
		if err != nil || len(urns) == 0 {
			return "", cmp.Or(err, noVersion(urn))
		}
		return urns[0], nil
	}, check)
	return cmp.Or(pinned, urn), err
}

func (a *account) getURN(ctx context.Context, location, urn string) (properties armcompute.VirtualMachineImageProperties, _ error) {
	part := strings.Split(urn, ":")
	if len(part) != 4 {
		return properties, cloud.ImageUnavailable.Errorf("the pinned image %q is no URN; remove the MachineSet's annotation", urn)
	}
	found, err := a.Compute.NewVirtualMachineImagesClient().Get(ctx, location, part[0], part[1], part[2], part[3], nil)
	if properties = Value(found.Properties); Value(Value(properties.ImageDeprecationStatus).ImageState) == armcompute.ImageStateDeprecated {
		return properties, cloud.Withdrawn(imageField, urn, errors.New("it is deprecated"))
	}
	return properties, unlessFound(urn, err)
}

// listURNs returns the versions of a URN's SKU, highest first.
func (a *account) listURNs(ctx context.Context, location, urn string) (urns []string, _ error) {
	part := strings.Split(urn, ":")
	found, err := a.Compute.NewVirtualMachineImagesClient().List(ctx, location, part[0], part[1], part[2], nil)
	var versions []string
	for _, image := range found.VirtualMachineImageResourceArray {
		versions = append(versions, Value(image.Name))
	}
	for _, name := range highestFirst(versions) {
		urns = append(urns, strings.Join(part[:3], ":")+":"+name)
	}
	return urns, err
}

func isInGallery(id string) bool {
	return strings.Contains(strings.ToLower(id), "/microsoft.compute/galleries/")
}

// resolveGalleryImage leaves any other kind of image for Azure to check, which it does against the disk's OS type.
func (a *account) resolveGalleryImage(ctx context.Context, spec *infrav1.AzureMachine, sources cloud.Sources) (string, error) {
	id := strings.TrimSuffix(spec.Image.ID, "/versions/latest")
	if !isInGallery(id) {
		return id, nil
	}
	definition, hasVersion, err := definitionOf(id)
	if err != nil {
		return id, err
	}
	compute, err := a.computeIn(definition.SubscriptionID)
	if err != nil {
		return id, err
	}
	found, err := compute.NewGalleryImagesClient().Get(ctx, definition.ResourceGroupName, definition.Parent.Name, definition.Name, nil)
	properties := Value(found.Properties)
	if err = cmp.Or(err, checkWindows(id, string(Value(properties.OSType)), string(Value(properties.Architecture)))); err != nil || hasVersion {
		return id, err
	}
	return sources.Image(ctx, spec.Location, func() (string, error) {
		all, err := a.galleryVersions(ctx, id)
		if usable := usableVersions(id, spec.Location, all); err == nil && len(usable) > 0 {
			return usable[0].ID, nil
		}
		return "", cmp.Or(err, noVersion(id+"/versions/latest"))
	}, func(pinned string) error {
		_, err := memo.Of(&a.known, pinned, factLife, func() (bool, error) {
			image, err := a.describeImage(ctx, spec.Location, pinned)
			if image.IsWithdrawn {
				err = cloud.Withdrawn(imageField, pinned, errors.New("the gallery does not list it"))
			}
			return true, err
		})
		return err
	})
}

// definitionOf takes the ID of a gallery image, or of one of its versions.
func definitionOf(id string) (definition *arm.ResourceID, hasVersion bool, err error) {
	if definition, err = arm.ParseResourceID(id); err != nil {
		return nil, false, cloud.InvalidSpec.At("spec.azure.image.id", "%w", err).Advise("correct it")
	}
	if strings.HasSuffix(strings.ToLower(definition.ResourceType.Type), "versions") {
		return definition.Parent, true, nil
	}
	return definition, false, nil
}

func (a *account) galleryVersions(ctx context.Context, id string) (versions []*armcompute.GalleryImageVersion, _ error) {
	definition, _, err := definitionOf(id)
	if err != nil {
		return nil, err
	}
	compute, err := a.computeIn(definition.SubscriptionID)
	if err != nil {
		return nil, err
	}
	pages := compute.NewGalleryImageVersionsClient().NewListByGalleryImagePager(definition.ResourceGroupName, definition.Parent.Name, definition.Name, nil)
	err = EachPage(ctx, pages, func(page armcompute.GalleryImageVersionsClientListByGalleryImageResponse) {
		versions = append(versions, page.Value...)
	})
	return versions, err
}

// mayBeLatest is Azure's own rule. A gallery names regions as people do, such as West Europe.
func mayBeLatest(v armcompute.GalleryImageVersionProperties, location string) bool {
	profile := Value(v.PublishingProfile)
	for _, region := range profile.TargetRegions {
		if strings.EqualFold(strings.ReplaceAll(Value(region.Name), " ", ""), location) {
			return Value(v.ProvisioningState) == armcompute.GalleryProvisioningStateSucceeded && !Value(profile.ExcludeFromLatest) && !Value(region.ExcludeFromLatest)
		}
	}
	return false
}

func checkWindows(image, system, architecture string) error {
	if system != "Windows" || cmp.Or(architecture, "x64") != "x64" {
		return cloud.NotWindows(imageField, image)
	}
	return nil
}

func noVersion(image string) error {
	return cloud.ImageUnavailable.At(imageField, "image %s has no version", image).Advise("correct it")
}

// highestFirst compares numbers. Azure lists versions as text.
func highestFirst(versions []string) []string {
	versions = slices.DeleteFunc(versions, func(text string) bool { _, err := version.ParseGeneric(text); return err != nil })
	slices.SortFunc(versions, func(a, b string) int {
		order, _ := version.MustParseGeneric(b).Compare(a)
		return order
	})
	return versions
}
