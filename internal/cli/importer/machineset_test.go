package importer

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
)

const providerPath = "spec.template.spec.providerSpec.value."

func importMachineSets(t *testing.T, text string, options Options) (*outcome, error) {
	t.Helper()
	options.KubernetesVersion = "v1.34.3"
	return runImport(t, MachineSets, text, options)
}

func droppedFromProvider(o *outcome) (paths []string) {
	for _, path := range o.dropped() {
		paths = append(paths, strings.TrimPrefix(path, providerPath))
	}
	return paths
}

func TestMachineSetOnAWS(t *testing.T) {
	g := NewWithT(t)
	hash := strings.Repeat("a", 64)
	got, err := importMachineSets(t, sample(t, "aws"), Options{HybridOverlay: bootstrapv1.ArtifactOverride{URL: "https://files.example.com/a.exe", SHA256: hash}})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(got.config("win-aws")).To(MatchYAML(`
distribution: openshift
artifacts: {overrides: [{name: hybrid-overlay-node, url: "https://files.example.com/a.exe", sha256: ` + hash + `}]}
kubelet:
  labels: {release: "2022"}
  taints: [{key: dedicated, value: apps, effect: NoSchedule}, {key: os, value: Windows, effect: NoSchedule}]`))
	g.Expect(got.machine("win-aws")).To(MatchYAML(`
additionalTags: {kubernetes.io/cluster/prod-x7k2p: owned}
aws:
  instanceType: m5a.large
  image: {id: ami-0123456789abcdef0}
  region: eu-west-1
  subnet: {filters: [{name: "tag:Name", values: [prod-x7k2p-private-eu-west-1b]}]}
  tenancy: dedicated
  securityGroupIDs: [sg-01, sg-02]
  instanceProfile: prod-x7k2p-worker-profile
  keyName: admin
  publicIP: true
  rootVolume: {sizeGiB: 120, type: gp2, kmsKeyID: "arn:aws:kms:eu-west-1:123456789012:key/1"}
  dataVolumes: [{sizeGiB: 40}]
  spot: {maxPrice: "0.10"}`))
	g.Expect(got.deployment("win-aws", "metadata.annotations")).To(MatchYAML(`
cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "1"
cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "6"`))
	for _, want := range []string{
		"clusterName: prod-x7k2p", "replicas: 2", "order: Oldest", "minReadySeconds: 30", "failureDomain: eu-west-1b", "version: v1.34.3",
		"example.com/budget: apps", "node-role.kubernetes.io/apps",
	} {
		g.Expect(got.deployment("win-aws", "spec")).To(ContainSubstring(want))
	}
	g.Expect(droppedFromProvider(got)).To(ConsistOf(`metadata.annotations["machine.openshift.io/vCPU"]`, "spec.template.spec.metadata.annotations",
		"spec.template.spec.lifecycleHooks", "blockDevices[1].deviceName", "blockDevices[2]",
		"loadBalancers", "credentialsSecret"))
}

func TestMachineSetOnAzure(t *testing.T) {
	g := NewWithT(t)
	got, err := importMachineSets(t, sample(t, "azure"), Options{SubscriptionID: subscription, Identity: "azure"})
	g.Expect(err).NotTo(HaveOccurred())
	const groups = "/subscriptions/" + subscription + "/resourceGroups/"
	g.Expect(got.machine("win-azure")).To(MatchYAML(`
identityRef: {kind: Secret, name: azure}
additionalTags: {team: apps}
azure:
  vmSize: Standard_D4s_v3
  image: {urn: "MicrosoftWindowsServer:WindowsServer:2022-datacenter-g2:latest"}
  subscriptionID: ` + subscription + `
  resourceGroup: prod-rg
  location: westeurope
  subnetID: ` + groups + `network-rg/providers/Microsoft.Network/virtualNetworks/prod-vnet/subnets/workers
  userAssignedIdentities: [` + groups + `prod-rg/providers/Microsoft.ManagedIdentity/userAssignedIdentities/prod-identity]
  publicIP: false
  acceleratedNetworking: true
  trustedLaunch: true
  encryptionAtHost: true
  osDisk: {sizeGiB: 128, type: Premium_LRS, cachingType: ReadOnly}
  dataDisks: [{sizeGiB: 64}]
  spot: {maxPrice: "0.050"}`))
	g.Expect(got.deployment("win-azure", "spec")).To(And(ContainSubstring(`failureDomain: "2"`), ContainSubstring("replicas: 1")))
	g.Expect(droppedFromProvider(got)).To(ConsistOf("dataDisks[0].nameSuffix", "dataDisks[0].lun", "dataDisks[0].deletionPolicy", "availabilitySet"))
	g.Expect(got.notes).To(ContainSubstring("--hybrid-overlay-url"))

	got, err = importMachineSets(t, sample(t, "azure"), Options{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(got.machine("win-azure")).NotTo(ContainSubstring("/subscriptions/"))
	g.Expect(droppedFromProvider(got)).To(ContainElements("vnet", "subnet", "networkResourceGroup", "managedIdentity"))
}

func TestMachineSetOnVSphere(t *testing.T) {
	g := NewWithT(t)
	got, err := importMachineSets(t, sample(t, "vsphere"), Options{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(got.machine("win-vsphere")).To(MatchYAML(`
vsphere:
  server: vcenter.example.com
  template: templates/win2022
  datacenter: dc1
  datastore: fast
  vmGroupName: east
  folder: /dc1/vm/prod
  resourcePool: /dc1/host/main/Resources
  cpus: 4
  memoryMiB: 16384
  diskGiB: 128
  networks: [{name: VM Network}]`))
	g.Expect(got.deployment("win-vsphere", "spec.replicas")).To(MatchYAML("0"))
	g.Expect(droppedFromProvider(got)).To(ConsistOf("numCoresPerSocket", "network.devices[0].addressesFromPools", "tagIDs", "credentialsSecret"))
}

func TestMachineSetSettings(t *testing.T) {
	for _, c := range []struct{ sample, from, to, want string }{
		{"aws", `{maxPrice: "0.10"}`, "{}", `spot: {}`},
		{"aws", "{id: sg-02}", "{arn: a}", `securityGroups: not carried over`},
		{"aws", "filters: [", "id: subnet-01\n            filters: [", `subnetID: subnet-01`},
		{"azure", "50m", `"-1"`, `spot: {}`},
		{"azure", `zone: "2"`, "zone: 3", `failureDomain: "3"`},
		{"azure", "availabilitySet", "publicLoadBalancer", `subnet: not carried over: .*outboundPoolID`},
		{"azure", `resourceID: ""`, "resourceID: /resourceGroups/a/providers/Microsoft.Compute/images/b", `id: /subscriptions/` + subscription + `/resourceGroups/a/`},
		{"vsphere", `snapshot: ""`, "cloneMode: linkedClone", `(?s)cloneMode: Linked.*diskGiB: not carried over`},
	} {
		got, err := importMachineSets(t, strings.Replace(sample(t, c.sample), c.from, c.to, 1), Options{SubscriptionID: subscription})
		NewWithT(t).Expect(err).NotTo(HaveOccurred(), c.to)
		NewWithT(t).Expect(got.text + got.notes).To(MatchRegexp(c.want))
	}
}

func TestMachineSetRefusals(t *testing.T) {
	for _, c := range []struct{ sample, from, to, want string }{
		{"aws", "{id: ami-0123456789abcdef0}", "{filters: [{name: name, values: [a]}]}", `value.ami: .*owner-id.*write its id`},
		{"aws", "AWSMachineProviderConfig", "GCPMachineProviderSpec", `value.kind: .*AWS, Azure and vSphere`},
		{"aws", "replicas: 2", "replicas: -2", `spec.replicas: write a whole number`},
		{"aws", `min-size: "1"`, `min-size: "7"`, `min-size"\]: .*more than`},
		{"aws", "Oldest", "Eldest", `deletePolicy: write Random`},
		{"aws", "budget: apps", "budget: a b", `budget"\]: Invalid`},
		{"aws", "deviceName: /dev/sdh, ", "", `blockDevices\[1\]: an earlier device is the root`},
		{"azure", "Standard_D4s_v3", "Standard_NC6s_v3", `value.vmSize: .*no GPU drivers`},
		{"azure", "50m", "1e999999999", `maxPrice: write a price`},
		{"azure", `resourceID: ""`, "resourceID: /resourceGroups/a/providers/Microsoft.Compute/images/b", `resourceID: .*--subscription-id`},
		{"vsphere", "16384", "2048", `value.memoryMiB: .*4096`},
		{"vsphere", "os-id: Windows", "os-id: rhcos", `holds no OpenShift MachineSet`},
		{"vsphere", "machine.openshift.io/v1beta1", "cluster.x-k8s.io/v1beta2", `holds no OpenShift MachineSet`},
	} {
		NewWithT(t).Expect(importMachineSets(t, strings.Replace(sample(t, c.sample), c.from, c.to, 1), Options{})).Error().To(MatchError(MatchRegexp(c.want)), c.to)
	}
}
