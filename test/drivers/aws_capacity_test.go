package drivers

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/placement"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/ec2sim"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
)

// with returns a Machine that has some more fields of spec.aws.
func (c *awsCase) with(fields string) *cloud.Machine {
	machine := c.machine("company")
	c.Expect(yaml.Unmarshal([]byte("{"+fields+"}"), machine.Spec.AWS)).To(Succeed())
	return machine
}

const awsByTag = `subnetID: "", subnet: {filters: [{name: "tag:tier", values: [windows]}]}`

func awsFilters(c *awsCase) {
	subnet, err := c.sim.Client.DescribeSubnets(c.t.Context(), &ec2.DescribeSubnetsInput{SubnetIds: []string{c.sim.Subnets[ec2sim.Zone]}})
	c.Expect(err).NotTo(HaveOccurred())
	group, err := c.sim.Client.CreateSecurityGroup(c.t.Context(), &ec2.CreateSecurityGroupInput{VpcId: subnet.Subnets[0].VpcId, GroupName: new("scanner"), Description: new("Scanner")})
	c.Expect(err).NotTo(HaveOccurred())
	c.Expect(c.sim.Client.CreateTags(c.t.Context(), &ec2.CreateTagsInput{
		Resources: []string{c.sim.Subnets[ec2sim.Zone], c.sim.Subnets[ec2sim.OtherZone], *group.GroupId}, Tags: []ec2types.Tag{{Key: new("tier"), Value: new("windows")}},
	})).NotTo(BeNil())

	machine := c.with(awsByTag + `, securityGroupIDs: [], securityGroups: [{filters: [{name: group-name, values: [nodes]}]}]`)
	machine.FailureDomain = ec2sim.OtherZone
	vm, _ := c.launch(machine)
	c.expectRequest(vm, map[string]string{"NetworkInterface.1.SubnetId": c.sim.Subnets[ec2sim.OtherZone], "NetworkInterface.1.SecurityGroupId.1": c.sim.SecurityGroup})

	c.workers = []string{vm.ProviderID}
	heir := c.with(`securityGroupIDs: [], additionalSecurityGroups: [{filters: [{name: "tag:tier", values: [windows]}]}]`)
	c.Expect(c.resolve(heir)).NotTo(BeNil())
	c.Expect(heir.Spec.AWS.SecurityGroupIDs).To(Equal([]string{c.sim.SecurityGroup, *group.GroupId}), "it is added to the worker's")
	c.expectRefusal(c.with(`additionalSecurityGroups: [{filters: [{name: group-name, values: [absent]}]}]`), cloud.InvalidSpec, `additionalSecurityGroups\[0\]: .*match no`)
	const stale = `securityGroupIDs: [], securityGroups: [{filters: [{name: group-name, values: [absent]}]}`
	imported := c.with(stale + `, {filters: [{name: group-name, values: [nodes]}]}]`)
	c.Expect(c.resolve(imported)).NotTo(BeNil())
	c.Expect(imported).To(And(HaveField("Spec.AWS.SecurityGroupIDs", ConsistOf(c.sim.SecurityGroup)), HaveField("Unchecked", ContainElement(ContainSubstring("securityGroups[0]")))))
	c.expectRefusal(c.with(stale+"]"), cloud.InvalidSpec, "securityGroups: .*match no")
	c.expectRefusal(c.with(`subnetID: "", subnet: {filters: [{name: "tag:tier", values: [absent]}]}`), cloud.InvalidSpec, "match no subnet")
	c.remove(machine)
}

func awsHardware(c *awsCase) {
	for fields, parameters := range map[string]map[string]string{
		"rootVolume: {iops: 4000, throughput: 500}, dataVolumes: [{sizeGiB: 20, type: io2, iops: 900}], capacityReservationId: " + ec2sim.Reservation: {
			"BlockDeviceMapping.1.Ebs.VolumeSize": "100", "BlockDeviceMapping.1.Ebs.Iops": "4000", "BlockDeviceMapping.1.Ebs.Throughput": "500",
			"BlockDeviceMapping.2.Ebs.VolumeType": "io2", "BlockDeviceMapping.2.Ebs.Iops": "900",
			"CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId": ec2sim.Reservation,
		},
		"instanceType: m5.large, tenancy: host, hostAffinity: host, hostID: " + ec2sim.Host: {"Placement.Tenancy": "host", "Placement.Affinity": "host", "Placement.HostId": ec2sim.Host},
		"instanceType: m8i.large, cpuOptions: {nestedVirtualization: enabled}, capacityReservationPreference: None, placementGroupPartition: 3, placementGroupName: " + ec2sim.PartitionGroup: {
			"CpuOptions.NestedVirtualization": "enabled", "CapacityReservationSpecification.CapacityReservationPreference": "none",
			"Placement.GroupName": ec2sim.PartitionGroup, "Placement.PartitionNumber": "3",
		},
	} {
		machine := c.with(fields)
		vm, _ := c.launch(machine)
		c.expectRequest(vm, parameters)
		c.remove(machine)
	}
}

func awsUnfitHardware(c *awsCase) {
	for fields, pattern := range map[string]string{
		"capacityReservationId: cr-0dead":                                                                 "has no reservation",
		"capacityReservationId: " + ec2sim.LinuxReservation:                                               "is for Linux",
		"instanceType: m5.large, capacityReservationId: " + ec2sim.Reservation:                            "is for m5a.large",
		"subnetID: " + c.sim.Subnets[ec2sim.OtherZone] + ", capacityReservationId: " + ec2sim.Reservation: "is in us-east-1a, and the subnet in us-east-1b",
		"instanceType: c5.large, tenancy: host, hostID: " + ec2sim.Host:                                   "takes only m5",
		"placementGroupName: absent":                                                                      "no placement group",
		"placementGroupPartition: 4, placementGroupName: " + ec2sim.PartitionGroup:                        "has 3 partitions",
		"instanceType: t3.large, placementGroupName: " + ec2sim.ClusterGroup:                              "cannot be in a cluster group",
		"tenancy: dedicated, placementGroupName: " + ec2sim.SpreadGroup:                                   "takes no dedicated",
		"cpuOptions: {nestedVirtualization: enabled}":                                                     "m5a.large does not have it",
		"instanceType: t2.large, image: {release: '2025'}":                                                "cannot boot with uefi",
	} {
		c.expectRefusal(c.with(fields), cloud.InvalidSpec, pattern)
	}
}

func awsRoleChain(c *awsCase) {
	machine := c.with("")
	machine.Spec.IdentityRef, machine.Roles = infrav1.IdentityReference{Kind: infrav1.AWSRoleIdentity, Name: "a"}, []cloud.Role{{ARN: ec2sim.ChainedRoleARN}}
	c.expectRefusal(machine, cloud.CredentialsRejected, "AccessDenied")
	machine.Roles = append([]cloud.Role{{ARN: ec2sim.RoleARN, ExternalID: ec2sim.ExternalID}}, machine.Roles...)
	c.Expect(c.resolve(machine)).NotTo(BeNil())
	machine.Credentials = nil
	c.expectRefusal(machine, cloud.CredentialsUnavailable, "--lend-manager-identity")
}

// candidatesOf resolves a Machine as the controller does.
func candidatesOf(ctx context.Context, drivers cloud.Drivers, machine *cloud.Machine, fallback infrav1.Fallback) (string, error) {
	nothing := fake.NewClientBuilder().Build()
	machine.Spec.Fallback = &fallback
	_, err := (&placement.Finder{Client: nothing, Live: nothing}).Resolve(ctx, drivers, &clusterv1.Cluster{}, machine, cloud.Sources{
		Workers: func(context.Context) ([]string, error) { return nil, nil },
	})
	if err != nil {
		return "", err
	}
	return fmt.Sprint(machine.Candidates), nil
}

// awsCandidates needs the tags of awsFilters.
func awsCandidates(c *awsCase) {
	drivers, machine := cloud.Drivers{AWS: c.driver()}, c.with(awsByTag)
	c.Expect(candidatesOf(c.t.Context(), drivers, machine, infrav1.Fallback{Sizes: []string{"m5.xlarge"}, Zones: []string{"us-east-1c", ec2sim.OtherZone}})).To(Equal(
		"[m5a.large in zone us-east-1a m5.xlarge in zone us-east-1a m5a.large in zone us-east-1b m5.xlarge in zone us-east-1b]"))
	c.Expect(machine.Candidates[2].SubnetID).To(Equal(c.sim.Subnets[ec2sim.OtherZone]))
	c.Expect(machine.OutOfReach).To(ConsistOf(ContainSubstring("us-east-1c cannot be used")))
	for size, pattern := range map[string]string{"c5.large": "list no smaller size", "m6g.large": "Arm", "m5.tiny": "m5.tiny"} {
		c.Expect(candidatesOf(c.t.Context(), drivers, c.with(""), infrav1.Fallback{Sizes: []string{size}})).Error().To(awsFailure(cloud.InvalidSpec, "^spec.fallback: .*"+pattern))
	}
}

func (c *awsCase) expectTurnedDown(fields string, kind cloud.ErrorKind) {
	c.t.Helper()
	machine := c.with(fields)
	c.Expect(c.resolve(machine)).NotTo(BeNil())
	c.Expect(c.driver().Provision(c.t.Context(), machine, cloud.Boot{})).Error().To(And(awsFailure(kind, ""), Satisfy(cloud.IsTurnedDown)))
}

func awsStock(c *awsCase) {
	const spot = "instanceType: r5.large, spot: {}"
	defer c.sim.Limit(simcloud.Offer{Size: "r5.large", Zone: ec2sim.Zone, Market: simcloud.Spot}, 1)()
	for _, fields := range []string{spot, "instanceType: r5.large", spot + ", subnetID: " + c.sim.Subnets[ec2sim.OtherZone]} {
		machine := c.with(fields)
		c.launch(machine)
		defer c.remove(machine)
	}
	c.expectTurnedDown(spot, cloud.NoCapacity)
	defer c.sim.Inject(simcloud.Disallowing("m5.large"))()
	c.expectTurnedDown("instanceType: m5.large", cloud.CredentialsRejected)
}

func awsQuota(c *awsCase) {
	quotas := func(fields string) ([]cloud.Quota, error) { return c.driver().Quotas(c.t.Context(), c.with(fields)) }
	defer c.sim.LimitQuota(simcloud.Spot, 6)()
	machine := c.with("instanceType: m5.xlarge, spot: {}")
	c.launch(machine)
	defer c.remove(machine)
	c.Expect(quotas("spot: {}")).To(ConsistOf(And(HaveField("Name", HaveSuffix("(L-34B43A08)")), HaveField("Limit", int64(6)), HaveField("Used", int64(4)), HaveField("PerVM", int64(2)))))
	c.expectTurnedDown("instanceType: m5.xlarge, spot: {}", cloud.QuotaExceeded)
	c.Expect(quotas("")).To(ConsistOf(HaveField("Limit", int64(simcloud.DefaultQuota))))
	c.Expect(quotas("tenancy: host")).Error().To(MatchError(cloud.ErrReserved))
	defer c.sim.Inject(simcloud.Lacking("servicequotas:GetServiceQuota"))()
	c.Expect(quotas("")).Error().To(MatchError(ContainSubstring("lack the right servicequotas:GetServiceQuota")))
}
