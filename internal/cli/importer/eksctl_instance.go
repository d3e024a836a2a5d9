package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
)

// What every instance has.
const (
	alwaysEncrypted = "every volume is encrypted"
	alwaysIMDSv2    = "every instance demands IMDSv2, with a hop limit of 1"
	namedInOrder    = "data volumes are xvdf onwards, in order"
)

func (g nodeGroup) convertInstance() {
	group := g.source
	vm := &infrav1.AWSMachine{Region: g.from("aws.region", g.cluster.get("metadata", "region")).text()}
	g.Machine.AWS, vm.OwnGPUDrivers = vm, group.run.OwnGPUDrivers
	g.convertImage()
	g.convertInstanceType()
	g.convertSpot()
	g.convertHardware()
	g.addTags(group.get("tags"))

	vm.RootVolume = eksctlVolume(g.from("aws.rootVolume", group))
	group.get("volumeName").given("/dev/sda1", "the root volume has the image's device name")
	for _, volume := range g.from("aws.dataVolumes", group.get("additionalVolumes")).items() {
		vm.DataVolumes = append(vm.DataVolumes, eksctlVolume(volume))
		volume.get("volumeName").drop(namedInOrder)
	}

	private := group.get("privateNetworking")
	if vm.PublicIP = new(!private.flag(false)); !private.isSet() {
		private.note("not set, so the nodes get public addresses, as with eksctl; set it to true to keep them private")
	}
	g.convertSecurityGroups(group.get("securityGroups"))

	profile := g.from("aws.instanceProfile", group.get("iam", "instanceProfileARN"))
	if vm.InstanceProfile = profile.text(); vm.InstanceProfile == "" {
		profile.note("not set, so the nodes take a Linux worker's instance profile; set one whose role may join as a Windows node")
	}
	if profile.isSet() {
		group.get("iam", "instanceRoleARN").drop("the nodes have the role of their instance profile")
	}
	group.get("iam").dropUnread((*value).dropByName, "CAPW makes no IAM role; give the role of the pool's aws.instanceProfile what it needs")
	group.get("disableIMDSv1").given(true, alwaysIMDSv2)
	group.get("disablePodIMDS").given(true, alwaysIMDSv2)
	group.get("launchTemplate").dropProtection("CAPW uses no launch template; copy its settings into the pool")
}

// eksctl takes a family in any case.
var windowsFamily = regexp.MustCompile(`^windowsserver(2019|2022|2025)(core|full)container$`)

func (g nodeGroup) convertImage() {
	family, ami, image := g.source.get("amiFamily"), g.from("aws.image", g.source.get("ami")), &g.Machine.AWS.Image
	match := windowsFamily.FindStringSubmatch(strings.ToLower(family.text()))
	switch {
	case !slices.Contains([]string{"", "auto", "auto-ssm", "static"}, ami.text()):
		image.ID = ami.text()
	case match == nil:
		family.refuse("%q has no image; use one such as WindowsServer2022CoreContainer, with 2019, 2022 or 2025 and Core or Full, or set ami", family.text())
	default:
		image.Release, image.Installation, image.Variant = match[1], map[string]string{"core": "Core", "full": "Full"}[match[2]], "EKS"
	}
	g.source.get("releaseVersion").drop("the newest AMI is looked up once and then kept; set ami to choose one")
}

func (g nodeGroup) convertInstanceType() {
	group := g.source
	choices := slices.Concat(group.get("instanceTypes").items(), group.get("instancesDistribution", "instanceTypes").items())
	if single := group.get("instanceType"); single.isSet() && single.text() != "mixed" {
		choices = slices.Insert(choices, 0, single)
	}
	if len(choices) == 0 {
		for _, other := range []*value{group.get("instanceSelector"), group.get("launchTemplate")} {
			if len(other.Children()) > 0 {
				other.refuse("the instance type that this stands for is not in the file; add instanceType to the group")
			}
		}
		g.Machine.AWS.InstanceType = eksctlInstanceType
		return
	}
	g.Machine.AWS.InstanceType = g.from("aws.instanceType", choices[0]).text()
	for _, other := range choices[1:] {
		g.addFallbackSize(other)
	}
}

func (g nodeGroup) convertHardware() {
	vm, reservation := g.Machine.AWS, g.source.get("capacityReservation")
	vm.PlacementGroupName = g.from("aws.placementGroupName", g.source.get("placement", "groupName")).text()
	vm.CapacityReservationID = g.from("aws.capacityReservationId", reservation.get("capacityReservationTarget", "capacityReservationID")).text()
	preference := g.from("aws.capacityReservationPreference", reservation.get("capacityReservationPreference")).text()
	vm.CapacityReservationPreference = cmp.Or(map[string]string{"open": "Open", "none": "None", "capacity-reservations-only": "CapacityReservationsOnly"}[preference], preference)
}

func (g nodeGroup) convertSpot() {
	if g.source.get("spot").flag(false) {
		g.Machine.AWS.Spot = &infrav1.Spot{}
	}
	mix := g.source.get("instancesDistribution")
	base, above := mix.get("onDemandBaseCapacity"), mix.get("onDemandPercentageAboveBaseCapacity")
	switch nodes, percent := base.count(0), above.count(100); {
	case nodes == 0 && percent == 0:
		g.Machine.AWS.Spot = &infrav1.Spot{MaxPrice: g.from("aws.spot", mix.get("maxPrice")).text()}
	case percent < 100:
		for _, part := range []*value{base, above, mix.get("maxPrice")} {
			part.drop("a pool is all spot or all on demand, and this one is on demand; add a second pool with aws.spot")
		}
	}
}

// eksctlIO1IOPS is eksctl's DefaultNodeVolumeIO1IOPS.
const eksctlIO1IOPS = 100

func eksctlVolume(source *value) infrav1.AWSVolume {
	source.get("volumeEncrypted").given(true, alwaysEncrypted)
	volume := volumeOf(source.get("volumeType"), source.get("volumeIOPS"), source.get("volumeThroughput"))
	volume.SizeGiB, volume.KMSKeyID = cmp.Or(source.get("volumeSize").count(0), eksctlVolumeGiB), source.get("volumeKmsKeyID").text()
	if volume.Type == "io1" {
		volume.IOPS = cmp.Or(volume.IOPS, eksctlIO1IOPS)
	}
	return volume
}

// volumeOf leaves out a pool's defaults, and what the type has no use for.
func volumeOf(kind, iops, throughput *value) infrav1.AWSVolume {
	name := cmp.Or(kind.text(), "gp3")
	volume := infrav1.AWSVolume{Type: name, IOPS: iops.count(0), Throughput: throughput.count(0)}
	if volume.IOPS != 0 && !slices.Contains([]string{"gp3", "io1", "io2"}, name) {
		iops.drop("only gp3, io1 and io2 take it")
		volume.IOPS = 0
	}
	if volume.Throughput != 0 && name != "gp3" {
		throughput.drop("only gp3 takes it")
		volume.Throughput = 0
	}
	if name == "gp3" {
		volume.Type = ""
		if volume.IOPS == 3000 && volume.Throughput <= 125 {
			volume.IOPS, volume.Throughput = 0, 0
		}
	}
	return volume
}

// convertSecurityGroups has a list replace the inherited groups only if it is the whole list.
func (g nodeGroup) convertSecurityGroups(groups *value) {
	ids, local, shared := groups.get("attachIDs"), groups.get("withLocal"), groups.get("withShared")
	if !g.managed && local.Value == false && shared.Value == false && len(ids.items()) > 0 {
		groups.ignore("withLocal", "withShared")
		g.Machine.AWS.SecurityGroupIDs = g.from("aws.securityGroupIDs", ids).texts()
		return
	}
	const why = "the nodes take the cluster's or a worker's security groups; to choose, list all of them in the pool's aws.securityGroupIDs"
	for _, id := range g.from("aws.additionalSecurityGroups", ids).texts() {
		g.Machine.AWS.AdditionalSecurityGroups = append(g.Machine.AWS.AdditionalSecurityGroups, infrav1.AWSResourceReference{ID: id})
	}
	for _, with := range []*value{local, shared} {
		// True is eksctl's default, and false keeps the nodes apart.
		if with.differsFrom(true) {
			with.dropProtection(why)
		} else {
			with.drop(why)
		}
	}
}
