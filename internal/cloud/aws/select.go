package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/memo"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// maxGroups is the most that an account can be allowed on one network interface.
const maxGroups = 16

func filtersOf(given []infrav1.AWSFilter, more ...types.Filter) []types.Filter {
	for _, filter := range given {
		more = append(more, Filter(filter.Name, filter.Values...))
	}
	return more
}

// selectSubnet settles the spec's subnet filters. Matches in the workers' VPC, if that is known, come before others.
func (a *Account) selectSubnet(ctx context.Context, machine *cloud.Machine, workersVPC string) error {
	const field = "spec.aws.subnet"
	spec := machine.Spec.AWS
	if spec.Subnet == nil {
		return nil
	}
	found, err := memo.Of(&a.known, fmt.Sprintf("subnets %q", spec.Subnet.Filters), factLife, func() (*ec2.DescribeSubnetsOutput, error) {
		return a.EC2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{Filters: filtersOf(spec.Subnet.Filters)})
	})
	if err != nil {
		return err
	}
	only := func(all []types.Subnet, keep func(types.Subnet) bool) []types.Subnet {
		return slices.DeleteFunc(slices.Clone(all), func(subnet types.Subnet) bool { return !keep(subnet) })
	}
	if spec.SubnetID != "" {
		if len(only(found.Subnets, func(s types.Subnet) bool { return aws.ToString(s.SubnetId) == spec.SubnetID })) == 0 {
			return cloud.InvalidSpec.At(field, "its filters do not match the subnetID %s", spec.SubnetID).Advise("remove one of the two")
		}
		return nil
	}
	matches := only(found.Subnets, func(s types.Subnet) bool { return aws.ToString(s.VpcId) == workersVPC })
	if len(matches) == 0 {
		matches = found.Subnets
	}
	if slices.ContainsFunc(matches, func(s types.Subnet) bool { return aws.ToString(s.VpcId) != aws.ToString(matches[0].VpcId) }) {
		return cloud.InvalidSpec.At(field, "its filters match subnets of several VPCs").Advise("add the filter vpc-id")
	}
	matches = only(matches, func(s types.Subnet) bool {
		return machine.FailureDomain == "" || aws.ToString(s.AvailabilityZone) == machine.FailureDomain
	})
	if len(matches) == 0 {
		return cloud.InvalidSpec.At(field, "its filters match no subnet in %s", cmp.Or(machine.FailureDomain, spec.Region)).NotHere().Advise("correct them, or tag one there")
	}
	spec.SubnetID = *slices.MinFunc(matches, func(x, y types.Subnet) int {
		return cmp.Or(cmp.Compare(aws.ToString(x.AvailabilityZone), aws.ToString(y.AvailabilityZone)), cmp.Compare(*x.SubnetId, *y.SubnetId))
	}).SubnetId
	return nil
}

// selectGroups adds to the spec's IDs the groups that its references stand for. Doing it again changes nothing.
// Like CAPA and OpenShift, it passes over a filter of securityGroups without a match: a group only ever allows traffic.
func (a *Account) selectGroups(ctx context.Context, machine *cloud.Machine, vpc string) error {
	spec := machine.Spec.AWS
	for i, reference := range slices.Concat(spec.SecurityGroups, spec.AdditionalSecurityGroups) {
		ids, err := a.groupsOf(ctx, reference, vpc)
		switch named := len(spec.SecurityGroups); {
		case err != nil:
			return err
		case len(ids) > 0:
		case i >= named:
			return cloud.InvalidSpec.At(fmt.Sprintf("spec.aws.additionalSecurityGroups[%d]", i-named), "its filters match no security group in %s", vpc).Advise("correct or remove it")
		// EC2 would use the VPC's default group.
		case i == named-1 && len(spec.SecurityGroupIDs) == 0:
			return cloud.InvalidSpec.At("spec.aws.securityGroups", "its filters match no security group in %s", vpc).Advise("correct or remove them")
		default:
			machine.Unchecked = append(machine.Unchecked, fmt.Sprintf("whether the node works without spec.aws.securityGroups[%d], whose filters match no security group in %s", i, vpc))
		}
		for _, id := range ids {
			if !slices.Contains(spec.SecurityGroupIDs, id) {
				spec.SecurityGroupIDs = append(spec.SecurityGroupIDs, id)
			}
		}
	}
	if len(spec.SecurityGroupIDs) > maxGroups {
		return cloud.InvalidSpec.At("spec.aws", "the instance would have %d security groups, and EC2 allows at most %d", len(spec.SecurityGroupIDs), maxGroups).
			Advise("narrow securityGroups and additionalSecurityGroups")
	}
	return nil
}

// groupsOf leaves out CAPW's RDP groups, which have the user's tags too.
func (a *Account) groupsOf(ctx context.Context, reference infrav1.AWSResourceReference, vpc string) ([]string, error) {
	if reference.ID != "" {
		return []string{reference.ID}, nil
	}
	return memo.Of(&a.known, fmt.Sprintf("groups %s %q", vpc, reference.Filters), factLife, func() (ids []string, _ error) {
		found, err := a.EC2.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{Filters: filtersOf(reference.Filters, Filter("vpc-id", vpc))})
		if err != nil {
			return nil, err
		}
		for _, group := range found.SecurityGroups {
			if !strings.HasPrefix(aws.ToString(group.GroupName), rdpGroupPrefix) {
				ids = append(ids, aws.ToString(group.GroupId))
			}
		}
		slices.Sort(ids)
		return ids, nil
	})
}
