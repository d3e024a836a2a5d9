package azure

import (
	"cmp"
	"context"
	"errors"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// marketplaceDepth bounds the versions that are listed, since each takes a call. Microsoft adds about one a month.
const marketplaceDepth = 4

// datedVersion is Windows' build and revision, and the date. The marketplace tells that nowhere else.
var datedVersion = regexp.MustCompile(`^(\d{5}\.\d+)\.(\d{6})\d*$`)

// ListImages implements cloud.ImageLister.
func (d *Driver) ListImages(ctx context.Context, machine *cloud.Machine, sources cloud.Sources, ids []string, versions bool) (_ *cloud.Catalog, err error) {
	defer func() { err = Explain(err) }()
	spec := machine.Spec.Azure
	if spec.SubscriptionID == "" || spec.Location == "" {
		if err := d.Inherit(ctx, machine, sources); err != nil || spec.SubscriptionID == "" || spec.Location == "" {
			return nil, cmp.Or(err, cloud.InvalidSpec.Errorf("spec.azure.subscriptionID and location: there is no AzureCluster or worker VM to take them from; set them"))
		}
	}
	a, err := d.account(machine)
	if err != nil {
		return nil, err
	}
	catalog, err := cloud.DescribeEach(ids, func(id string) (cloud.Image, error) { return a.describeImage(ctx, spec.Location, id) })
	switch {
	case err != nil || !versions:
	case spec.Image.ID != "":
		id := strings.TrimSuffix(spec.Image.ID, "/versions/latest")
		var all []*armcompute.GalleryImageVersion
		all, err = a.galleryVersions(ctx, id)
		catalog.Versions = usableVersions(id, spec.Location, all)
	default:
		catalog.Versions, err = a.recentURNs(ctx, spec.Location, urnOf(spec.Image))
	}
	return catalog, err
}

func (a *account) recentURNs(ctx context.Context, location, latest string) (images []cloud.Image, err error) {
	urns, err := a.listURNs(ctx, location, latest)
	for _, urn := range urns[:min(len(urns), marketplaceDepth)] {
		image, err := a.describeImage(ctx, location, urn)
		if err != nil {
			return nil, err
		} else if !image.IsWithdrawn {
			images = append(images, image)
		}
	}
	return images, err
}

// describeImage has nothing to say of a managed image, or of one in a shared or community gallery.
func (a *account) describeImage(ctx context.Context, location, id string) (cloud.Image, error) {
	if part := strings.Split(id, ":"); len(part) == 4 {
		image := cloud.Image{ID: id, Name: part[2] + ":" + part[3]}
		if dated := datedVersion.FindStringSubmatch(part[3]); dated != nil {
			// Digits that are no date leave it unknown.
			image.Published, _ = time.Parse("060102", dated[2])
			image.Build = dated[1]
		}
		properties, err := a.getURN(ctx, location, id)
		if image.IsWithdrawn = errors.Is(err, cloud.ErrWithdrawn); image.IsWithdrawn {
			return image, nil
		}
		image.Withdrawal = Value(Value(properties.ImageDeprecationStatus).ScheduledDeprecationTime)
		return image, err
	}
	if !isInGallery(id) || !strings.EqualFold(path.Base(path.Dir(id)), "versions") {
		return cloud.Image{}, nil
	}
	definition := path.Dir(path.Dir(id))
	all, err := a.galleryVersions(ctx, definition)
	for _, v := range all {
		if Value(v.Name) == path.Base(id) {
			return galleryVersion(definition, v), err
		}
	}
	if err != nil && !IsNotFound(err) {
		return cloud.Image{}, err
	}
	return cloud.Image{Name: path.Base(definition) + ":" + path.Base(id), IsWithdrawn: true}, nil
}

// usableVersions are those that may be the latest, highest first.
func usableVersions(definition, location string, all []*armcompute.GalleryImageVersion) (images []cloud.Image) {
	byName := map[string]*armcompute.GalleryImageVersion{}
	var names []string
	for _, v := range all {
		if mayBeLatest(Value(v.Properties), location) {
			byName[Value(v.Name)], names = v, append(names, Value(v.Name))
		}
	}
	for _, name := range highestFirst(names) {
		images = append(images, galleryVersion(definition, byName[name]))
	}
	return images
}

func galleryVersion(definition string, v *armcompute.GalleryImageVersion) cloud.Image {
	return cloud.Image{
		ID: definition + "/versions/" + Value(v.Name), Name: path.Base(definition) + ":" + Value(v.Name),
		Published: Value(Value(Value(v.Properties).PublishingProfile).PublishedDate),
	}
}
