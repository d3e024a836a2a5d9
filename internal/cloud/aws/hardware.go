package aws

import (
	"cmp"
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// placementOf is nil if the spec leaves the hardware to EC2.
func placementOf(spec *infrav1.AWSMachine) *types.Placement {
	placement := types.Placement{
		Tenancy: types.Tenancy(spec.Tenancy), HostId: optional(spec.HostID), GroupName: optional(spec.PlacementGroupName), PartitionNumber: optional(spec.PlacementGroupPartition),
	}
	if placement.Tenancy == types.TenancyHost {
		placement.Affinity = optional(spec.HostAffinity)
	}
	return optional(placement)
}

func reservationOf(spec *infrav1.AWSMachine) *types.CapacityReservationSpecification {
	if spec.CapacityReservationID != "" {
		return &types.CapacityReservationSpecification{CapacityReservationTarget: &types.CapacityReservationTarget{CapacityReservationId: &spec.CapacityReservationID}}
	}
	return optional(types.CapacityReservationSpecification{CapacityReservationPreference: map[string]types.CapacityReservationPreference{
		"Open": types.CapacityReservationPreferenceOpen, "None": types.CapacityReservationPreferenceNone,
		"CapacityReservationsOnly": types.CapacityReservationPreferenceCapacityReservationsOnly,
	}[spec.CapacityReservationPreference]})
}

// isUnknown knows EC2's answers to a name or ID that it does not have.
func isUnknown(err error) bool {
	code := Code(err)
	return strings.HasSuffix(code, ".NotFound") || strings.HasSuffix(code, ".Unknown") || strings.HasSuffix(code, ".Malformed")
}

const moveThere = "put the Machine there, with its failure domain or spec.aws.subnetID"

func (a *Account) checkReservation(ctx context.Context, spec *infrav1.AWSMachine, zone string) error {
	const field = "spec.aws.capacityReservationId"
	id := spec.CapacityReservationID
	found, err := a.EC2.DescribeCapacityReservations(ctx, &ec2.DescribeCapacityReservationsInput{CapacityReservationIds: []string{id}})
	if isUnknown(err) || (err == nil && len(found.CapacityReservations) == 0) {
		return cloud.InvalidSpec.At(field, "%s has no reservation %s", spec.Region, id).Advise("correct it, or share it with this account")
	} else if err != nil {
		return err
	}
	switch r := found.CapacityReservations[0]; {
	case r.State != types.CapacityReservationStateActive:
		return cloud.InvalidSpec.At(field, "%s is %s", id, r.State).Advise("name one that is active")
	case !strings.HasPrefix(string(r.InstancePlatform), "Windows"):
		return cloud.InvalidSpec.At(field, "%s is for %s", id, r.InstancePlatform).Advise("name one for Windows")
	case aws.ToString(r.InstanceType) != spec.InstanceType:
		return cloud.InvalidSpec.At(field, "%s is for %s", id, aws.ToString(r.InstanceType)).Advise("set spec.aws.instanceType to that")
	case aws.ToString(r.AvailabilityZone) != zone:
		return cloud.InvalidSpec.At(field, "%s is in %s, and the subnet in %s", id, aws.ToString(r.AvailabilityZone), zone).Advise(moveThere)
	case string(r.Tenancy) != cmp.Or(spec.Tenancy, "default"):
		return cloud.InvalidSpec.At(field, "%s has the tenancy %s", id, r.Tenancy).Advise("set spec.aws.tenancy to that")
	}
	return nil
}

func (a *Account) checkHost(ctx context.Context, spec *infrav1.AWSMachine, zone string) error {
	const field = "spec.aws.hostID"
	found, err := a.EC2.DescribeHosts(ctx, &ec2.DescribeHostsInput{HostIds: []string{spec.HostID}})
	if isUnknown(err) || (err == nil && (len(found.Hosts) == 0 || strings.HasPrefix(string(found.Hosts[0].State), "released"))) {
		return cloud.InvalidSpec.At(field, "%s has no host %s", spec.Region, spec.HostID).Advise("correct it")
	} else if err != nil {
		return err
	}
	host := found.Hosts[0]
	properties := cmp.Or(host.HostProperties, &types.HostProperties{})
	// A host takes one type, or all of one family.
	takes := cmp.Or(aws.ToString(properties.InstanceType), aws.ToString(properties.InstanceFamily), spec.InstanceType)
	switch family, _, _ := strings.Cut(spec.InstanceType, "."); {
	case takes != spec.InstanceType && takes != family:
		return cloud.InvalidSpec.At(field, "%s takes only %s", spec.HostID, takes).Advise("choose another host or instance type")
	case aws.ToString(host.AvailabilityZone) != zone:
		return cloud.InvalidSpec.At(field, "%s is in %s, and the subnet in %s", spec.HostID, aws.ToString(host.AvailabilityZone), zone).Advise(moveThere)
	}
	return nil
}

func (a *Account) checkPlacementGroup(ctx context.Context, spec *infrav1.AWSMachine, hasOtherZones bool) error {
	const field = "spec.aws.placementGroupName"
	name := spec.PlacementGroupName
	found, err := a.EC2.DescribePlacementGroups(ctx, &ec2.DescribePlacementGroupsInput{GroupNames: []string{name}})
	if isUnknown(err) || (err == nil && len(found.PlacementGroups) == 0) {
		return cloud.InvalidSpec.At(field, "%s has no placement group %q", spec.Region, name).Advise("make it, or correct the name")
	} else if err != nil {
		return err
	}
	info, err := a.instanceType(ctx, spec)
	if err != nil {
		return err
	}
	switch group := found.PlacementGroups[0]; {
	case spec.PlacementGroupPartition > aws.ToInt32(group.PartitionCount):
		return cloud.InvalidSpec.At("spec.aws.placementGroupPartition", "the %s group %q has %d partitions", group.Strategy, name, aws.ToInt32(group.PartitionCount)).
			Advise("name one of them, or remove the field")
	case info.PlacementGroupInfo != nil && lacks(info.PlacementGroupInfo.SupportedStrategies, types.PlacementGroupStrategy(group.Strategy)):
		return cloud.InvalidSpec.At(field, "%s cannot be in a %s group", spec.InstanceType, group.Strategy).Advise("choose another type or group")
	case group.Strategy == types.PlacementStrategySpread && spec.Tenancy == "dedicated":
		return cloud.InvalidSpec.At(field, "a spread group takes no dedicated instances").Advise("use a partition group, or remove spec.aws.tenancy")
	case group.Strategy == types.PlacementStrategyCluster && hasOtherZones:
		return cloud.InvalidSpec.At(field, "a cluster group is in one zone").Advise("remove spec.fallback.zones")
	}
	return nil
}
