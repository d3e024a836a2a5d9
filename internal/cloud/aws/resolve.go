package aws

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/memo"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// factLife is how long the Machines of a pool share a look-up.
const factLife = 30 * time.Second

var providerID = regexp.MustCompile(`^aws:///(([a-z]+(?:-[a-z]+)+-\d+)[a-z0-9-]*)/(i-[0-9a-f]+)$`)

// Resolve implements cloud.Driver.
func (d *Driver) Resolve(ctx context.Context, machine *cloud.Machine, sources cloud.Sources) (capacity *cloud.Capacity, err error) {
	defer func() { err = Explain(err) }()
	spec := machine.Spec.AWS
	var workerIDs []string
	if spec.Region == "" || spec.SubnetID == "" || !spec.NamesGroups() || spec.InstanceProfile == "" || !hasClusterTag(&machine.Spec) {
		if workerIDs, err = ChooseWorkers(ctx, machine, sources); err != nil {
			return nil, err
		}
	}
	if spec.Region == "" {
		return nil, cloud.InvalidSpec.At("spec.aws.region", "there is no AWSCluster or worker to take it from").Advise("set it")
	}
	a, err := d.Account(ctx, machine)
	if err != nil {
		return nil, err
	}
	if capacity, err = a.CheckType(ctx, spec); err != nil {
		return nil, err
	}
	if err := a.checkNesting(ctx, machine); err != nil {
		return capacity, err
	}
	isEKS := spec.Image.Variant == "EKS"
	isBare := spec.Image.IsStock() && !isEKS
	if err := a.resolveImage(ctx, machine, sources); err != nil {
		return capacity, err
	}
	if err := a.checkFit(ctx, spec, capacity); err != nil {
		return capacity, err
	}
	worker, err := a.FollowWorker(ctx, machine, workerIDs)
	if err != nil {
		return capacity, err
	}
	subnet, err := a.Subnet(ctx, spec.SubnetID)
	if err != nil {
		return capacity, err
	}
	capacity.Zone = aws.ToString(subnet.AvailabilityZone)
	if err := a.selectGroups(ctx, machine, aws.ToString(subnet.VpcId)); err != nil {
		return capacity, err
	}
	if isEKS && spec.InstanceProfile == "" {
		return capacity, cloud.InvalidSpec.At("spec.aws.instanceProfile", "an EKS node joins with its IAM role, and there is no worker to take one from").Advise("set it")
	}
	spec.IPForwarding = machine.Needs.Forwarding(spec.IPForwarding, worker.SourceDestCheck != nil && !*worker.SourceDestCheck)
	if err := a.findWayOut(ctx, machine, worker, isBare); err != nil {
		return capacity, err
	}
	return capacity, a.checkReferences(ctx, machine)
}

// ChooseWorkers returns a few instance IDs, first those in the Machine's failure domain, and takes the region from them.
func ChooseWorkers(ctx context.Context, machine *cloud.Machine, sources cloud.Sources) ([]string, error) {
	workers, err := sources.Workers(ctx)
	spec := machine.Spec.AWS
	var inZone, others []string
	for _, worker := range workers {
		parts := providerID.FindStringSubmatch(worker)
		if parts == nil || cmp.Or(spec.Region, parts[2]) != parts[2] {
			continue
		}
		if spec.Region = parts[2]; parts[1] == machine.FailureDomain {
			inZone = append(inZone, parts[3])
		} else {
			others = append(others, parts[3])
		}
	}
	ids := slices.Concat(inZone, others)
	return ids[:min(len(ids), 20)], err
}

func (a *Account) instanceType(ctx context.Context, spec *infrav1.AWSMachine) (*types.InstanceTypeInfo, error) {
	found, err := memo.Of(&a.known, "type "+spec.InstanceType, time.Hour, func() (*ec2.DescribeInstanceTypesOutput, error) {
		return a.EC2.DescribeInstanceTypes(ctx, &ec2.DescribeInstanceTypesInput{InstanceTypes: []types.InstanceType{types.InstanceType(spec.InstanceType)}})
	})
	if err != nil || len(found.InstanceTypes) == 0 {
		return nil, cmp.Or(err, cloud.InvalidSpec.At("spec.aws.instanceType", "%s has no %s", spec.Region, spec.InstanceType).Advise("choose another"))
	}
	return &found.InstanceTypes[0], nil
}

func (a *Account) checkNesting(ctx context.Context, machine *cloud.Machine) error {
	const option = "spec.aws.cpuOptions.nestedVirtualization"
	spec := machine.Spec.AWS
	info, err := a.instanceType(ctx, spec)
	if err != nil {
		return err
	}
	canNest := slices.Contains(info.ProcessorInfo.SupportedFeatures, types.SupportedAdditionalProcessorFeatureNestedVirtualization)
	switch asked := spec.CPUOptions.NestedVirtualization; {
	case aws.ToBool(info.BareMetal) && asked != "":
		return cloud.InvalidSpec.At(option, "%s is bare metal, and always runs Hyper-V", spec.InstanceType).Advise("remove the field")
	case asked == "disabled" && machine.Needs.HyperV:
		return cloud.InvalidSpec.At(option, "the instance %s", cloud.NoNesting).Advise("remove the field")
	case asked == "enabled" && !canNest:
		return cloud.InvalidSpec.At(option, "%s does not have it", spec.InstanceType).Advise("choose a type that does, such as m8i.large")
	case machine.Needs.HyperV && !canNest && !aws.ToBool(info.BareMetal):
		return cloud.InvalidSpec.At("spec.aws.instanceType", "%s %s", spec.InstanceType, cloud.NoNesting).
			Advise("choose a type with nested virtualization, such as m8i.large, or bare metal")
	}
	return nil
}

// CheckType refuses an instance type that the region lacks, or on which the image would not work.
func (a *Account) CheckType(ctx context.Context, spec *infrav1.AWSMachine) (*cloud.Capacity, error) {
	info, err := a.instanceType(ctx, spec)
	if err != nil {
		return nil, err
	}
	switch {
	case !slices.Contains(info.ProcessorInfo.SupportedArchitectures, types.ArchitectureTypeX8664):
		return nil, cloud.InvalidSpec.At("spec.aws.instanceType", "%s: %s", spec.InstanceType, cloud.NotForArm)
	case info.GpuInfo != nil && spec.Image.IsStock() && !spec.OwnGPUDrivers:
		return nil, cloud.LacksGPUDrivers("spec.aws.instanceType", spec.InstanceType)
	}
	return capacityOf(spec, info), nil
}

// FollowWorker fills in from a worker what is still missing, and makes sure of the zone. It returns that worker, or an empty one.
func (a *Account) FollowWorker(ctx context.Context, machine *cloud.Machine, workerIDs []string) (worker *types.Instance, err error) {
	spec, inherited := machine.Spec.AWS, machine.Spec.AWS.SubnetID == ""
	worker = &types.Instance{}
	if len(workerIDs) > 0 {
		// A Node outlives its instance, and an instance that has ended has no subnet or groups.
		workers, err := memo.Of(&a.known, strings.Join(workerIDs, " "), factLife, func() ([]types.Instance, error) {
			return a.Instances(ctx, Filter("instance-id", workerIDs...), IsAlive)
		})
		if err != nil {
			return nil, err
		}
		// The zone counts most, and then whether it goes out as the VM is meant to.
		rank := func(i types.Instance) (rank int) {
			if machine.FailureDomain != "" && aws.ToString(i.Placement.AvailabilityZone) != machine.FailureDomain {
				rank += 2
			}
			if isPublic(&i) != spec.HasPublicIP() {
				rank++
			}
			return rank*len(workerIDs) + slices.Index(workerIDs, *i.InstanceId)
		}
		if len(workers) > 0 {
			*worker = slices.MinFunc(workers, func(x, y types.Instance) int { return rank(x) - rank(y) })
		}
	}
	if err := a.selectSubnet(ctx, machine, aws.ToString(worker.VpcId)); err != nil {
		return nil, err
	}
	if inherit(&machine.Spec, worker); spec.SubnetID == "" || !spec.NamesGroups() {
		return nil, cloud.InvalidSpec.At("spec.aws.subnetID and securityGroupIDs", "there is no AWSCluster or worker to take them from").NotHere().Advise("set them")
	}
	subnet, err := a.Subnet(ctx, spec.SubnetID)
	if zone := aws.ToString(subnet.AvailabilityZone); err == nil && cmp.Or(machine.FailureDomain, zone) != zone {
		fix := map[bool]string{true: "no worker is there to take a subnet from; set spec.aws.subnetID", false: "change one of the two"}[inherited]
		return nil, cloud.InvalidSpec.At("", "subnet %s is in %s, but the Machine's failure domain is %s", spec.SubnetID, zone, machine.FailureDomain).NotHere().Advise("%s", fix)
	}
	return worker, err
}

func isPublic(instance *types.Instance) bool { return aws.ToString(instance.PublicIpAddress) != "" }

// isClusterTag knows the tag by which AWS's cloud provider finds a cluster's instances and groups.
func isClusterTag(key string) bool { return strings.HasPrefix(key, "kubernetes.io/cluster/") }

func hasClusterTag(spec *infrav1.WindowsMachineSpec) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(spec.AdditionalTags)), isClusterTag)
}

func inherit(machine *infrav1.WindowsMachineSpec, worker *types.Instance) {
	for _, tag := range worker.Tags {
		if key := aws.ToString(tag.Key); isClusterTag(key) && !hasClusterTag(machine) {
			tags := map[string]string{key: aws.ToString(tag.Value)}
			maps.Copy(tags, machine.AdditionalTags)
			machine.AdditionalTags = tags
		}
	}
	spec := machine.AWS
	spec.SubnetID = cmp.Or(spec.SubnetID, aws.ToString(worker.SubnetId))
	if worker.IamInstanceProfile != nil {
		spec.InstanceProfile = cmp.Or(spec.InstanceProfile, aws.ToString(worker.IamInstanceProfile.Arn))
	}
	if spec.NamesGroups() {
		return
	}
	for _, group := range worker.SecurityGroups {
		// RDP is never open unasked.
		if !strings.HasPrefix(aws.ToString(group.GroupName), rdpGroupPrefix) {
			spec.SecurityGroupIDs = append(spec.SecurityGroupIDs, aws.ToString(group.GroupId))
		}
	}
}

// Subnet fails if there is none of that ID.
func (a *Account) Subnet(ctx context.Context, id string) (types.Subnet, error) {
	return memo.Of(&a.known, id, factLife, func() (types.Subnet, error) {
		found, err := a.EC2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{SubnetIds: []string{id}})
		if err != nil || len(found.Subnets) == 0 {
			return types.Subnet{}, cmp.Or(err, cloud.InvalidSpec.At("spec.aws.subnetID", "there is no subnet %s", id).Advise("correct it"))
		}
		return found.Subnets[0], nil
	})
}
