package importer

import (
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const clusterHeader = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: prod, region: eu-west-1, version: 1.30}\n"

// group has the given fields, one a line, from line 7 on.
func group(fields ...string) string {
	return clusterHeader + "nodeGroups:\n- name: win\n  amiFamily: WindowsServer2022CoreContainer\n  " + strings.Join(fields, "\n  ") + "\n"
}

func TestEksctlSample(t *testing.T) {
	g := NewWithT(t)
	got, err := runImport(t, Eksctl, sample(t, "eksctl"), Options{Identity: "aws"})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(got.objects).To(HaveLen(3 * 4))
	g.Expect(got.config("win-apps-eu-west-1b")).To(MatchYAML(`
distribution: eks
cluster: {eksClusterName: prod, serviceCIDRs: [172.29.8.0/21], dnsIPs: [172.29.8.53]}
runtime: {name: containerd}
kubelet:
  labels: {release: "2019"}
  taints: [{key: os, value: windows, effect: NoSchedule}]
  extraArgs: [{name: max-pods, value: "30"}, {name: eviction-hard, value: "memory.available<500Mi,nodefs.available<10%"}]
preJoin:
  - name: before-bootstrap
    script: |
      $folder = 'C:\logs'
      New-Item -ItemType Directory $folder
      Write-Host '<before> é'
postJoin: [{name: after-bootstrap, script: "Write-Host after\n"}]`))
	g.Expect(got.machine("win-apps-eu-west-1b")).To(MatchYAML(`
identityRef: {kind: Secret, name: aws}
additionalTags: {owner: platform, team: Zürich}
aws:
  instanceType: m5a.xlarge
  publicIP: false
  image: {release: "2019", installation: Full, variant: EKS}
  region: eu-west-1
  subnetID: subnet-0b
  securityGroupIDs: [sg-01, sg-02]
  instanceProfile: arn:aws:iam::123456789012:instance-profile/windows
  keyName: admin
  rootVolume: {sizeGiB: 200, type: io2, iops: 5000, kmsKeyID: alias/nodes}
  dataVolumes: [{sizeGiB: 50}]`))
	for zone, sizes := range map[string][3]string{"eu-west-1a": {"2", "1", "3"}, "eu-west-1b": {"1", "0", "2"}} {
		name := "win-apps-" + zone
		g.Expect(got.deployment(name, "spec.replicas")).To(MatchYAML(sizes[0]))
		g.Expect(got.deployment(name, "metadata.annotations")).To(And(ContainSubstring(`min-size: "`+sizes[1]), ContainSubstring(`max-size: "`+sizes[2])))
		g.Expect(got.deployment(name, "spec.template")).To(And(
			ContainSubstring("failureDomain: "+zone), ContainSubstring("version: v1.30.0"), ContainSubstring("clusterName: prod"), ContainSubstring("node-role.kubernetes.io/apps")))
	}
	g.Expect(got.config("batch")).To(And(ContainSubstring("authorizedKeys"), ContainSubstring("effect: NoExecute")))
	g.Expect(got.machine("batch")).To(MatchYAML(`
identityRef: {kind: Secret, name: aws}
additionalTags: {owner: platform}
fallback: {sizes: [c5a.2xlarge]}
aws:
  additionalSecurityGroups: [{id: sg-04}]
  instanceType: c5.2xlarge
  image: {release: "2022", installation: Core, variant: EKS}
  region: eu-west-1
  subnetID: subnet-0c
  rootVolume: {sizeGiB: 80}
  spot: {}
  publicIP: true`))
	g.Expect(got.dropped()).To(ConsistOf("iam", "vpc.id", "nodeGroups[0]",
		"nodeGroups[1].additionalVolumes[0].volumeName", "nodeGroups[1].additionalVolumes[0].snapshotID", "nodeGroups[1].iam.withAddonPolicies",
		"nodeGroups[1].ssh.sourceSecurityGroupIds", "nodeGroups[1].targetGroupARNs",
		"managedNodeGroups[0].updateConfig"))
}

func TestEksctlSettings(t *testing.T) {
	const mixed = "instancesDistribution: {instanceTypes: [c5.large], maxPrice: 0.10, onDemandPercentageAboveBaseCapacity: "
	for text, want := range map[string]string{
		group():                                                      `(?s)instanceType: m5.large.*replicas: 2.*version: v1.30.0`,
		group("minSize: 4"):                                          `replicas: 4`,
		group("maxSize: 1"):                                          `replicas: 1`,
		group("desiredCapacity: 0"):                                  `replicas: 0`,
		group("ami: auto-ssm"):                                       `variant: EKS`,
		group("labels: {a: 1.10, b: no}"):                            `a: "1.10"\s+b: "no"`,
		group("taints: {a: NoSchedule}"):                             `effect: NoSchedule\s+key: a\n-`,
		group("ssh: {allow: true}"):                                  publicKey,
		group("ssh: {publicKeyPath: other}"):                         `publicKeyPath: not carried over: there is no such file`,
		group("instanceTyp: c5.large"):                               `<stdin>:7: nodeGroups\[0\].instanceTyp: not carried over: .*misspelt`,
		group("instanceType: mixed", mixed+"0}"):                     `(?s)instanceType: c5.large.*maxPrice: "0.10"`,
		group(mixed + "50}"):                                         `maxPrice: not carried over: .*this one is on demand`,
		group("instanceType: g4dn.2xlarge", "ami: ami-01"):           `id: ami-01`,
		group("subnets: [subnet-0a, subnet-0b]"):                     `shared among win-1, win-2`,
		group("ssh: {allow: false, publicKeyName: a}"):               `publicKeyName: not carried over: ssh.allow is false`,
		strings.Replace(group(), "1.30", "1.23", 1):                  `name: docker`,
		group(`preBootstrapCommands: [cat $EKSBootstrapScriptFile]`): `(?s)Start-EKSBootstrap.ps1"\s+cat `,
		strings.Replace(group("labels: *l"), "nodeGroups", "x: &l {<<: {a: 010}}\nnodeGroups", 1): `a: "010"`,
	} {
		got, err := runImport(t, Eksctl, text, Options{})
		NewWithT(t).Expect(err).NotTo(HaveOccurred(), text)
		NewWithT(t).Expect(got.text+got.notes).To(MatchRegexp(want), text)
	}
}

func TestEksctlLeavesOutTheOldGroupsLabels(t *testing.T) {
	g := NewWithT(t)
	got, err := runImport(t, Eksctl, group("labels: {a: b, alpha.eksctl.io/nodegroup-name: win}",
		`overrideBootstrapCommand: '& $EKSBootstrapScriptFile -KubeletExtraArgs "--node-labels=eks.amazonaws.com/nodegroup=win,c=d"'`), Options{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(got.get("WindowsBootstrapConfigTemplate", "win", "spec.template.spec.kubelet.labels")).To(MatchYAML("{a: b, c: d}"))
	g.Expect(got.notes).To(And(MatchRegexp(`:7: .*nodegroup-name is not carried over`), MatchRegexp(`:8: .*Command: the label eks.amazonaws.com/nodegroup is not carried over`)))
}

func TestEksctlMakesNoPoolThatCannotGrow(t *testing.T) {
	g := NewWithT(t)
	got, err := runImport(t, Eksctl, group("maxSize: 2", "availabilityZones: [eu-west-1a, eu-west-1b, eu-west-1c]"), Options{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(strings.Count(got.text, `max-size: "1"`)).To(Equal(2))
	g.Expect(got.objects).To(HaveLen(2 * 4))
	g.Expect(got.notes).To(MatchRegexp(`:7: .*maxSize: .*no pool in eu-west-1c`))
}

func TestTheTagsOfUserDataAreNoCommands(t *testing.T) {
	const before = "preJoin: [{name: before-bootstrap, script: \"a < b\\n\"}]"
	for _, text := range []string{
		override("<powershell>\na < b\n" + call + "\n</powershell>\n"),
		override(" <PowerShell>a < b\n" + call + " </PowerShell>\n<persist>true</persist>\n"),
		group(`preBootstrapCommands: ["<powershell>", "a < b\n", "</powershell>"]`),
	} {
		got, err := importOnce(t, Eksctl, text, Options{})
		NewWithT(t).Expect(err).NotTo(HaveOccurred(), text)
		NewWithT(t).Expect(got.config("win")).To(MatchYAML(`{distribution: eks, cluster: {eksClusterName: prod}, `+before+`}`), text)
	}
}

func TestEksctlRefusals(t *testing.T) {
	for text, want := range map[string]string{
		group("instanceType: g4dn.2xlarge"):                                  `^<stdin>:7: nodeGroups\[0\].instanceType: .*no GPU drivers.*--own-gpu-drivers$`,
		override(strings.Repeat("a ", maxScript)):                            `:7: .*overrideBootstrapCommand: it is longer than 256 KB`,
		group("instanceType: m6g.large"):                                     `:7: .*Arm`,
		group("containerRuntime: docker"):                                    `:7: nodeGroups\[0\].containerRuntime: .*use containerd`,
		group("ami: windows"):                                                `:7: nodeGroups\[0\].ami: `,
		group("labels:", "  a.b/c: x y"):                                     `:8: nodeGroups\[0\].labels\["a.b/c"\]: `,
		group("labels: [a]"):                                                 `:7: .*write a map`,
		group("taints: {a: 'b:Never'}"):                                      `:7: nodeGroups\[0\].taints.a: .*NoSchedule`,
		group("volumeSize: 80Gi"):                                            `:7: .*whole number`,
		group("volumeSize: 0100"):                                            `:7: .*octal`,
		group("privateNetworking: 'true'"):                                   `:7: .*true or false`,
		group("minSize: 3", "maxSize: 2"):                                    `size of 3 is not between 3 and 2`,
		group("subnets: [first]"):                                            `:7: .*vpc.subnets`,
		group("availabilityZones: [West]"):                                   `:7: .*not a zone`,
		group("instanceSelector: {vCPUs: 2}"):                                `:7: .*add instanceType`,
		group("launchTemplate: {id: lt-01}"):                                 `:7: .*add instanceType`,
		group("ssh: {publicKeyPath: private}"):                               `:7: .*give one public key`,
		group() + "- {name: WIN, amiFamily: windowsserver2022fullcontainer}": `:8: .*name win, like that from <stdin>:5`,
		strings.Replace(group(), "2022", "20H2", 1):                          `:6: .*has no image`,
		strings.Replace(group(), "1.30", "latest", 1):                        `:3: metadata.version: .*--kubernetes-version`,
		strings.Replace(group(), "1.30", "1.19", 1):                          `:3: metadata.version: .*1.21 or later`,
		strings.Replace(group(), "prod", "Prod", 1):                          `:3: metadata.name: .*--cluster`,
		clusterHeader + "nodeGroups: [{name: linux}]":                        `holds no ClusterConfig with`,
		strings.Replace(group(), "name: prod, ", "", 1):                      `:3: metadata.name: .*missing`,
		strings.Replace(group(), "name: win", "name:", 1):                    `:5: .*add a name`,
		sample(t, "aws"):                                                     `holds no ClusterConfig with`,
	} {
		NewWithT(t).Expect(runImport(t, Eksctl, text, Options{})).Error().To(MatchError(And(MatchRegexp(want), Not(ContainSubstring("marker")))), text)
	}
}

func override(script string) string {
	return group("overrideBootstrapCommand: " + strconv.Quote(script))
}

const call = `& $EKSBootstrapScriptFile -EKSClusterName "$EKSClusterName"`

func TestOverrideBecomesSettings(t *testing.T) {
	g := NewWithT(t)
	got, err := runImport(t, Eksctl, override(`& "$env:ProgramFiles\Amazon\EKS\Start-EKSBootstrap.ps1" -Base64ClusterCA $Base64ClusterCA -DNSClusterIP 10.100.0.53 `+
		`-ServiceCIDR '10.100.0.0/16' -ExcludedSnatCIDRs "10.0.0.0/16,10.1.0.0/16" -ContainerRuntime "containerd" `+
		`-KubeletExtraArgs "--node-labels=a=b --register-with-taints=c=d:NoSchedule --v 4 --serialize-image-pulls" 3>&1`), Options{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(got.config("win")).To(MatchYAML(`
distribution: eks
runtime: {name: containerd}
cluster: {eksClusterName: prod, dnsIPs: [10.100.0.53], serviceCIDRs: [10.100.0.0/16], podCIDRs: [10.0.0.0/16, 10.1.0.0/16]}
kubelet:
  labels: {a: b}
  taints: [{key: c, value: d, effect: NoSchedule}]
  extraArgs: [{name: v, value: "4"}, {name: serialize-image-pulls, value: "true"}]`))
}

func TestOverrideThatCannotBeSplitIsListed(t *testing.T) {
	for script, want := range map[string]string{
		`C:\join.ps1`:                             `exactly one line`,
		call + "\n" + call:                        `exactly one line`,
		"if ($a) {\n" + call + "\n}":              `inside a block`,
		"$KubeletExtraArgs += ' --v=2'\n" + call:  `uses \$KubeletExtraArgs outside`,
		"$log = 'a'\n" + call + "\nGet-Item $log": `sets log before`,
		call + "; Restart-Computer":               `more than named parameters`,
		call + " -Other 1":                        `no setting for its -Other`,
		call + ` -DNSClusterIP $dns`:              `-DNSClusterIP is not a plain value`,
	} {
		g := NewWithT(t)
		got, err := runImport(t, Eksctl, override(script), Options{})
		g.Expect(err).NotTo(HaveOccurred(), script)
		g.Expect(got.notes).To(MatchRegexp(`:7: nodeGroups\[0\].overrideBootstrapCommand: not carried over: .*`+want), script)
		g.Expect(got.config("win")).To(MatchYAML(`{distribution: eks, cluster: {eksClusterName: prod}}`), script)
	}
}
