package aws

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// capacityOf lacks the disk and the zone, which depend on the image and the subnet.
func capacityOf(spec *infrav1.AWSMachine, info *types.InstanceTypeInfo) *cloud.Capacity {
	capacity := &cloud.Capacity{
		CPUs: int64(aws.ToInt32(info.VCpuInfo.DefaultVCpus)), MemoryMiB: aws.ToInt64(info.MemoryInfo.SizeInMiB), Size: spec.InstanceType, Region: spec.Region,
	}
	if info.NetworkInfo != nil {
		capacity.PodAddresses = max(int64(aws.ToInt32(info.NetworkInfo.Ipv4AddressesPerInterface))-1, 0)
	}
	if info.GpuInfo != nil {
		for _, gpu := range info.GpuInfo.Gpus {
			// A part of a GPU has no count, and is one device to Windows.
			capacity.GPUs += int64(max(aws.ToInt32(gpu.Count), 1))
			capacity.GPUMaker = strings.ToLower(aws.ToString(gpu.Manufacturer))
		}
	}
	return capacity
}

// checkFit holds the instance type against a resolved image and the rest of the spec, and notes the root volume's size.
func (a *Account) checkFit(ctx context.Context, spec *infrav1.AWSMachine, capacity *cloud.Capacity) error {
	info, err := a.instanceType(ctx, spec)
	if err != nil {
		return err
	}
	image, err := a.image(ctx, spec.Image.ID)
	if err != nil {
		return err
	}
	capacity.DiskGiB = int64(rootSize(spec, image))
	var why string
	switch mode := image.BootMode; {
	case mode != "" && mode != types.BootModeValuesUefiPreferred && lacks(info.SupportedBootModes, types.BootModeType(mode)):
		why = "cannot boot with " + string(mode) + ", which image " + spec.Image.ID + " needs"
	case info.NetworkInfo != nil && info.NetworkInfo.EnaSupport == types.EnaSupportRequired && image.EnaSupport != nil && !*image.EnaSupport:
		why = "needs ENA, which image " + spec.Image.ID + " lacks"
	case spec.Spot != nil && lacks(info.SupportedUsageClasses, types.UsageClassTypeSpot):
		why = "is not sold as spot"
	case spec.Tenancy == "host" && !aws.ToBool(info.DedicatedHostsSupported):
		why = "does not run on Dedicated Hosts"
	default:
		return nil
	}
	return cloud.InvalidSpec.At("spec.aws.instanceType", "%s %s", spec.InstanceType, why).Advise("choose another")
}

// lacks is false if EC2 has not told what a type supports.
func lacks[T comparable](supported []T, wanted T) bool {
	return len(supported) > 0 && !slices.Contains(supported, wanted)
}
