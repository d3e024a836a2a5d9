package drivers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/google/uuid"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/aws"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/ec2sim"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/tools"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/winhost"
)

const awsClusterTag = "kubernetes.io/cluster/workload"

// awsCase is one test's view of the simulator, which all share because moto is slow to start.
type awsCase struct {
	*WithT

	t       *testing.T
	sim     *ec2sim.EC2
	booted  *sync.Map
	workers []string
	pinned  string
}

func TestAWS(t *testing.T) {
	tools.Require(t)
	t.Parallel()
	booted := &sync.Map{}
	sim, err := ec2sim.Start(t.Context(), func(spec winhost.Spec) (*winhost.Host, error) {
		booted.Store(spec.Name, spec)
		return nil, errors.New("these tests need no host")
	})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(sim.Stop)
	for _, test := range []struct {
		name string
		run  func(*awsCase)
	}{
		{"images", awsImages}, {"defaults", awsDefaults}, {"options", awsOptions}, {"placement", awsPlacement}, {"RDP group", awsRDPGroup},
		{"refusals", awsRefusals}, {"credentials", awsCredentials}, {"client token", awsClientToken}, {"faults", awsFaults}, {"sweep", awsSweep},
		{"other account", awsOtherAccount}, {"attached volume", awsAttachedVolume},
		{"way out", awsWayOut}, {"references", awsReferences}, {"first role", awsFirstRole}, {"metadata tags", awsMetadataTags}, {"needs", awsNeeds},
		{"used token", awsUsedToken}, {"late instance", awsLateInstance}, {"unusable key", awsUnusableKey},
		{"filters", awsFilters}, {"hardware", awsHardware}, {"unfit hardware", awsUnfitHardware}, {"role chain", awsRoleChain},
		{"candidates", awsCandidates}, {"stock", awsStock}, {"quota", awsQuota},
		{"policy", awsPolicy}, {"locate", awsLocate}, {"open group", awsOpenGroup},
	} {
		t.Run(test.name, func(t *testing.T) {
			g := NewWithT(t)
			g.SetDefaultEventuallyTimeout(30 * time.Second)
			g.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
			test.run(&awsCase{WithT: g, t: t, sim: sim, booted: booted})
		})
	}
}

// driver is new each time, so that no answer comes from its memory.
func (c *awsCase) driver() *aws.Driver {
	return &aws.Driver{Settings: cloud.Settings{Endpoint: c.sim.Endpoint}}
}

func (c *awsCase) machine(name string) *cloud.Machine {
	return &cloud.Machine{
		ID: uuid.NewString(), Namespace: "default", Cluster: "workload", Name: name, KubernetesVersion: "v1.34.3",
		Spec: c.sim.Spec(), Credentials: c.sim.Credentials(), Created: time.Now(),
	}
}

func (c *awsCase) resolve(machine *cloud.Machine) (*cloud.Capacity, error) {
	return c.driver().Resolve(c.t.Context(), machine, cloud.Sources{
		Workers: func(context.Context) ([]string, error) { return c.workers, nil },
		PinImage: func(_ context.Context, _, withdrawn string, latest func() (string, error)) (string, error) {
			if c.pinned != "" && c.pinned != withdrawn {
				return c.pinned, nil
			}
			return latest()
		},
	})
}

func (c *awsCase) launch(machine *cloud.Machine) (vm *cloud.VM, instance ec2types.Instance) {
	c.t.Helper()
	c.Expect(c.resolve(machine)).NotTo(BeNil())
	c.Eventually(func() (_ *cloud.VM, err error) {
		vm, err = c.driver().Provision(c.t.Context(), machine, cloud.Boot{UserData: []byte("data")})
		return vm, err
	}).Should(HaveField("State", cloud.Running))
	machine.Spec.ProviderID, machine.Home = vm.ProviderID, vm.Home
	found, err := c.sim.Client.DescribeInstances(c.t.Context(), &ec2.DescribeInstancesInput{InstanceIds: []string{path.Base(vm.ProviderID)}})
	c.Expect(err).NotTo(HaveOccurred())
	return vm, found.Reservations[0].Instances[0]
}

func (c *awsCase) remove(machine *cloud.Machine) {
	c.t.Helper()
	machine.Deleted = time.Now()
	c.Eventually(c.driver().Delete).WithArguments(c.t.Context(), machine).Should(BeTrue())
}

func (c *awsCase) expectRequest(vm *cloud.VM, parameters map[string]string) {
	c.t.Helper()
	for name, value := range parameters {
		c.Expect(c.sim.Request(vm.ProviderID).Get(name)).To(Equal(value), name)
	}
}

func (c *awsCase) expectRefusal(machine *cloud.Machine, kind cloud.ErrorKind, pattern string) {
	c.t.Helper()
	_, err := c.resolve(machine)
	c.Expect(err).To(awsFailure(kind, pattern))
}

func awsFailure(kind cloud.ErrorKind, pattern string) types.GomegaMatcher {
	return And(MatchError(MatchRegexp(pattern)), WithTransform(cloud.KindOf, Equal(kind)))
}

func awsImages(c *awsCase) {
	own := ec2sim.AMI("2019", "Full", "Base")
	for image, id := range map[infrav1.AWSImage]string{
		{}: ec2sim.AMI("2022", "Core", "Base"),
		{StockImage: infrav1.StockImage{Release: "2025", Installation: "Full"}}: ec2sim.AMI("2025", "Full", "Base"),
		{Variant: "EKS"}: ec2sim.AMI("2022", "Core", "EKS"),
		{ID: own}:        own,
	} {
		machine := c.machine("image")
		machine.Spec.AWS.Image = image
		c.Expect(c.resolve(machine)).To(Equal(&cloud.Capacity{CPUs: 2, MemoryMiB: 8192, DiskGiB: 100, PodAddresses: 9, Size: "m5a.large", Region: ec2sim.Region, Zone: ec2sim.Zone}))
		c.Expect(machine.Spec.AWS.Image).To(Equal(infrav1.AWSImage{ID: id}))
	}

	c.pinned = own
	_, instance := c.launch(c.machine("pinned"))
	c.Expect(*instance.ImageId).To(Equal(own))

	c.pinned = ec2sim.RetiredAMI
	moved, named := c.machine("moved"), c.machine("named")
	c.Expect(c.resolve(moved)).NotTo(BeNil())
	c.Expect(moved.Spec.AWS.Image.ID).To(Equal(ec2sim.AMI("2022", "Core", "Base")))
	named.Spec.AWS.Image.ID = ec2sim.RetiredAMI
	c.expectRefusal(named, cloud.ImageUnavailable, "has been withdrawn")

	c.pinned = ec2sim.AMI("2022", "Core", "Base")
	defer c.sim.Inject(simcloud.WithdrawnImage)()
	c.expectRefusal(c.machine("withdrawn"), cloud.ImageUnavailable, c.pinned+" does not exist or has been withdrawn")
}

func awsDefaults(c *awsCase) {
	machine := c.machine("plain")
	vm, instance := c.launch(machine)
	c.Expect(vm.ProviderID).To(Equal("aws:///us-east-1a/" + *instance.InstanceId))
	c.Expect(vm.Addresses).To(ConsistOf(
		clusterv1.MachineAddress{Type: clusterv1.MachineInternalIP, Address: *instance.PrivateIpAddress},
		clusterv1.MachineAddress{Type: clusterv1.MachineInternalDNS, Address: *instance.PrivateDnsName},
	))
	c.Expect(instance.SecurityGroups).To(ConsistOf(HaveField("GroupId", HaveValue(Equal(c.sim.SecurityGroup)))))
	c.expectRequest(vm, map[string]string{
		"MetadataOptions.HttpTokens": "required", "MetadataOptions.HttpPutResponseHopLimit": "1", "MetadataOptions.HttpEndpoint": "enabled", "CpuOptions.NestedVirtualization": "",
		"NetworkInterface.1.AssociatePublicIpAddress": "false", "InstanceMarketOptions.MarketType": "", "KeyName": "",
		"BlockDeviceMapping.1.DeviceName": "/dev/sda1", "BlockDeviceMapping.1.Ebs.VolumeSize": "100",
		"BlockDeviceMapping.1.Ebs.VolumeType": "gp3", "BlockDeviceMapping.1.Ebs.Encrypted": "true",
	})
	host, _ := c.booted.Load("plain")
	c.Expect(host).To(And(HaveField("IP", *instance.PrivateIpAddress), HaveField("UserData", BeEquivalentTo("data")), HaveField("Build", "20348")))
	c.Expect(c.sim.Inventory("plain")).To(ConsistOf(HavePrefix("i-"), HavePrefix("vol-"), HavePrefix("eni-")))
	c.remove(machine)
	c.Expect(c.sim.Inventory("plain")).To(BeEmpty())
}

func awsOptions(c *awsCase) {
	machine := c.machine("options")
	machine.Spec.AdditionalTags = map[string]string{"team": "payments"}
	spec := machine.Spec.AWS
	spec.KeyName, spec.PublicIP, spec.Spot = ec2sim.KeyPair, new(true), &infrav1.Spot{MaxPrice: "0.05"}
	spec.RootVolume, spec.DataVolumes = infrav1.AWSVolume{SizeGiB: 60}, []infrav1.AWSVolume{{SizeGiB: 10}, {SizeGiB: 20, KMSKeyID: "alias/data"}}
	vm, instance := c.launch(machine)
	c.Expect(vm.Addresses).To(ContainElement(clusterv1.MachineAddress{Type: clusterv1.MachineExternalIP, Address: *instance.PublicIpAddress}))
	c.Expect(instance.InstanceLifecycle).To(Equal(ec2types.InstanceLifecycleTypeSpot))
	c.expectRequest(vm, map[string]string{
		"KeyName": "admin", "InstanceMarketOptions.SpotOptions.MaxPrice": "0.05", "InstanceMarketOptions.SpotOptions.SpotInstanceType": "one-time",
		"BlockDeviceMapping.1.Ebs.VolumeSize": "60", "BlockDeviceMapping.2.DeviceName": "xvdf", "BlockDeviceMapping.3.DeviceName": "xvdg",
		"BlockDeviceMapping.3.Ebs.VolumeSize": "20", "BlockDeviceMapping.3.Ebs.Encrypted": "true", "BlockDeviceMapping.3.Ebs.KmsKeyId": "alias/data",
	})
	volumes, err := c.sim.Client.DescribeVolumes(c.t.Context(), &ec2.DescribeVolumesInput{Filters: []ec2types.Filter{{Name: new("tag:team"), Values: []string{"payments"}}}})
	c.Expect(err).NotTo(HaveOccurred())
	c.Expect(volumes.Volumes).To(HaveLen(3))
	tags := map[string]string{}
	for _, tag := range instance.Tags {
		tags[*tag.Key] = *tag.Value
	}
	c.Expect(tags).To(Equal(map[string]string{"Name": "options", "team": "payments", "capw-id": machine.ID, "capw-cluster": "default/workload", "capw-machine": "options"}))
	c.remove(machine)
	c.Expect(c.sim.Inventory("options")).To(BeEmpty())
}

func awsPlacement(c *awsCase) {
	heir := func(zone string) *cloud.Machine {
		machine := c.machine("heir")
		machine.FailureDomain, machine.Spec.AWS = zone, &infrav1.AWSMachine{InstanceType: "m5a.large"}
		return machine
	}
	c.expectRefusal(heir(""), cloud.InvalidSpec, "spec.aws.region")

	zones := []string{ec2sim.Zone, ec2sim.OtherZone}
	for _, zone := range zones {
		worker := c.machine("worker")
		worker.Spec.AWS.SubnetID, worker.Spec.AWS.RDP = c.sim.Subnets[zone], &infrav1.RDP{AllowFrom: []string{"198.51.100.0/24"}}
		worker.Spec.AdditionalTags = map[string]string{awsClusterTag: "owned", "team": "linux"}
		vm, _ := c.launch(worker)
		c.workers = append(c.workers, vm.ProviderID)
	}
	for _, zone := range zones {
		machine := heir(zone)
		vm, instance := c.launch(machine)
		c.Expect(machine.Spec.AdditionalTags).To(Equal(map[string]string{awsClusterTag: "owned"}))
		c.Expect(vm.FailureDomain).To(Equal(zone))
		c.Expect(*instance.SubnetId).To(Equal(c.sim.Subnets[zone]))
		c.Expect(instance.IamInstanceProfile.Arn).To(HaveValue(HaveSuffix("/" + ec2sim.InstanceProfile)))
		c.Expect(instance.SecurityGroups).To(ConsistOf(HaveField("GroupId", HaveValue(Equal(c.sim.SecurityGroup)))), "the worker's RDP group is not inherited")
	}
	c.expectRefusal(heir("us-east-1c"), cloud.InvalidSpec, "no worker is there to take a subnet from")

	placed := c.machine("placed")
	c.Expect(c.resolve(placed)).NotTo(BeNil())
	c.Expect(placed.Spec.AdditionalTags).To(HaveKey(awsClusterTag))

	misplaced := c.machine("misplaced")
	misplaced.FailureDomain = ec2sim.OtherZone
	c.expectRefusal(misplaced, cloud.InvalidSpec, "is in us-east-1a, but the Machine's failure domain is us-east-1b")

	// A worker that has ended has no subnet to give, though its Node may linger.
	c.Expect(c.sim.RemoveByHand(c.workers[0])).To(Succeed())
	late := heir("")
	c.Expect(c.resolve(late)).NotTo(BeNil())
	c.Expect(late.Spec.AWS.SubnetID).To(Equal(c.sim.Subnets[ec2sim.OtherZone]))
}

func awsRDPGroup(c *awsCase) {
	first, second := c.machine("rdp-1"), c.machine("rdp-2")
	first.Spec.AWS.RDP = &infrav1.RDP{AllowFrom: []string{"192.0.2.0/24", "203.0.113.7/32"}}
	second.Spec.AWS.RDP = &infrav1.RDP{AllowFrom: []string{"203.0.113.7/32", "192.0.2.0/24"}}
	first.Spec.AdditionalTags = map[string]string{awsClusterTag: "owned", "team": "desktops"}
	c.launch(first)
	c.launch(second)
	var groups []string
	c.Expect(c.sim.Inventory("rdp-")).To(ContainElement(HavePrefix("sg-"), &groups))
	c.Expect(groups).To(HaveLen(1))
	found, err := c.sim.Client.DescribeSecurityGroups(c.t.Context(), &ec2.DescribeSecurityGroupsInput{GroupIds: groups})
	c.Expect(err).NotTo(HaveOccurred())
	c.Expect(found.SecurityGroups[0].Tags).To(ConsistOf(HaveField("Key", HaveValue(Equal("team"))), HaveField("Key", HaveValue(Equal("capw-cluster")))))
	var ranges []string
	for _, rule := range found.SecurityGroups[0].IpPermissions {
		c.Expect([]any{*rule.IpProtocol, *rule.FromPort, *rule.ToPort}).To(HaveExactElements("tcp", int32(3389), int32(3389)))
		for _, allowed := range rule.IpRanges {
			ranges = append(ranges, *allowed.CidrIp)
		}
	}
	c.Expect(ranges).To(ConsistOf(first.Spec.AWS.RDP.AllowFrom))

	c.remove(first)
	c.Expect(c.sim.Inventory("rdp-")).To(ContainElement(groups[0]))
	c.remove(second)
	c.Expect(c.sim.Inventory("rdp-")).To(BeEmpty())
}

func awsRefusals(c *awsCase) {
	for _, bad := range []struct {
		spec    infrav1.AWSMachine
		kind    cloud.ErrorKind
		pattern string
	}{
		{infrav1.AWSMachine{InstanceType: "m6g.large"}, cloud.InvalidSpec, "Arm"},
		{infrav1.AWSMachine{InstanceType: "g4dn.xlarge"}, cloud.InvalidSpec, "ownGPUDrivers"},
		{infrav1.AWSMachine{InstanceType: "m5a.tiny"}, cloud.InvalidSpec, "m5a.tiny"},
		{infrav1.AWSMachine{Image: infrav1.AWSImage{ID: ec2sim.ArmAMI}}, cloud.ImageUnavailable, "not Windows on x86-64"},
		{infrav1.AWSMachine{Image: infrav1.AWSImage{Variant: "EKS"}}, cloud.ImageUnavailable, `AWS publishes no .*EKS_Optimized-1\.99`},
		{infrav1.AWSMachine{SubnetID: "subnet-0dead"}, cloud.InvalidSpec, "subnet-0dead"},
	} {
		machine := c.machine("refused")
		spec := machine.Spec.AWS
		spec.InstanceType, spec.SubnetID, spec.Image = cmp.Or(bad.spec.InstanceType, spec.InstanceType), cmp.Or(bad.spec.SubnetID, spec.SubnetID), bad.spec.Image
		machine.KubernetesVersion = "v1.99.0"
		c.expectRefusal(machine, bad.kind, bad.pattern)
	}
	roleless := c.machine("refused")
	roleless.Spec.AWS.Image.Variant, roleless.Spec.AWS.InstanceProfile = "EKS", ""
	c.expectRefusal(roleless, cloud.InvalidSpec, "instanceProfile")

	withDrivers, withImage := c.machine("refused"), c.machine("refused")
	withDrivers.Spec.AWS.OwnGPUDrivers = true
	c.sim.SetImage(&withImage.Spec, simcloud.OtherWindowsImage)
	for _, machine := range []*cloud.Machine{withDrivers, withImage} {
		machine.Spec.AWS.InstanceType = "g4dn.xlarge"
		c.Expect(c.resolve(machine)).To(HaveField("CPUs", int64(4)))
	}
	_, err := c.driver().Provision(c.t.Context(), withImage, cloud.Boot{UserData: make([]byte, 16385)})
	c.Expect(err).To(awsFailure(cloud.InvalidSpec, "16385 bytes"))
	c.Expect(c.sim.Inventory("refused")).To(BeEmpty())
}

func awsCredentials(c *awsCase) {
	machine := c.machine("role")
	machine.Credentials["RoleARN"] = []byte(ec2sim.RoleARN + "\n")
	c.expectRefusal(machine, cloud.CredentialsRejected, "AccessDenied: .* sts:AssumeRole")
	machine.Credentials["ExternalID"] = []byte(ec2sim.ExternalID)
	c.launch(machine)

	machine = c.machine("refused")
	machine.Credentials["SecretAccessKey"] = []byte("stale")
	c.expectRefusal(machine, cloud.CredentialsRejected, "^AuthFailure: ")
	machine.Spec.IdentityRef.Name, machine.Credentials = "aws", map[string][]byte{"accessKeyId": []byte("misspelt")}
	c.expectRefusal(machine, cloud.CredentialsUnavailable, "needs the keys AccessKeyID")
	machine.Spec.IdentityRef.Name, machine.Credentials = "", nil
	c.expectRefusal(machine, cloud.CredentialsUnavailable, "--allow-manager-identity")
	machine.Spec.IdentityRef.Name = "aws"
	machine.Credentials = map[string][]byte{"RoleARN": []byte(ec2sim.RoleARN)}
	c.expectRefusal(machine, cloud.CredentialsUnavailable, "--allow-manager-identity")
}

// awsClientToken leaves nothing but the token to keep a restarted manager from making a second instance.
func awsClientToken(c *awsCase) {
	machine := c.machine("token")
	c.Expect(c.resolve(machine)).NotTo(BeNil())
	defer c.sim.Inject(simcloud.LaggingLists)()
	undo := c.sim.Inject(simcloud.LostReplies)
	_, err := c.driver().Provision(c.t.Context(), machine, cloud.Boot{UserData: []byte("first")})
	undo()
	c.Expect(err).To(HaveOccurred())
	for _, data := range []string{"first", "renewed"} {
		c.Expect(c.driver().Provision(c.t.Context(), machine, cloud.Boot{UserData: []byte(data)})).To(Equal(&cloud.VM{State: cloud.Pending}))
	}
	c.Expect(c.sim.Instances("token")).To(ConsistOf(HaveField("UserData", BeEquivalentTo("first"))))
}

func awsFaults(c *awsCase) {
	machine := c.machine("faulty")
	c.Expect(c.resolve(machine)).NotTo(BeNil())
	for fault, failure := range map[simcloud.Fault]types.GomegaMatcher{
		simcloud.Throttling: awsFailure(cloud.Throttled, "^RequestLimitExceeded: "),
		simcloud.NoQuota:    awsFailure(cloud.QuotaExceeded, "^VcpuLimitExceeded: "),
		simcloud.NoCapacity: awsFailure(cloud.NoCapacity, "^InsufficientInstanceCapacity: "),
		// The encoded message differs each time, and would keep changing the condition.
		simcloud.Forbidden: awsFailure(cloud.CredentialsRejected, `^UnauthorizedOperation: .* action\.$`),
	} {
		undo := c.sim.Inject(fault)
		_, err := c.driver().Provision(c.t.Context(), machine, cloud.Boot{})
		undo()
		c.Expect(err).To(And(failure, Satisfy(cloud.IsRefused)))
	}
	machine.Deleted, machine.WasRefused = time.Now(), true
	c.Expect(c.driver().Delete(c.t.Context(), machine)).To(BeTrue())

	expectDoubt := func(fault simcloud.Fault, machine *cloud.Machine) {
		c.Expect(c.resolve(machine)).NotTo(BeNil())
		defer c.sim.Inject(fault)()
		_, err := c.driver().Provision(c.t.Context(), machine, cloud.Boot{})
		c.Expect(err).To(And(HaveOccurred(), Not(Satisfy(cloud.IsRefused))), string(fault))
	}
	lost, withGroup := c.machine("lost"), c.machine("with-group")
	expectDoubt(simcloud.LostReplies, lost)
	c.Expect(c.sim.Inventory("lost")).NotTo(BeEmpty())
	c.remove(lost)
	withGroup.Spec.AWS.RDP = &infrav1.RDP{AllowFrom: []string{"192.0.2.9/32"}}
	expectDoubt(simcloud.NoQuota, withGroup)
	c.Eventually(c.driver().Delete).WithArguments(c.t.Context(), withGroup).Should(BeTrue())
}

// awsPolicy comes last, to see the calls of all the others too.
func awsPolicy(c *awsCase) {
	machine := c.machine("policy")
	machine.Spec.AWS.RDP = &infrav1.RDP{AllowFrom: []string{"192.0.2.1/32"}}
	c.launch(machine)
	c.Expect(c.driver().Get(c.t.Context(), machine)).To(HaveField("State", cloud.Running))
	c.Expect(c.driver().Evidence(c.t.Context(), machine)).To(HaveField("Console", Not(BeEmpty())))
	c.remove(machine)

	var policy struct{ Statement []struct{ Action []string } }
	text, err := os.ReadFile(filepath.Join(tools.Root(), "examples", "policies", "aws.json"))
	c.Expect(errors.Join(err, json.Unmarshal(text, &policy))).To(Succeed())
	var allowed []string
	for _, statement := range policy.Statement {
		allowed = append(allowed, statement.Action...)
	}
	slices.Sort(allowed)
	// The role has the policy. The right to assume it belongs in the caller's own.
	c.Expect(slices.DeleteFunc(c.sim.Calls(), func(action string) bool { return action == "sts:AssumeRole" })).To(ConsistOf(slices.Compact(allowed)))
}
