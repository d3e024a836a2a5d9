package aws

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/capw-project/cluster-api-provider-windows/internal/base/memo"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// ifAllowed is memo.Of for a look-up that a launch can do without. It remembers a denial too.
func ifAllowed[T any](a *Account, key string, life time.Duration, load func() (T, error)) (_ T, isAllowed bool, err error) {
	type answer struct {
		value     T
		isAllowed bool
	}
	got, err := memo.Of(&a.known, key, life, func() (answer, error) {
		value, err := load()
		if Code(err) == "UnauthorizedOperation" {
			return answer{}, nil
		}
		return answer{value, true}, err
	})
	return got.value, got.isAllowed, err
}

// checkReferences refuses a placed Machine that names something which a launch would not find.
func (a *Account) checkReferences(ctx context.Context, machine *cloud.Machine) error {
	spec := machine.Spec.AWS
	subnet, err := a.Subnet(ctx, spec.SubnetID)
	if err != nil {
		return err
	}
	vpc, zone := aws.ToString(subnet.VpcId), aws.ToString(subnet.AvailabilityZone)
	hasOtherZones := machine.Spec.Fallback != nil && len(machine.Spec.Fallback.Zones) > 0
	about := func(name string) string {
		if name == "" {
			return ""
		}
		return fmt.Sprintln(name, zone, spec.InstanceType, spec.Tenancy, spec.PlacementGroupPartition, hasOtherZones)
	}
	for _, check := range []struct {
		what, right string
		// about is all that the answer depends on. Without it there is nothing to check.
		about string
		run   func() error
	}{
		{"the security groups", "ec2:DescribeSecurityGroups", vpc + strings.Join(spec.SecurityGroupIDs, ","), func() error { return a.checkGroups(ctx, vpc, spec.SecurityGroupIDs) }},
		{"whether the zone offers the instance type", "ec2:DescribeInstanceTypeOfferings", zone + spec.InstanceType, func() error { return a.checkOffering(ctx, zone, spec.InstanceType) }},
		{"the key pair", "ec2:DescribeKeyPairs", spec.KeyName, func() error { return a.checkKeyName(ctx, spec.KeyName) }},
		{"the capacity reservation", "ec2:DescribeCapacityReservations", about(spec.CapacityReservationID), func() error { return a.checkReservation(ctx, spec, zone) }},
		{"the host", "ec2:DescribeHosts", about(spec.HostID), func() error { return a.checkHost(ctx, spec, zone) }},
		{"the placement group", "ec2:DescribePlacementGroups", about(spec.PlacementGroupName), func() error { return a.checkPlacementGroup(ctx, spec, hasOtherZones) }},
		{"the instance profile", "ec2:RunInstances or iam:PassRole", spec.InstanceProfile, func() error { return a.checkProfile(ctx, machine) }},
	} {
		if check.about == "" {
			continue
		}
		// A refusal is not remembered, and what goes missing meanwhile fails the launch.
		_, isAllowed, err := ifAllowed(a, check.right+" "+check.about, 10*time.Minute, func() (struct{}, error) { return struct{}{}, check.run() })
		if err != nil {
			return err
		} else if !isAllowed {
			machine.NotChecked(check.what, check.right)
		}
	}
	return nil
}

func (a *Account) checkGroups(ctx context.Context, vpc string, ids []string) error {
	found, err := a.EC2.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{Filters: []types.Filter{Filter("group-id", ids...)}})
	if err != nil {
		return err
	}
	for _, id := range ids {
		if !slices.ContainsFunc(found.SecurityGroups, func(group types.SecurityGroup) bool { return aws.ToString(group.GroupId) == id }) {
			return cloud.InvalidSpec.At("spec.aws.securityGroupIDs", "the region has no group %s", id).Advise("name one of %s, which has the subnet", vpc)
		}
	}
	return nil
}

// ZonesOffering lists the zones that have an instance type.
func (a *Account) ZonesOffering(ctx context.Context, instanceType string) (zones []string, err error) {
	found, err := a.EC2.DescribeInstanceTypeOfferings(ctx, &ec2.DescribeInstanceTypeOfferingsInput{
		LocationType: types.LocationTypeAvailabilityZone, Filters: []types.Filter{Filter("instance-type", instanceType)},
	})
	if err != nil {
		return nil, err
	}
	for _, offering := range found.InstanceTypeOfferings {
		zones = append(zones, aws.ToString(offering.Location))
	}
	slices.Sort(zones)
	return zones, nil
}

func (a *Account) checkOffering(ctx context.Context, zone, instanceType string) error {
	zones, err := a.ZonesOffering(ctx, instanceType)
	if err == nil && !slices.Contains(zones, zone) {
		return cloud.InvalidSpec.At("spec.aws.instanceType", "%s does not offer %s", zone, instanceType).NotHere().Advise("choose another type, or a subnet in one of %v", zones)
	}
	return err
}

func (a *Account) checkKeyName(ctx context.Context, name string) error {
	found, err := a.EC2.DescribeKeyPairs(ctx, &ec2.DescribeKeyPairsInput{KeyNames: []string{name}})
	if Code(err) == "InvalidKeyPair.NotFound" || (err == nil && len(found.KeyPairs) == 0) {
		return cloud.InvalidSpec.At("spec.aws.keyName", "the region has no key pair %q", name).AdviseEach("import it", "import it, or remove the field")
	}
	return err
}

// checkProfile asks EC2 for a dry run, which needs neither a right in IAM nor a route to it. What else that refuses, the
// launch would too.
func (a *Account) checkProfile(ctx context.Context, machine *cloud.Machine) error {
	input, err := a.launchInput(ctx, machine)
	if err != nil {
		return err
	}
	input.DryRun = new(true)
	_, err = a.EC2.RunInstances(ctx, input)
	if Code(err) == "InvalidParameterValue" && strings.Contains(err.Error(), "iamInstanceProfile") {
		return cloud.InvalidSpec.At("spec.aws.instanceProfile", "the account has no instance profile %q", machine.Spec.AWS.InstanceProfile).
			AdviseEach("make it", "give a profile's name or ARN, and not its role's")
	}
	return err
}
