package drivers

import (
	"path"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/google/uuid"
	. "github.com/onsi/gomega"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/ec2sim"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
)

func (c *awsCase) heir() *cloud.Machine {
	machine := c.machine("heir")
	machine.Spec.AWS = &infrav1.AWSMachine{InstanceType: "m5a.large"}
	return machine
}

// awsWayOut has a worker as eksctl makes it.
func awsWayOut(c *awsCase) {
	public, isolated := vsphereMust(c.sim.AddSubnet(c.t.Context(), ec2sim.Zone, ec2sim.ToInternetGateway)), vsphereMust(c.sim.AddSubnet(c.t.Context(), ec2sim.Zone, ec2sim.Nowhere))
	worker := c.machine("worker")
	worker.Spec.AWS.SubnetID, worker.Spec.AWS.PublicIP = public, new(true)
	vm, _ := c.launch(worker)
	c.workers = []string{vm.ProviderID}
	vm, _ = c.launch(c.heir())
	c.Expect(c.sim.ReachesInternet(vm.ProviderID)).To(BeTrue())

	private, named, cutOff := c.heir(), c.machine("named"), c.machine("cut-off")
	private.Spec.AWS.PublicIP, cutOff.Spec.AWS.SubnetID = new(false), isolated
	named.Spec.AWS.SubnetID = vsphereMust(c.sim.AddSubnet(c.t.Context(), ec2sim.Zone, ec2sim.ToInternetGateway))
	c.expectRefusal(private, cloud.InvalidSpec, "internet gateway.*publicIP")
	c.expectRefusal(named, cloud.InvalidSpec, "internet gateway.*publicIP")
	c.expectRefusal(cutOff, cloud.InvalidSpec, "no route.*mirror")

	c.t.Log("No public address is given where the node can do without")
	mirrored, baked := c.heir(), c.machine("baked")
	mirrored.Needs.OwnSources, baked.Spec.AWS.SubnetID, baked.Spec.AWS.Image.ID = true, isolated, ec2sim.AMI("2022", "Full", "Base")
	withEndpoints := c.heir()
	withEndpoints.Spec.AWS.Image.Variant, withEndpoints.Spec.AWS.PublicIP = "EKS", new(false)
	for _, machine := range []*cloud.Machine{mirrored, baked, withEndpoints} {
		c.Expect(c.resolve(machine)).NotTo(BeNil())
		c.Expect(machine.Unchecked).To(ConsistOf(ContainSubstring("without the internet")))
	}
	vm, _ = c.launch(c.machine("private-worker"))
	c.workers = append(c.workers, vm.ProviderID)
	beside := c.heir()
	c.Expect(c.resolve(beside)).NotTo(BeNil())
	c.Expect(beside.Spec.AWS.SubnetID).To(Equal(c.sim.Subnets[ec2sim.Zone]))
	c.Expect([]*bool{mirrored.Spec.AWS.PublicIP, baked.Spec.AWS.PublicIP, beside.Spec.AWS.PublicIP}).To(HaveEach(BeNil()))
}

func awsReferences(c *awsCase) {
	withoutType := vsphereMust(c.sim.AddSubnet(c.t.Context(), "us-east-1e", ec2sim.ToInternetGateway))
	for pattern, change := range map[string]func(*infrav1.AWSMachine){
		"securityGroupIDs: .* no group sg-0000": func(s *infrav1.AWSMachine) { s.SecurityGroupIDs = append(s.SecurityGroupIDs, "sg-0000") },
		`instanceProfile: .*"absent"`:           func(s *infrav1.AWSMachine) { s.InstanceProfile = "absent" },
		`keyName: .*"absent"`:                   func(s *infrav1.AWSMachine) { s.KeyName = "absent" },
		"rootVolume.sizeGiB: .* 15":             func(s *infrav1.AWSMachine) { s.RootVolume.SizeGiB = 8 },
		"us-east-1e does not offer m5a.large":   func(s *infrav1.AWSMachine) { s.SubnetID, s.PublicIP = withoutType, new(true) },
	} {
		machine := c.machine("dangling")
		change(machine.Spec.AWS)
		c.expectRefusal(machine, cloud.InvalidSpec, pattern)
	}
	c.Expect(c.sim.Inventory("dangling")).To(BeEmpty())

	c.t.Log("A dry run that got no answer has checked nothing")
	defer c.sim.Inject(ec2sim.ThrottledLaunches)()
	c.expectRefusal(c.machine("unanswered"), cloud.Throttled, "RequestLimitExceeded")
}

// awsFirstRole has only the rights that the first release's policy gave.
func awsFirstRole(c *awsCase) {
	for _, action := range []string{"DescribeInstanceTypeOfferings", "DescribeKeyPairs", "DescribeRouteTables", "ModifyInstanceAttribute"} {
		defer c.sim.Inject(simcloud.Lacking("ec2:" + action))()
	}
	machine := c.machine("first-role")
	machine.Spec.AWS.KeyName = ec2sim.KeyPair
	c.launch(machine)
	c.Expect(machine.Unchecked).To(ConsistOf(HaveSuffix("ec2:DescribeInstanceTypeOfferings"), HaveSuffix("ec2:DescribeKeyPairs"), HaveSuffix("ec2:DescribeRouteTables")))

	routed := c.machine("first-role-routed")
	routed.Needs.RoutedPods = true
	c.Expect(c.resolve(routed)).NotTo(BeNil())
	c.Eventually(func() error {
		_, err := c.driver().Provision(c.t.Context(), routed, cloud.Boot{})
		return err
	}).Should(awsFailure(cloud.CredentialsRejected, "allow ec2:ModifyInstanceAttribute, or set spec.aws.ipForwarding"))

	defer c.sim.Inject(simcloud.Lacking("ec2:RunInstances"))()
	reader := c.machine("reader")
	c.Expect(c.resolve(reader)).NotTo(BeNil())
	c.Expect(reader.Unchecked).To(ContainElement(ContainSubstring("instance profile")))
}

func awsMetadataTags(c *awsCase) {
	defer c.sim.Inject(ec2sim.MetadataTags)()
	machine := c.machine("tagged")
	machine.Spec.AdditionalTags = map[string]string{awsClusterTag: "owned"}
	c.launch(machine)
}

func awsNeeds(c *awsCase) {
	machine := c.machine("needy")
	machine.Needs = cloud.Needs{HyperV: true, RoutedPods: true}
	c.expectRefusal(machine, cloud.InvalidSpec, "m5a.large cannot run Hyper-V")
	machine.Spec.AWS.InstanceType = "m8i.large"
	vm, instance := c.launch(machine)
	c.expectRequest(vm, map[string]string{"CpuOptions.NestedVirtualization": "enabled"})
	c.Expect(instance.SourceDestCheck).To(HaveValue(BeFalse()))

	c.workers = []string{vm.ProviderID}
	metal, overlay := c.heir(), c.heir()
	metal.Needs, metal.Spec.AWS.InstanceType = cloud.Needs{HyperV: true, OwnNetwork: true}, "m5.metal"
	vm, instance = c.launch(metal)
	c.expectRequest(vm, map[string]string{"CpuOptions.NestedVirtualization": ""})
	c.Expect(instance.SourceDestCheck).To(HaveValue(BeFalse()), "as the worker's")
	_, instance = c.launch(overlay)
	c.Expect(instance.SourceDestCheck).To(HaveValue(BeTrue()))
}

// awaitSpent provisions until the driver gives up the Machine's ID, and then renews that as the controller does.
func (c *awsCase) awaitSpent(machine *cloud.Machine, pattern string) {
	c.t.Helper()
	driver := c.driver()
	driver.ListingLag = 200 * time.Millisecond
	c.Eventually(func() error {
		_, err := driver.Provision(c.t.Context(), machine, cloud.Boot{UserData: []byte("renewed")})
		return err
	}).Should(And(Satisfy(cloud.IsSpent), MatchError(MatchRegexp(pattern))))
	machine.Replaces, machine.InDoubt, machine.ID = machine.ID, append(machine.InDoubt, machine.ID), uuid.NewString()
}

func awsUsedToken(c *awsCase) {
	machine := c.machine("used-token")
	c.Expect(c.resolve(machine)).NotTo(BeNil())
	undo := c.sim.Inject(simcloud.NoCapacity)
	_, err := c.driver().Provision(c.t.Context(), machine, cloud.Boot{UserData: []byte("first")})
	undo()
	c.Expect(err).To(And(awsFailure(cloud.NoCapacity, ""), Not(Satisfy(cloud.IsSpent))))
	c.awaitSpent(machine, "client token")
	c.launch(machine)
	c.Expect(c.sim.Instances("used-token")).To(HaveLen(1))
}

// awsLateInstance has a listing that lags for longer than EC2's ever should.
func awsLateInstance(c *awsCase) {
	machine := c.machine("late")
	c.Expect(c.resolve(machine)).NotTo(BeNil())
	catchUp := c.sim.Inject(simcloud.LaggingLists)
	defer catchUp()
	c.awaitSpent(machine, "client token")
	catchUp()
	inDoubt := machine.InDoubt
	machine.Replaces, machine.InDoubt = uuid.NewString(), nil
	vm, _ := c.launch(machine)
	c.Expect(c.sim.Instances("late")).To(HaveLen(2))
	machine.InDoubt = inDoubt
	c.Expect(c.driver().Get(c.t.Context(), machine)).To(HaveField("State", cloud.Running))
	c.Expect(c.sim.Instances("late")).To(ConsistOf(HaveField("ProviderID", vm.ProviderID)))

	c.t.Log("A deletion takes it too")
	machine.Spec.ProviderID, machine.InDoubt, machine.ID, machine.WasRefused = "", append(inDoubt, machine.ID), uuid.NewString(), true
	c.Eventually(c.driver().Delete).WithArguments(c.t.Context(), machine).Should(BeTrue())
	c.Expect(c.sim.Instances("late")).To(BeEmpty())
}

func awsUnusableKey(c *awsCase) {
	machine := c.machine("keyless")
	c.Expect(c.resolve(machine)).NotTo(BeNil())
	undo := c.sim.Inject(ec2sim.UnusableKey)
	defer undo()
	c.awaitSpent(machine, "Client.InternalError.*KMS key")
	undo()
	vm, _ := c.launch(machine)

	c.t.Log("An instance that ran is not made again")
	c.Expect(c.sim.RemoveByHand(vm.ProviderID)).To(Succeed())
	machine.Spec.ProviderID = ""
	_, err := c.driver().Provision(c.t.Context(), machine, cloud.Boot{})
	c.Expect(err).To(And(MatchError(ContainSubstring(path.Base(vm.ProviderID))), Not(Satisfy(cloud.IsSpent))))
	ended := vsphereMust(c.sim.Client.DescribeInstances(c.t.Context(), &ec2.DescribeInstancesInput{Filters: []ec2types.Filter{{Name: new("tag:capw-machine"), Values: []string{"keyless"}}}}))
	c.Expect(ended.Reservations).To(HaveLen(2))
}
