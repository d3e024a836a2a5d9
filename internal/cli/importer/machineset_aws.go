package importer

import (
	"slices"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
)

func (m machineSet) convertAWS() {
	spec, placement := m.provider, m.provider.get("placement")
	vm := &infrav1.AWSMachine{
		InstanceType:    m.from("aws.instanceType", spec.get("instanceType")).text(),
		Image:           infrav1.AWSImage{ID: m.from("aws.image", spec.get("ami", "id")).text()},
		Region:          m.from("aws.region", placement.get("region")).text(),
		SubnetID:        m.from("aws.subnetID", spec.get("subnet", "id")).text(),
		InstanceProfile: idOrARN(m.from("aws.instanceProfile", spec.get("iamInstanceProfile"))),
		KeyName:         m.from("aws.keyName", spec.get("keyName")).text(),
		Options:         infrav1.Options{PublicIP: new(spec.get("publicIp").flag(false)), OwnGPUDrivers: spec.run.OwnGPUDrivers},
	}
	m.Machine.AWS = vm
	if vm.Image.ID == "" {
		vm.Image.Selector = amiSelector(m.from("aws.image.selector", spec.get("ami")))
	}
	if zone := placement.get("availabilityZone"); zone.isSet() {
		m.FailureDomain = checkedZone(zone)
	}
	m.convertAWSNetwork()
	m.convertAWSHardware()
	for _, tag := range spec.get("tags").items() {
		m.addTag(tag.get("name").text(), tag.get("value"))
	}
	m.convertBlockDevices(spec.get("blockDevices"))

	market, options := spec.get("marketType"), m.from("aws.spot", spec.get("spotMarketOptions"))
	if options.isSet() || market.peek() == "Spot" {
		vm.Spot = &infrav1.Spot{MaxPrice: options.get("maxPrice").text()}
		market.given("Spot", "spotMarketOptions asks for spot instances")
	} else {
		market.given("OnDemand", "a pool is spot or on demand, and this one is on demand")
	}
	spec.get("deviceIndex").given(0, "an instance has one network interface")
	spec.get("networkInterfaceType").given("ENA", "an instance has its type's default adapter")
	spec.get("metadataServiceOptions", "authentication").given("Required", alwaysIMDSv2)
}

func (m machineSet) convertAWSNetwork() {
	vm, subnet := m.Machine.AWS, m.provider.get("subnet")
	if vm.SubnetID != "" {
		subnet.get("filters").drop("the subnet's id counts")
	} else if filters := filtersOf(subnet); len(filters) > 0 {
		vm.Subnet, m.origins["aws.subnet"] = &infrav1.AWSSubnetSelector{Filters: filters}, subnet
	} else {
		subnet.dropProtection("a subnet is not looked up by ARN, so the nodes take that of a worker in their zone; to choose, write its id")
	}

	// Part of the list would replace the inherited groups.
	groups := m.from("aws.securityGroupIDs", m.from("aws.securityGroups", m.provider.get("securityGroups")))
	if slices.ContainsFunc(groups.items(), func(group *value) bool { return !group.get("id").isSet() && group.get("filters").isEmpty() }) {
		groups.dropProtection("groups are not looked up by ARN, so the nodes take a worker's; to choose, write the id of each")
		return
	}
	for _, group := range groups.items() {
		if id := group.get("id"); id.isSet() {
			vm.SecurityGroupIDs = append(vm.SecurityGroupIDs, id.text())
		} else {
			vm.SecurityGroups = append(vm.SecurityGroups, infrav1.AWSResourceReference{Filters: filtersOf(group)})
		}
	}
	if len(vm.SecurityGroups) > 0 {
		groups.note("a filter that matches no group is passed over, and with no group at all no VM is made; capw check names each such filter")
	}
}

func filtersOf(reference *value) (filters []infrav1.AWSFilter) {
	for _, filter := range reference.get("filters").items() {
		filters = append(filters, infrav1.AWSFilter{Name: filter.get("name").text(), Values: filter.get("values").texts()})
	}
	return filters
}

func (m machineSet) convertAWSHardware() {
	spec, vm, host := m.provider, m.Machine.AWS, m.provider.get("placement", "host")
	vm.Tenancy = m.from("aws.tenancy", spec.get("placement", "tenancy")).text()
	vm.HostID = m.from("aws.hostID", host.get("dedicatedHost", "id")).text()
	if affinity := m.from("aws.hostAffinity", host.get("affinity")); affinity.peek() == "DedicatedHost" {
		vm.HostAffinity, affinity.dealtWith = "host", true
	} else {
		affinity.given("AnyAvailable", "it is neither DedicatedHost nor AnyAvailable")
	}
	vm.CapacityReservationID = m.from("aws.capacityReservationId", spec.get("capacityReservationId")).text()
	vm.PlacementGroupName = m.from("aws.placementGroupName", spec.get("placementGroupName")).text()
	vm.PlacementGroupPartition = m.from("aws.placementGroupPartition", spec.get("placementGroupPartition")).count(0)
}

func idOrARN(reference *value) string {
	if id := reference.get("id"); id.isSet() {
		return id.text()
	}
	return reference.get("arn").text()
}

// convertBlockDevices takes the device without a name as the root, as the Machine API does.
func (m machineSet) convertBlockDevices(devices *value) {
	vm, hasRoot := m.Machine.AWS, false
	for _, device := range m.from("aws.dataVolumes", devices).items() {
		ebs, name := device.get("ebs"), device.get("deviceName")
		size := ebs.get("volumeSize").count(0)
		if !ebs.isSet() || (name.isSet() && size == 0) {
			device.dropByName("only EBS volumes with a volumeSize are attached")
			continue
		}
		volume := volumeOf(ebs.get("volumeType"), ebs.get("iops"), ebs.get("throughputMib"))
		volume.SizeGiB, volume.KMSKeyID = size, idOrARN(ebs.get("kmsKey"))
		ebs.get("encrypted").given(true, alwaysEncrypted)
		if deleted := ebs.get("deleteOnTermination"); deleted.differsFrom(true) {
			deleted.dropProtection("the pool's volumes are deleted with their instance")
		}
		switch {
		case name.isSet() && name.text() != "/dev/sda1":
			vm.DataVolumes = append(vm.DataVolumes, volume)
			name.drop(namedInOrder)
		case hasRoot:
			device.refuse("an earlier device is the root; give this one a deviceName")
		default:
			vm.RootVolume, m.origins["aws.rootVolume"], hasRoot = volume, device, true
		}
	}
}
