package importer

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capw-project/cluster-api-provider-windows/internal/workload/autoscaler"
)

func TestAnEmptyGroupStillTellsTheAutoscalerItsNodes(t *testing.T) {
	g := NewWithT(t)
	got, err := runImport(t, Eksctl, group("minSize: 0", "maxSize: 6", "maxPodsPerNode: 20", "availabilityZones: [eu-west-1a]",
		"labels: {team: a, node-role.kubernetes.io/apps: ''}", "taints: [{key: os, value: windows, effect: NoSchedule}]", "tags:", "  owner: me",
		"  "+hintTag+"label/added: later", "  "+hintTag+"taint/os: windows:NoSchedule", "  "+hintTag+"taint/b: ':NoExecute'",
		"  "+hintTag+"resources/ephemeral-storage: 70Gi", "  "+hintTag+"resources/"+autoscaler.PodAddresses+": 9", "  "+hintTag+"resources/example.com/dongle: 1",
		"  "+hintTag+"autoscaling-options/scaledownunneededtime: 20m"), Options{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(got.deployment("win", "metadata.annotations")).To(MatchYAML(`
cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "0"
cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "6"
cluster.x-k8s.io/autoscaling-options-scaledownunneededtime: 20m
bootstrap.cluster.x-k8s.io/capw-autoscaler-labels: added=later
bootstrap.cluster.x-k8s.io/capw-autoscaler-taints: b=:NoExecute
capacity.cluster-autoscaler.kubernetes.io/ephemeral-disk: 70Gi
capacity.cluster-autoscaler.kubernetes.io/gpu-type: example.com/dongle
capacity.cluster-autoscaler.kubernetes.io/gpu-count: "1"`))
	g.Expect(got.machine("win")).To(And(ContainSubstring("owner: me"), Not(ContainSubstring("node-template"))))
	g.Expect(got.notes).To(MatchRegexp(`PrivateIPv4Address"\]: not carried over`))

	got, err = runImport(t, Eksctl, group("minSize: 0"), Options{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(got.text).NotTo(ContainSubstring(capacity), "the manager writes the rest, and keeps it current")
}

func TestAnEmptyMachineSetStillTellsTheAutoscalerItsNodes(t *testing.T) {
	g := NewWithT(t)
	got, err := runImport(t, MachineSets, `
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: win
  annotations:
    machine.openshift.io/cluster-api-autoscaler-node-group-min-size: "0"
    machine.openshift.io/cluster-api-autoscaler-node-group-max-size: "3"
    capacity.cluster-autoscaler.kubernetes.io/labels: kubernetes.io/arch=amd64
spec:
  template:
    metadata: {labels: {machine.openshift.io/os-id: Windows}}
    spec:
      metadata: {labels: {team: a}}
      providerSpec: {value: {kind: AWSMachineProviderConfig, ami: {id: ami-01}, instanceType: m6i.large}}
`, Options{ClusterName: "prod", KubernetesVersion: "v1.34.3"})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(got.deployment("win", "metadata.annotations")).To(And(
		ContainSubstring(autoscaler.MoreLabels+": kubernetes.io/arch=amd64\n"), Not(ContainSubstring(capacity)),
	))
}

func TestASmallFileCannotStandForEndlessPools(t *testing.T) {
	var text strings.Builder
	text.WriteString(clusterHeader + "vpc:\n  subnets:\n    public:\n")
	for i := range maxShared {
		fmt.Fprintf(&text, "      s%d: {id: subnet-%[1]d}\n", i)
	}
	text.WriteString("nodeGroups:\n")
	for i := range 1000 {
		fmt.Fprintf(&text, "- {name: g%d, amiFamily: WindowsServer2022CoreContainer}\n", i)
	}
	NewWithT(t).Expect(importOnce(t, Eksctl, text.String(), Options{})).Error().To(MatchError(ContainSubstring("import a part at a time")))
}
