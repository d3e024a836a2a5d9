package ec2sim

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
)

// What the account has in Zone. Both reservations are for m5a.large, and the host takes the family m5.
const (
	Reservation      = "cr-0123456789abcdef0"
	LinuxReservation = "cr-00000000000000001"
	Host             = "h-0123456789abcdef0"
)

// The placement groups. The last has three partitions.
const (
	ClusterGroup   = "close"
	SpreadGroup    = "apart"
	PartitionGroup = "racks"
)

// hardwareList is a Describe call that moto lacks, or has nothing for.
type hardwareList struct {
	ids, set, unknown string
	items             map[string]string
}

func reservation(platform string) string {
	return "<state>active</state><instanceType>m5a.large</instanceType><tenancy>default</tenancy><availabilityZone>" + Zone + "</availabilityZone><instancePlatform>" + platform + "</instancePlatform>"
}

var hardwareLists = map[string]hardwareList{
	"DescribeCapacityReservations": {"CapacityReservationId", "capacityReservationSet", "InvalidCapacityReservationId.NotFound", map[string]string{
		Reservation: reservation("Windows"), LinuxReservation: reservation("Linux/UNIX"),
	}},
	"DescribeHosts": {"HostId", "hostSet", "InvalidHostID.NotFound", map[string]string{
		Host: "<state>available</state><availabilityZone>" + Zone + "</availabilityZone><hostProperties><instanceFamily>m5</instanceFamily></hostProperties>",
	}},
	"DescribePlacementGroups": {"GroupName", "placementGroupSet", "InvalidPlacementGroup.Unknown", map[string]string{
		ClusterGroup: "<strategy>cluster</strategy>", SpreadGroup: "<strategy>spread</strategy>", PartitionGroup: "<strategy>partition</strategy><partitionCount>3</partitionCount>",
	}},
}

func (l hardwareList) answer(action string, form url.Values) reply {
	id := form.Get(l.ids + ".1")
	if l.items[id] == "" {
		return refuse("ec2", http.StatusBadRequest, l.unknown, "'"+id+"' does not exist.")
	}
	return reply{http.StatusOK, fmt.Appendf(nil, "<%[1]sResponse><%[2]s><item>%[3]s</item></%[2]s></%[1]sResponse>", action, l.set, l.items[id])}
}

// checkHardware returns EC2's refusal of a launch's volumes, reservation or placement, if it has one.
func (e *EC2) checkHardware(form url.Values) (code, message string) {
	const combination = "InvalidParameterCombination"
	for i := 1; form.Has(fmt.Sprintf("BlockDeviceMapping.%d.DeviceName", i)); i++ {
		ebs := fmt.Sprintf("BlockDeviceMapping.%d.Ebs.", i)
		switch kind := cmp.Or(form.Get(ebs+"VolumeType"), "gp2"); {
		case form.Has(ebs+"Iops") && !slices.Contains([]string{"gp3", "io1", "io2"}, kind):
			return combination, "The parameter iops is not supported for " + kind + " volumes."
		case !form.Has(ebs+"Iops") && strings.HasPrefix(kind, "io"):
			return combination, "The parameter iops must be specified for " + kind + " volumes."
		case form.Has(ebs+"Throughput") && kind != "gp3":
			return combination, "The parameter throughput is not supported for " + kind + " volumes."
		}
	}
	offer, isOnHost, group := e.offerOf(form), form.Get("Placement.Tenancy") == "host", form.Get("Placement.GroupName")
	reserved, host := form.Get("CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId"), form.Get("Placement.HostId")
	switch partition, _ := strconv.Atoi(form.Get("Placement.PartitionNumber")); {
	case reserved != "" && (reserved != Reservation || offer != simcloud.Offer{Size: "m5a.large", Zone: Zone, Market: simcloud.OnDemand}):
		return "InvalidParameterValue", "Capacity Reservation's attribute does not match with requested instance parameter."
	case (host != "" || form.Has("Placement.Affinity")) && !isOnHost, isOnHost && (offer.Market == simcloud.Spot || group != ""):
		return combination, "The parameters cannot be used with this tenancy."
	case host != "" && (host != Host || offer.Zone != Zone || !strings.HasPrefix(offer.Size, "m5.")):
		return "InvalidHostConfiguration", "The host does not match the instance."
	case group != "" && hardwareLists["DescribePlacementGroups"].items[group] == "":
		return "InvalidPlacementGroup.Unknown", "The Placement Group '" + group + "' is unknown."
	case partition > 0 && (group != PartitionGroup || partition > 3):
		return "InvalidParameterValue", "The partition number is not valid for the placement group."
	}
	return "", ""
}
