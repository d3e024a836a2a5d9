package importer

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestCompanySettingsAreCarriedOver(t *testing.T) {
	const set = "/subscriptions/" + subscription + "/resourceGroups/a/providers/Microsoft.Compute/"
	aws := func(fields string) string {
		return machineSetWith("kind: AWSMachineProviderConfig, ami: {id: ami-01}, instanceType: m5.large", fields)
	}
	azure := func(fields string) string {
		return machineSetWith("kind: AzureMachineProviderSpec, vmSize: Standard_D2s_v3, image: {publisher: a, offer: b, sku: c, version: latest}", fields)
	}
	for _, c := range []struct{ text, pool, says string }{
		{text: group("instanceTypes: [m5.large, m5.large, r5a.large, m6i.2xlarge]"), pool: `sizes:\s+- r5a.large\s+- m6i.2xlarge\n`},
		{text: group("instanceTypes: [m5.xlarge, m5.large]"), says: `instanceTypes\[1\]: not carried over: it may be smaller than m5.xlarge`},
		{text: group("instanceTypes: [m5.large, c5.large]"), says: `instanceTypes\[1\]: not carried over: it may be smaller`},
		{text: group("instanceTypes: [t3.large, t3a.large, t3.medium]"), pool: `sizes:\s+- t3a.large\n`, says: `instanceTypes\[2\]: not carried over`},
		{text: group("instanceTypes: [r5.large, r4.large]"), says: `instanceTypes\[1\]: not carried over`},
		{text: group("instanceTypes: [c5n.large, c5.large, m5.large]"), pool: `sizes:\s+- m5.large\n`, says: `instanceTypes\[1\]: not carried over`},
		{text: group("instanceTypes: [m5.large, m6g.large]"), says: `instanceTypes\[1\]: not carried over`},
		{text: group("instanceTypes: [i3en.large, i3.large]"), says: `instanceTypes\[1\]: not carried over`},
		{text: group("volumeType: io1"), pool: `iops: 100\s`},
		{text: group("volumeType: gp3", "volumeIOPS: 3000", "volumeThroughput: 125"), pool: `rootVolume:\s+sizeGiB: 80\n$`},
		{text: group("volumeIOPS: 4000", "volumeThroughput: 500"), pool: `iops: 4000\s+sizeGiB: 80\s+throughput: 500`},
		{text: group("volumeType: gp2", "volumeIOPS: 4000"), pool: `type: gp2`, says: `volumeIOPS: not carried over: only gp3`},
		{text: group("capacityReservation: {capacityReservationTarget: {capacityReservationID: cr-01}}"), pool: `capacityReservationId: cr-01`},
		{text: group("capacityReservation: {capacityReservationPreference: none}", "placement: {groupName: a}"), pool: `(?s)Preference: None.*placementGroupName: a`},
		{text: aws("securityGroups: [{id: sg-01}, {filters: [{name: a, values: [b]}]}]"), pool: `(?s)securityGroupIDs:\s+- sg-01\s+securityGroups:\s+- filters:\s+- name: a`, says: `securityGroups: a filter that matches no group`},
		{text: aws("placement: {tenancy: host, host: {affinity: DedicatedHost, dedicatedHost: {id: h-01}}}"), pool: `(?s)hostAffinity: host\s+hostID: h-01.*tenancy: host`},
		{text: aws("capacityReservationId: cr-01, placementGroupName: a, placementGroupPartition: 2"), pool: `(?s)cr-01.*placementGroupName: a\s+placementGroupPartition: 2`},
		{text: aws("blockDevices: [{ebs: {iops: 4000, throughputMib: 250}}]"), pool: `iops: 4000\s+throughput: 250`},
		{text: azure("osDisk: {managedDisk: {diskEncryptionSet: {id: " + set + "diskEncryptionSets/b}}}"), pool: `diskEncryptionSet:\s+id: \S+/b\n`},
		{text: azure("osDisk: {diskSettings: {ephemeralStorageLocation: Local}}, availabilitySet: a"), pool: `(?s)availabilitySet: a.*option: Local`},
		{text: azure("capacityReservationGroupID: " + set + "capacityReservationGroups/b"), pool: `capacityReservationGroupID: \S+/b\n`},

		{text: group("spot: true", "capacityReservation: {capacityReservationTarget: {capacityReservationID: cr-01}}"), says: `aws.spot: .*holds no spot`},
		{text: group("volumeType: io2"), says: `rootVolume.iops: Required`},
		{text: aws("placement: {tenancy: host}, spotMarketOptions: {}"), says: `value.spotMarketOptions: .*runs no spot`},
		{text: azure("osDisk: {cachingType: ReadWrite, diskSettings: {ephemeralStorageLocation: Local}}"), says: `value.osDisk: .*only ReadOnly`},
	} {
		g, convert := NewWithT(t), MachineSets
		if strings.Contains(c.text, "ClusterConfig") {
			convert = Eksctl
		}
		got, err := importOnce(t, convert, c.text, Options{KubernetesVersion: "v1.34.3"})
		if err != nil && c.says != "" && c.pool == "" {
			g.Expect(err).To(MatchError(MatchRegexp(c.says)), c.text)
			continue
		}
		g.Expect(err).NotTo(HaveOccurred(), c.text)
		g.Expect(got.machine("win")).To(MatchRegexp(c.pool), c.text)
		g.Expect(got.notes).To(MatchRegexp(c.says), c.text)
		g.Expect(got.dropped()).To(HaveLen(strings.Count(c.says, "not carried over")), c.text)
	}
}
