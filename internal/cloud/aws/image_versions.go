package aws

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/compat"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// stockName is that of AWS's own images, which it makes private after some months.
var stockName = regexp.MustCompile(`^(Windows_Server-(\d{4})-.*-)\d{4}\.\d\d\.\d\d$`)

const baseMonths, eksMonths = 3, 4

// ListImages implements cloud.ImageLister.
func (d *Driver) ListImages(ctx context.Context, machine *cloud.Machine, sources cloud.Sources, ids []string, versions bool) (_ *cloud.Catalog, err error) {
	defer func() { err = Explain(err) }()
	spec := machine.Spec.AWS
	if spec.Region == "" {
		if _, err := ChooseWorkers(ctx, machine, sources); err != nil || spec.Region == "" {
			return nil, cmp.Or(err, cloud.InvalidSpec.At("spec.aws.region", "there is no AWSCluster or worker to take it from").Advise("set it"))
		}
	}
	a, err := d.Account(ctx, machine)
	if err != nil {
		return nil, err
	}
	catalog, err := cloud.DescribeEach(ids, func(id string) (cloud.Image, error) {
		found, err := a.describeImage(ctx, id)
		if errors.Is(err, cloud.ErrWithdrawn) {
			return cloud.Image{IsWithdrawn: true}, nil
		}
		return versionOf(found), err
	})
	switch {
	case err != nil || !versions:
	case spec.Image.Selector != nil:
		catalog.Versions, err = a.selectImages(ctx, spec.Image.Selector)
	default:
		catalog.Versions, err = a.stockVersions(ctx, machine)
	}
	return catalog, err
}

// stockVersions are the one that AWS calls the latest, and those of the same owner and name before it.
func (a *Account) stockVersions(ctx context.Context, machine *cloud.Machine) ([]cloud.Image, error) {
	id, err := a.latestStock(ctx, machine)
	if err != nil {
		return nil, err
	}
	found, err := a.describeImage(ctx, id)
	if err != nil {
		return nil, err
	}
	latest, parts := versionOf(found), stockName.FindStringSubmatch(aws.ToString(found.Name))
	if parts == nil {
		return []cloud.Image{latest}, nil
	}
	all, err := a.selectImages(ctx, &infrav1.AMISelector{Owners: []string{aws.ToString(found.OwnerId)}, Name: parts[1] + "????.??.??"})
	return slices.Insert(slices.DeleteFunc(all, func(i cloud.Image) bool { return !i.Published.Before(latest.Published) }), 0, latest), err
}

// selectImages returns those that can be launched, newest first.
func (a *Account) selectImages(ctx context.Context, selector *infrav1.AMISelector) (images []cloud.Image, err error) {
	// With no owner, EC2 would search everybody's public images.
	if len(selector.Owners) == 0 {
		return nil, cloud.InvalidSpec.At("spec.aws.image.selector.owners", "anyone can publish an AMI that matches").Advise("list the accounts that you trust")
	}
	input := &ec2.DescribeImagesInput{Owners: selector.Owners, MaxResults: new(int32(1000))}
	if selector.Name != "" {
		input.Filters = append(input.Filters, Filter("name", selector.Name))
	}
	for _, key := range slices.Sorted(maps.Keys(selector.Tags)) {
		input.Filters = append(input.Filters, Filter("tag:"+key, selector.Tags[key]))
	}
	for _, filter := range selector.Filters {
		input.Filters = append(input.Filters, Filter(filter.Name, filter.Values...))
	}
	for pages := ec2.NewDescribeImagesPaginator(a.EC2, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, image := range page.Images {
			if isWindows(image) && image.State == types.ImageStateAvailable && !isDeprecated(image) {
				images = append(images, versionOf(image))
			}
		}
	}
	cloud.SortNewestFirst(images)
	return images, nil
}

// isDeprecated is needed since EC2 hides such an image from all but its owner.
func isDeprecated(image types.Image) bool {
	from, err := time.Parse(time.RFC3339, aws.ToString(image.DeprecationTime))
	return err == nil && !from.After(time.Now())
}

func versionOf(found types.Image) cloud.Image {
	image := cloud.Image{ID: aws.ToString(found.ImageId), Name: aws.ToString(found.Name)}
	// A date that cannot be read is an unknown one.
	image.Published, _ = time.Parse(time.RFC3339, aws.ToString(found.CreationDate))
	if parts := stockName.FindStringSubmatch(image.Name); parts != nil && aws.ToString(found.ImageOwnerAlias) == "amazon" && !image.Published.IsZero() {
		if image.Withdrawal = image.Published.AddDate(0, baseMonths, 0); strings.Contains(image.Name, "-EKS_Optimized-") {
			image.Withdrawal = image.Published.AddDate(0, eksMonths, 0)
		}
		for _, release := range compat.AllReleases {
			if release.Name == parts[2] {
				image.Build = release.Build
			}
		}
	}
	return image
}
