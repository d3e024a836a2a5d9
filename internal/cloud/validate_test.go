package cloud

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
)

func TestWhatACloudWouldRefuseIsRefusedWithoutIt(t *testing.T) {
	const id = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/"
	aws := func(fields string) string {
		return "aws: {instanceType: m5.large, region: eu-west-1, " + fields + "}\n"
	}
	azure := func(fields string) string { return "azure: {vmSize: Standard_D2s_v5, " + fields + "}\n" }
	network := func(fields string) string {
		return "identityRef: {kind: VSphereClusterIdentity, name: a}\nvsphere: {server: a, template: a, networks: [{name: a, " + fields + "}]}\n"
	}
	// Each spec has the one field that is wrong with it, if any is.
	for text, wrong := range map[string]string{
		aws("spot: {}") + "fallback: {sizes: [m5a.large], zones: [eu-west-1b], onDemand: true}": "",
		aws("") + "fallback: {onDemand: true}":                                                  "fallback.onDemand",
		aws("") + "fallback: {sizes: [m5.large]}":                                               "fallback.sizes[0]",
		aws("") + "fallback: {sizes: [m5a.large, m6g.large]}":                                   "fallback.sizes[1]",
		aws("") + "fallback: {zones: [us-east-1a]}":                                             "fallback.zones[0]",
		aws("capacityReservationId: cr-1") + "fallback: {sizes: [m5a.large]}":                   "fallback.sizes",
		azure("") + "fallback: {zones: [westeurope-1]}":                                         "fallback.zones[0]",
		azure("availabilitySet: a") + `fallback: {zones: ["1"]}`:                                "fallback.zones",
		network("") + "fallback: {sizes: [a]}":                                                  "fallback",

		aws("rootVolume: {iops: 4000, throughput: 1000}, dataVolumes: [{sizeGiB: 125, type: st1}]"): "",
		aws("rootVolume: {type: sc1}"):                                          "aws.rootVolume.type",
		aws("rootVolume: {type: io2}"):                                          "aws.rootVolume.iops",
		aws("rootVolume: {type: gp2, iops: 300}"):                               "aws.rootVolume.iops",
		aws("rootVolume: {type: io1, iops: 5001}"):                              "aws.rootVolume.iops",
		aws("rootVolume: {throughput: 751}"):                                    "aws.rootVolume.throughput",
		aws("dataVolumes: [{type: gp2}]"):                                       "aws.dataVolumes[0].sizeGiB",
		aws("tenancy: host, hostID: h-1, hostAffinity: host"):                   "",
		aws("hostID: h-1"):                                                      "aws.hostID",
		aws("tenancy: host, spot: {}"):                                          "aws.spot",
		aws("capacityReservationId: cr-1, spot: {}"):                            "aws.spot",
		aws("tenancy: host, placementGroupName: a"):                             "aws.placementGroupName",
		aws("placementGroupPartition: 1"):                                       "aws.placementGroupPartition",
		aws("capacityReservationId: cr-1, capacityReservationPreference: None"): "aws.capacityReservationPreference",

		azure("dnsServers: [192.0.2.53], osDisk: {diskEncryptionSet: {id: " + id + "diskEncryptionSets/a}}"): "",
		azure("dnsServers: [dns.example]"):                                                             "azure.dnsServers[0]",
		azure("osDisk: {diskEncryptionSet: {id: a}}"):                                                  "azure.osDisk.diskEncryptionSet.id",
		azure("osDisk: {diffDiskSettings: {option: Local}, cachingType: ReadWrite}"):                   "azure.osDisk.cachingType",
		azure("dataDisks: [{sizeGiB: 8, diffDiskSettings: {option: Local}}]"):                          "azure.dataDisks[0].diffDiskSettings",
		azure("dataDisks: [{sizeGiB: 4096, cachingType: ReadOnly}]"):                                   "azure.dataDisks[0].cachingType",
		azure("availabilitySet: a, spot: {}"):                                                          "azure.spot",
		azure("availabilitySet: a, capacityReservationGroupID: " + id + "capacityReservationGroups/a"): "azure.availabilitySet",

		network("searchDomains: [Corp.example], routes: [{to: 10.0.0.0/8, via: 192.0.2.1}]"): "",
		network("searchDomains: ['a b']"):                     "vsphere.networks[0].searchDomains[0]",
		network("routes: [{to: 10.0.0.1/8, via: 192.0.2.1}]"): "vsphere.networks[0].routes[0].to",
		network("routes: [{to: 10.0.0.0/8, via: '::1'}]"):     "vsphere.networks[0].routes[0].via",

		aws("") + "identityRef: {kind: AzureClusterIdentity, name: a}":                 "identityRef.kind",
		aws("") + "identityRef: {kind: Secret, name: a, namespace: other}":             "identityRef.namespace",
		aws("") + "identityRef: {kind: AWSClusterControllerIdentity, name: a}":         "identityRef.name",
		azure("") + "identityRef: {kind: AzureClusterIdentity, name: a, namespace: b}": "",
	} {
		g, spec := NewWithT(t), &infrav1.WindowsMachineSpec{}
		g.Expect(yaml.UnmarshalStrict([]byte(text), spec)).To(Succeed())
		if _, errs := Validate(spec, nil); wrong == "" {
			g.Expect(errs).To(BeEmpty(), text)
		} else {
			g.Expect(errs).To(ConsistOf(HaveField("Field", wrong)), text)
		}
	}
}
