package importer

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// machineSetWith is one that loses nothing, but for the fields that are added to its providerSpec.
func machineSetWith(provider, fields string) string {
	return `
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata: {name: win}
spec:
  template:
    metadata: {labels: {machine.openshift.io/cluster-api-cluster: prod, machine.openshift.io/os-id: Windows}}
    spec: {providerSpec: {value: {` + provider + ", " + fields + "}}}\n"
}

func TestAProtectionIsDroppedOnlyWhenNamed(t *testing.T) {
	aws := func(fields string) string {
		return machineSetWith("kind: AWSMachineProviderConfig, ami: {id: ami-01}, instanceType: m5.large", fields)
	}
	azure := func(fields string) string {
		return machineSetWith("kind: AzureMachineProviderSpec, vmSize: Standard_D2s_v3, image: {publisher: a, offer: b, sku: c, version: latest}", fields)
	}
	// Each file has the name that --drop takes for it, or none if it loses no protection.
	for _, c := range [][2]string{
		{group("overrideBootstrapCommand: join.ps1"), "overrideBootstrapCommand"},
		{group("instanceType: m5.large", "launchTemplate: {id: lt-01}"), "launchTemplate"},
		{group("kubeletExtraConfig: {readOnlyPort: 0}"), "kubeletExtraConfig"},
		{group("securityGroups: {withShared: false}"), "securityGroups.withShared"},
		{group("ssh: {publicKeyName: a, sourceSecurityGroupIds: [sg-01]}"), "ssh.sourceSecurityGroupIds"},
		{group("iam: {instanceRoleARN: a}"), "iam.instanceRoleARN"},
		{group("enclaveEnabled: true"), "enclaveEnabled"},
		{group("volumeKmsKey: a"), "volumeKmsKey"},
		{group("future: {startupScripts: [a]}"), "future"},
		{group("a.b/script: a"), `nodeGroups["a.b/script"]`},
		{group("securityGroups: {withLocal: true, withShared: true}", "iam: {withAddonPolicies: {ebs: false}}", "enclaveEnabled: false"), ""},
		{group("volumeEncrypted: false", "disableIMDSv1: false", "description: a", "iam: {instanceProfileARN: a, instanceRoleARN: b}"), ""},
		{group() + "secretsEncryption: {keyARN: a}\niam: {withOIDC: true}\n", ""},

		{aws("securityGroups: [{arn: a}]"), "securityGroups"},
		{aws("subnet: {arn: a}"), "subnet"},
		{aws("iamInstanceProfile: {filters: [{name: a}]}"), "iamInstanceProfile.filters"},
		{aws("cpuOptions: {confidentialCompute: AMDEncryptedVirtualizationNestedPaging}"), "cpuOptions"},
		{aws("blockDevices: [{ebs: {kmsKey: {filters: [{name: a}]}}}]"), "blockDevices.ebs.kmsKey.filters"},
		{aws("blockDevices: [{deviceName: /dev/sda1, ebs: {kmsKey: {id: a}}}]"), "blockDevices"},
		{aws("blockDevices: [{ebs: {deleteOnTermination: false}}]"), "blockDevices.ebs.deleteOnTermination"},
		{aws("userDataSecret: {name: windows-hardened}"), "userDataSecret"},
		{aws("userDataSecret: {name: windows-user-data}, cpuOptions: {confidentialCompute: Disabled}, metadataServiceOptions: {authentication: Optional}"), ""},

		{azure("dataDisks: [{diskSizeGB: 8, deletionPolicy: Detach}]"), "dataDisks.deletionPolicy"},
		{azure("securityProfile: {settings: {securityType: ConfidentialVM}}"), "securityProfile.settings.securityType"},
		{azure("securityGroup: a"), "securityGroup"},
		{azure("applicationSecurityGroups: [a]"), "applicationSecurityGroups"},
		{azure("managedIdentity: a"), "managedIdentity"},
		{azure("vnet: a, subnet: b"), "subnet"},
		{azure("securityProfile: {encryptionAtHost: false}, availabilitySet: a"), ""},
	} {
		g, text, name, convert, options := NewWithT(t), c[0], c[1], MachineSets, Options{KubernetesVersion: "v1.34.3"}
		if strings.Contains(text, "ClusterConfig") {
			convert = Eksctl
		}
		_, err := importOnce(t, convert, text, options)
		if name == "" {
			g.Expect(err).NotTo(HaveOccurred(), text)
			continue
		}
		g.Expect(advisedDrops(err)).To(ConsistOf(name), text)
		options.Drop = []string{name}
		got, err := importOnce(t, convert, text, options)
		g.Expect(err).NotTo(HaveOccurred(), text)
		g.Expect(got.dropped()).NotTo(BeEmpty(), text)
	}
}

func TestDropByPathAndByMistake(t *testing.T) {
	g := NewWithT(t)
	two := group("enclaveEnabled: true") + "- {name: other, amiFamily: WindowsServer2022CoreContainer, enclaveEnabled: true}\n"
	dropping := func(names ...string) error {
		_, err := importOnce(t, Eksctl, two, Options{Drop: names})
		return err
	}
	g.Expect(dropping("enclaveEnabled")).To(Succeed())
	g.Expect(dropping("nodeGroups[0].enclaveEnabled")).To(MatchError(MatchRegexp(`^<stdin>:8: nodeGroups\[1\].enclaveEnabled: [^\n]*$`)))
	g.Expect(dropping("enclaveEnabled", "enclave")).To(MatchError(ContainSubstring(`would lose no protection or script "enclave"`)))
	g.Expect(importOnce(t, Eksctl, "", Options{Drop: []string{"enclaveEnabled"}})).Error().To(MatchError(HavePrefix("<stdin>: holds no")))
}
