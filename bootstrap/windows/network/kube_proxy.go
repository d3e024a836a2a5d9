package network

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	componentconfig "k8s.io/component-base/config/v1alpha1"
	proxyv1 "k8s.io/kube-proxy/config/v1alpha1"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/download"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/layout"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/plan"
)

type kubeProxyAction struct {
	Service plan.Service `json:"service"`
}

func (n *Node) kubeProxyStep(p *plan.Plan, network string) plan.Step {
	download.Add(p, n.Spec, download.Kubernetes("kube-proxy", layout.KubeProxyExe, n.Kubernetes))
	n.AddStatusTool(p)
	// Beside its own health port, it listens on one for each Service with externalTrafficPolicy: Local.
	p.Firewall = append(p.Firewall, plan.FirewallRule{Name: "capw-kube-proxy-health", Protocol: "TCP", Ports: "Any", Program: layout.KubeProxyExe})

	config := &proxyv1.KubeProxyConfiguration{
		TypeMeta:         metav1.TypeMeta{APIVersion: proxyv1.SchemeGroupVersion.String(), Kind: "KubeProxyConfiguration"},
		Mode:             "kernelspace",
		HostnameOverride: layout.SlotNodeName,
		ClientConnection: componentconfig.ClientConnectionConfiguration{Kubeconfig: layout.KubeletKubeconfig},
		ClusterCIDR:      n.Spec.Cluster.PodCIDRs[0],
		Winkernel:        proxyv1.KubeProxyWinkernelConfiguration{NetworkName: network, EnableDSR: n.usesDSR()},
	}
	if n.Spec.Network.Backend == bootstrapv1.BackendVXLAN {
		config.Winkernel.SourceVip = layout.SlotSourceVIP
	}
	// Later releases have the gate on, and will drop it.
	if n.usesDSR() && n.Kubernetes.Minor() < 33 {
		config.FeatureGates = map[string]bool{"WinDSR": true}
	}
	proxy := p.LoggedService("kube-proxy", layout.KubeProxyExe, []string{"--config=" + layout.ProxyConfig})
	// Calico's pod deletes a service named kube-proxy whenever it starts.
	if n.Spec.Network.Plugin == bootstrapv1.NetworkCalico {
		proxy.Name = "capw-kube-proxy"
	}
	p.WatchedServices = append(p.WatchedServices, proxy.Name)
	return plan.Step{
		Name: "kube-proxy", When: plan.EveryBoot, Logs: []string{proxy.Log}, Undo: plan.Undo{Services: []string{proxy.Name}},
		Do: kubeProxyAction{Service: proxy}, Files: []plan.File{p.Encode(layout.ProxyConfig, plan.SparseYAML, config)},
	}
}

// usesDSR follows the installers of Calico and OpenShift by default. Without it, a NetworkPolicy does not see which
// pod called a Service.
func (n *Node) usesDSR() bool {
	network := n.Spec.Network
	if network.LoadBalancing == "" {
		return network.Plugin == bootstrapv1.NetworkCalico || network.Plugin == bootstrapv1.NetworkOVNKubernetes
	}
	return network.LoadBalancing == bootstrapv1.LoadBalancingDSR
}
