package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"k8s.io/apimachinery/pkg/util/version"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/memo"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// resolveImage leaves an ID.
func (a *Account) resolveImage(ctx context.Context, machine *cloud.Machine, sources cloud.Sources) error {
	image := &machine.Spec.AWS.Image
	check := func(id string) error {
		found, err := a.image(ctx, id)
		if size := machine.Spec.AWS.RootVolume.SizeGiB; err == nil && size != 0 && size < rootGiB(found) {
			return cloud.InvalidSpec.At("spec.aws.rootVolume.sizeGiB", "the volume of image %s has %d GiB", id, rootGiB(found)).Advise("ask for at least that")
		}
		return err
	}
	if image.ID != "" {
		return check(image.ID)
	}
	id, err := sources.Image(ctx, machine.Spec.AWS.Region, func() (string, error) {
		if image.Selector == nil {
			return a.latestStock(ctx, machine)
		}
		matches, err := a.selectImages(ctx, image.Selector)
		if err != nil || len(matches) == 0 {
			return "", cmp.Or(err, cloud.ImageUnavailable.At("spec.aws.image.selector", "no available Windows AMI for x86-64 in %s matches", machine.Spec.AWS.Region).
				Advise("correct it, or share the AMI with this account"))
		}
		return matches[0].ID, nil
	}, check)
	if err == nil {
		*image = infrav1.AWSImage{ID: id}
	}
	return err
}

func (a *Account) latestStock(ctx context.Context, machine *cloud.Machine) (string, error) {
	image := machine.Spec.AWS.Image
	parameter := fmt.Sprintf("/aws/service/ami-windows-latest/Windows_Server-%s-English-%s-", cmp.Or(image.Release, "2022"), cmp.Or(image.Installation, "Core"))
	if image.Variant != "EKS" {
		parameter += "Base"
	} else if kubernetes, err := version.ParseGeneric(machine.KubernetesVersion); err == nil {
		parameter += fmt.Sprintf("EKS_Optimized-1.%d/image_id", kubernetes.Minor())
	} else {
		return "", cloud.InvalidSpec.At("spec.aws.image.variant", "EKS needs the Machine's Kubernetes version").Advise("set it")
	}
	found, err := a.ssm.GetParameter(ctx, &ssm.GetParameterInput{Name: &parameter})
	if Code(err) == "ParameterNotFound" {
		return "", cloud.ImageUnavailable.Errorf("ParameterNotFound: AWS publishes no %s; choose another release or Kubernetes version", parameter)
	} else if err != nil {
		return "", err
	}
	return aws.ToString(found.Parameter.Value), nil
}

func (a *Account) image(ctx context.Context, id string) (types.Image, error) {
	return memo.Of(&a.known, id, factLife, func() (types.Image, error) {
		image, err := a.describeImage(ctx, id)
		if err == nil && !isWindows(image) {
			err = cloud.NotWindows("spec.aws.image", id)
		}
		return image, err
	})
}

func (a *Account) describeImage(ctx context.Context, id string) (types.Image, error) {
	found, err := a.EC2.DescribeImages(ctx, &ec2.DescribeImagesInput{ImageIds: []string{id}})
	if err != nil && cloud.KindOf(Explain(err)) != cloud.ImageUnavailable {
		return types.Image{}, err
	}
	if err != nil || len(found.Images) == 0 {
		return types.Image{}, cloud.Withdrawn("spec.aws.image", id, cmp.Or(Explain(err), errNotListed))
	}
	return found.Images[0], nil
}

func isWindows(image types.Image) bool {
	return strings.EqualFold(string(image.Platform), "windows") && image.Architecture == types.ArchitectureValuesX8664
}

var errNotListed = errors.New("AWS does not list it")
