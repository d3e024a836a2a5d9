package e2e

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/compat"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/kube"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/rig"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/winhost"
)

const servicesReady = "WindowsServicesReady"

func (s *standalone) stateFacts() {
	s.offline = true
	s.config.Cluster = bootstrapv1.Cluster{
		PodCIDRs: []string{kube.PodCIDR}, ServiceCIDRs: []string{kube.ServiceCIDR}, DNSIPs: []string{kube.DNSIP}, DNSDomain: "cluster.local",
	}
}

// onEC2 gives the host a metadata service whose host name is not the private DNS name.
func (s *standalone) onEC2(number int) {
	s.config.Platform, s.spec.Agent, s.spec.IP = bootstrapv1.PlatformAWS, winhost.EC2Launch, fmt.Sprint("198.19.0.", number)
	s.spec.Metadata = winhost.EC2Metadata(fmt.Sprint("i-", number), "eu-west-1a", s.spec.IP)
	s.nodeName = fmt.Sprintf("ip-198-19-0-%d.eu-west-1.compute.internal", number)
}

// meanwhile plays a part of the cluster until the test ends.
func meanwhile(t *testing.T, play func(context.Context)) {
	t.Helper()
	done := make(chan struct{})
	go func() {
		defer close(done)
		wait.UntilWithContext(t.Context(), play, 300*time.Millisecond)
	}()
	t.Cleanup(func() { <-done })
}

func hybridOverlayOverride(r *rig.Rig) []bootstrapv1.ArtifactOverride {
	const url = "https://files.example.com/hybrid-overlay-node.exe"
	agent := r.World.Executable("hybrid-overlay-node", "1")
	r.World.Internet.Serve(url, agent)
	return []bootstrapv1.ArtifactOverride{{Name: "hybrid-overlay-node", URL: url, SHA256: fmt.Sprintf("%x", sha256.Sum256(agent))}}
}

func giveHybridSubnet(ctx context.Context, cluster *kube.Cluster, nodeName string) {
	// It fails until the Node exists.
	_ = cluster.Patch(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName}},
		mergePatch(`{"metadata":{"annotations":{%q:"10.132.2.0/23"}}}`, winhost.HybridSubnetAnnotation))
}

// startEKS starts a cluster that knows one node by a token, as EKS would by its IAM role.
func startEKS(t *testing.T, name, nodeName, token string) *kube.Cluster {
	t.Helper()
	tokens := filepath.Join(t.TempDir(), "tokens.csv")
	g := expect(t)
	g.Expect(os.WriteFile(tokens, fmt.Appendf(nil, "%s,system:node:%s,1,system:nodes\n", token, nodeName), 0o600)).To(Succeed())
	cluster := must(theRig(t).StartWorkload(t.Context(), name, "--token-auth-file="+tokens))(t)
	t.Cleanup(cluster.Stop)
	return cluster
}

func TestEveryCombinationJoinsAndSurvivesAReboot(t *testing.T) {
	t.Parallel()
	for i, row := range compat.Combinations {
		t.Run(fmt.Sprint(row.Distribution, "-", row.Plugin, "-", row.Backend, "-", row.Runtime), func(t *testing.T) {
			t.Parallel()
			s := newStandalone(t, fmt.Sprint("combination-", i))
			s.stateFacts()
			s.onEC2(i + 1)
			s.config.Distribution, s.config.Runtime.Name, s.config.Network = row.Distribution, row.Runtime, bootstrapv1.Network{Plugin: row.Plugin, Backend: row.Backend}
			const eviction = "memory.available<500Mi,nodefs.available<10%"
			s.config.Kubelet = bootstrapv1.Kubelet{Labels: map[string]string{"team": "a"}, ExtraArgs: []bootstrapv1.Arg{{Name: "eviction-hard", Value: eviction}}}
			s.prepareFor(row)

			node := s.join()
			s.Expect(node.Spec.ProviderID).To(Equal(fmt.Sprint("aws:///eu-west-1a/i-", i+1)))
			s.Expect(node.Labels).To(HaveKeyWithValue("team", "a"))
			s.Expect(node.Status.NodeInfo.ContainerRuntimeVersion).To(HavePrefix(string(row.Runtime)))
			s.Expect(s.host.Arguments("kubelet")).To(ContainElement("--eviction-hard=" + eviction))
			if row.Plugin == bootstrapv1.NetworkNone {
				s.Expect(s.host.Read(`C:\k\cluster.json`)).To(ContainSubstring(kube.ServiceCIDR))
				s.Expect(s.host.Has(`C:\k\kube-proxy.exe`)).To(BeFalse())
				return
			}
			downloads := s.expectWorkingNetwork()
			if row.Plugin == bootstrapv1.NetworkFlannel || row.Plugin == bootstrapv1.NetworkOVNKubernetes {
				s.Expect(must(s.host.CNI())(t).Passes("Out", "169.254.169.254:80")).To(BeFalse())
			}
			s.host.Reboot()
			s.Expect(s.expectWorkingNetwork()).To(Equal(downloads))
			s.Expect(s.host.Has(tokenFile)).To(BeFalse())
		})
	}
}

// prepareFor plays the parts that the cluster and the image have in a combination.
func (s *standalone) prepareFor(row compat.Combination) {
	s.hostedPayload = row.Distribution != bootstrapv1.DistributionEKS
	if row.Plugin == bootstrapv1.NetworkOVNKubernetes {
		s.config.Artifacts.Overrides, s.config.Network.VXLAN.Port = hybridOverlayOverride(s.rig), 9898
	}
	if row.Distribution == bootstrapv1.DistributionOpenShift {
		s.config.Cluster.KubeletClientCA = string(must(kube.NewAuthority())(s.t).Cert)
	}
	if row.LastMinor != 0 {
		s.version = fmt.Sprintf("v1.%d.0", row.LastMinor)
	}
	if row.Distribution == bootstrapv1.DistributionEKS {
		s.workload, s.config.Cluster.EKSClusterName = startEKS(s.t, s.spec.Name, s.nodeName, "iam"), "prod"
		s.Expect(s.prepare().PrepareAsEKS(s.version, s.nodeName, "iam")).To(Succeed())
		return
	}
	s.prepare()
	meanwhile(s.t, func(ctx context.Context) {
		// Each fails until the kubelet runs.
		switch row.Plugin {
		case bootstrapv1.NetworkOVNKubernetes:
			giveHybridSubnet(ctx, s.workload, s.nodeName)
		case bootstrapv1.NetworkCalico:
			_ = s.host.RunCalicoPod("10.244.200.64/26")
		case bootstrapv1.NetworkNone:
			if s.host.Arguments("kubelet") != nil && !s.host.Has(`C:\opt\cni\bin\theirs.exe`) {
				_ = s.host.InstallCNI("theirs", "theirs")
			}
		}
	})
}

// expectWorkingNetwork returns what the host has contacted.
func (s *standalone) expectWorkingNetwork() []string {
	s.t.Helper()
	s.Eventually(s.host.CheckPodNetwork).Should(Succeed())
	s.Eventually(s.host.ReachesMetadata).Should(BeTrue())
	s.Eventually(func() (string, error) { return s.condition(servicesReady) }).Should(HavePrefix("True"))
	return s.host.Contacted()
}

func TestNodeLeavesReadyWhileAServiceStaysDown(t *testing.T) {
	t.Parallel()
	for i, c := range []struct {
		row     compat.Combination
		program string
	}{
		{compat.Combinations[0], "flanneld"},
		{compat.Matching(compat.Combination{Runtime: "docker"}, 34)[0], "kube-proxy"},
		{compat.Matching(compat.Combination{Plugin: "calico"}, 34)[0], "kube-proxy"},
	} {
		t.Run(fmt.Sprint(c.row.Plugin, "-", c.row.Runtime), func(t *testing.T) {
			t.Parallel()
			s := newStandalone(t, fmt.Sprint("health-", i))
			s.stateFacts()
			s.config.Runtime.Name, s.config.Network.Plugin = c.row.Runtime, c.row.Plugin
			s.prepareFor(c.row)
			s.join()
			cause := func() (string, error) { return s.condition(servicesReady) }

			s.host.Break(c.program)
			s.Eventually(cause).Should(And(HavePrefix("False"), ContainSubstring(c.program)))
			s.Eventually(s.ready).Should(ContainSubstring("cni plugin not initialized"))
			s.host.Break("")
			s.Eventually(s.ready).Should(HavePrefix("True"))
			s.Eventually(cause).Should(HavePrefix("True"))
			s.Expect(s.host.CheckPodNetwork()).To(Succeed())

			if c.row.Plugin == bootstrapv1.NetworkCalico {
				t.Log("The config that Calico wrote before a restart does not keep the Node Ready")
				s.host.PowerOff()
				s.host.Break(c.program)
				s.host.PowerOn()
				s.Eventually(cause).Should(And(HavePrefix("False"), ContainSubstring(c.program)))
				s.Eventually(s.ready).Should(ContainSubstring("cni plugin not initialized"))
			}
		})
	}
}

func TestAzureNodeHasTheCloudProvidersID(t *testing.T) {
	t.Parallel()
	s := newStandalone(t, "azure-id")
	s.config.Platform, s.spec.Metadata = bootstrapv1.PlatformAzure, winhost.AzureMetadata("AB-12", "Prod-RG", "azure-id")
	s.Expect(s.join().Spec.ProviderID).To(Equal("azure:///subscriptions/ab-12/resourceGroups/prod-rg/providers/Microsoft.Compute/virtualMachines/azure-id"))
}

func TestOpenShiftIsDetectedAndJoined(t *testing.T) {
	t.Parallel()
	p := newPool(t, "openshift", 1)
	p.Expect(p.UseWorkload(t.Context(), must(p.rig.StartWorkload(t.Context(), p.name))(t))).To(Succeed())
	t.Cleanup(p.Workload.Stop)
	clientCA := must(kube.NewAuthority())(t).Cert
	// It is the same server, and tells which address the node used.
	internalURL := strings.Replace(p.Workload.Config.Host, "127.0.0.1:", "127.0.0.1:0", 1)
	p.Eventually(p.Workload.ApplyYAML).WithArguments(t.Context(), rig.OpenShift(internalURL, clientCA)).Should(Succeed())
	p.config.Artifacts.Overrides = hybridOverlayOverride(p.rig)
	p.create()
	meanwhile(t, func(ctx context.Context) {
		for _, host := range p.hosts() {
			giveHybridSubnet(ctx, p.Workload, host.ComputerName())
		}
	})

	node, host := p.node(p.awaitReady()[0].Status.NodeRef.Name), p.hosts()[0]
	p.Expect(node.Labels).To(HaveKeyWithValue("node.openshift.io/os_id", "Windows"))
	p.Expect(node.Spec.Taints).To(ContainElement(corev1.Taint{Key: "os", Value: "Windows", Effect: "NoSchedule"}))
	p.Expect(host.Arguments("hybrid-overlay-node")).To(ContainElements("--hybrid-overlay-vxlan-port=9898", "--k8s-apiserver="+internalURL))
	p.Expect(host.Read(must(host.KubeletConfig())(t).Authentication.X509.ClientCAFile)).To(Equal(clientCA))
	p.Expect(host.CheckPodNetwork()).To(Succeed())
}
