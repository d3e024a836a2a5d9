package aws

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

const maxUserData = 16384

func (a *Account) launch(ctx context.Context, machine *cloud.Machine, userData []byte) error {
	spec := machine.Spec.AWS
	if len(userData) > maxUserData {
		return cloud.InvalidSpec.Errorf("the bootstrap data is %d bytes, and EC2 takes %d; shrink it", len(userData), maxUserData)
	}
	input, err := a.launchInput(ctx, machine)
	if err != nil {
		return err
	}
	input.ClientToken, input.UserData = &machine.ID, new(base64.StdEncoding.EncodeToString(userData))
	if spec.RDP != nil {
		group, err := a.ensureRDPGroup(ctx, machine)
		if err != nil {
			return err
		}
		input.NetworkInterfaces[0].Groups = append(slices.Clone(spec.SecurityGroupIDs), group)
	}
	// These two say that an earlier call has used the token. Only a listing can tell whether that made an instance.
	if _, err := a.EC2.RunInstances(ctx, input); Code(err) != "IdempotentParameterMismatch" && Code(err) != "IdempotentInstanceTerminated" {
		return err
	}
	return nil
}

func (a *Account) launchInput(ctx context.Context, machine *cloud.Machine) (*ec2.RunInstancesInput, error) {
	spec := machine.Spec.AWS
	image, err := a.image(ctx, spec.Image.ID)
	if err != nil {
		return nil, err
	}
	root := spec.RootVolume
	root.SizeGiB = rootSize(spec, image)
	input := &ec2.RunInstancesInput{
		MinCount: new(int32(1)), MaxCount: new(int32(1)),
		ImageId: image.ImageId, InstanceType: types.InstanceType(spec.InstanceType), KeyName: optional(spec.KeyName),
		NetworkInterfaces: []types.InstanceNetworkInterfaceSpecification{{
			DeviceIndex: new(int32(0)), SubnetId: &spec.SubnetID, Groups: spec.SecurityGroupIDs, AssociatePublicIpAddress: new(spec.HasPublicIP()), DeleteOnTermination: new(true),
		}},
		// What is left out here has the account's default.
		MetadataOptions: &types.InstanceMetadataOptionsRequest{
			// With one hop, pods cannot read the user data.
			HttpEndpoint: types.InstanceMetadataEndpointStateEnabled, HttpTokens: types.HttpTokensStateRequired, HttpPutResponseHopLimit: new(int32(1)),
			// With these on, no tag's key may have a slash, and the cluster's has.
			InstanceMetadataTags: types.InstanceMetadataTagsStateDisabled,
		},
		BlockDeviceMappings: []types.BlockDeviceMapping{volume(image.RootDeviceName, root)},
		Placement:           placementOf(spec), CapacityReservationSpecification: reservationOf(spec),
	}
	for i, data := range spec.DataVolumes {
		input.BlockDeviceMappings = append(input.BlockDeviceMappings, volume(new(fmt.Sprintf("xvd%c", 'f'+i)), data))
	}
	tags := machine.Tags()
	tags["Name"] = cmp.Or(tags["Name"], machine.Name)
	for _, kind := range []types.ResourceType{types.ResourceTypeInstance, types.ResourceTypeVolume, types.ResourceTypeNetworkInterface} {
		input.TagSpecifications = append(input.TagSpecifications, TagSpecification(kind, tags))
	}
	if profile := spec.InstanceProfile; strings.HasPrefix(profile, "arn:") {
		input.IamInstanceProfile = &types.IamInstanceProfileSpecification{Arn: &profile}
	} else if profile != "" {
		input.IamInstanceProfile = &types.IamInstanceProfileSpecification{Name: &profile}
	}
	if spec.Spot != nil {
		input.InstanceMarketOptions = &types.InstanceMarketOptionsRequest{MarketType: types.MarketTypeSpot, SpotOptions: &types.SpotMarketOptions{
			MaxPrice: optional(spec.Spot.MaxPrice), SpotInstanceType: types.SpotInstanceTypeOneTime,
		}}
	}
	if machine.Needs.HyperV || spec.CPUOptions.NestedVirtualization == "enabled" {
		info, err := a.instanceType(ctx, spec)
		if err != nil {
			return nil, err
		} else if !aws.ToBool(info.BareMetal) {
			input.CpuOptions = &types.CpuOptionsRequest{NestedVirtualization: types.NestedVirtualizationSpecificationEnabled}
		}
	}
	return input, nil
}

func rootSize(spec *infrav1.AWSMachine, image types.Image) int32 {
	return cmp.Or(spec.RootVolume.SizeGiB, max(cloud.DefaultRootGiB, rootGiB(image)))
}

// rootGiB is the size of an image's own root volume.
func rootGiB(image types.Image) int32 {
	for _, mapping := range image.BlockDeviceMappings {
		if mapping.Ebs != nil && aws.ToString(mapping.DeviceName) == aws.ToString(image.RootDeviceName) {
			return aws.ToInt32(mapping.Ebs.VolumeSize)
		}
	}
	return 0
}

func volume(device *string, spec infrav1.AWSVolume) types.BlockDeviceMapping {
	return types.BlockDeviceMapping{DeviceName: device, Ebs: &types.EbsBlockDevice{
		VolumeSize: &spec.SizeGiB, VolumeType: types.VolumeType(cmp.Or(spec.Type, "gp3")), Iops: optional(spec.IOPS), Throughput: optional(spec.Throughput),
		Encrypted: new(true), KmsKeyId: optional(spec.KMSKeyID), DeleteOnTermination: new(true),
	}}
}

// TagSpecification sorts the tags, because a repeated request must be the same.
func TagSpecification(kind types.ResourceType, tags map[string]string) types.TagSpecification {
	specification := types.TagSpecification{ResourceType: kind}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		specification.Tags = append(specification.Tags, types.Tag{Key: &key, Value: new(tags[key])})
	}
	return specification
}

// markRefusal knows a launch that EC2 has turned down. After a time-out or a server's error it may have gone through.
// An RDP group is made before the launch, and may be listed late too.
func markRefusal(machine *cloud.Machine, err error) error {
	known, _ := errors.AsType[*cloud.Error](Explain(err))
	marked := *known
	marked.Refused = known.Kind != cloud.Transient && known.Kind != cloud.Other && machine.Spec.AWS.RDP == nil
	return &marked
}
