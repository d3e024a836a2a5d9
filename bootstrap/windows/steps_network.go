package windows

import (
	"fmt"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	componentconfig "k8s.io/component-base/config/v1alpha1"
	proxyv1 "k8s.io/kube-proxy/config/v1alpha1"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
)

const (
	lowestVNI = 4096
	// flanneld on Windows keeps a VNI in 16 bits.
	highestFlannelVNI = 65535
	hybridOverlayVNI  = 4097
	standardVXLANPort = 4789
)

// networkSteps returns what runs before the kubelet, and what needs the Node to exist.
func (n *node) networkSteps(p *plan) (before, after []step) {
	network := n.Spec.Network
	if network.Plugin == bootstrapv1.NetworkNone {
		return nil, nil
	}
	p.needs("hns.ps1", "kubectl.ps1")
	if network.Backend == bootstrapv1.BackendVXLAN {
		p.allowInbound("overlay", "UDP", strconv.Itoa(int(network.VXLAN.Port)))
	}

	var name string
	switch network.Plugin {
	case bootstrapv1.NetworkCalico:
		p.needs("calico.ps1")
		name, after = "Calico", append([]step{{Name: "network", Action: "Calico", When: everyBoot}}, n.routeSteps(p)...)
	case bootstrapv1.NetworkOVNKubernetes:
		name = "OVNKubernetesHybridOverlayNetwork"
		after = append([]step{n.hybridOverlayStep(p, name)}, n.routeSteps(p)...)
	default:
		if name = "cbr0"; network.Backend == bootstrapv1.BackendVXLAN {
			name = fmt.Sprintf("flannel.%d", network.VXLAN.VNI)
		}
		before, after = append([]step{n.switchStep()}, n.routeSteps(p)...), []step{n.flannelStep(p, name)}
	}

	after = append(after, n.kubeProxyStep(p, name))
	if writesCNIConfig(network.Plugin) {
		plugin, config := n.cniConfig(name)
		n.download(p, cniPluginsArtifact(plugin))
		p.CNI = []file{p.encode(cniConfig, indentedJSON, config)}
		after = append(after, step{Name: "cni", Action: "Cni", When: everyBoot})
	}
	return before, after
}

// switchStep makes a placeholder network. Its name and values are the ones that Calico and Flannel's guides use.
func (n *node) switchStep() step {
	kind, subnet := "L2Bridge", table{"AddressPrefix": "192.168.255.0/30", "GatewayAddress": "192.168.255.1"}
	if n.Spec.Network.Backend == bootstrapv1.BackendVXLAN {
		kind, subnet["Policies"] = "Overlay", []table{{"Type": "VSID", "VSID": 9999}}
	}
	return step{Name: "switch", Action: "Switch", When: everyBoot, With: with{"network": table{"Name": "External", "Type": kind, "Subnets": []table{subnet}}}}
}

// routeSteps follow whatever makes the virtual switch.
func (n *node) routeSteps(p *plan) []step {
	if !hasMetadataService(n.Spec.Platform) {
		return nil
	}
	p.needs("route.ps1")
	return []step{{Name: "route", Action: "Route", When: everyBoot}}
}

func (n *node) flannelStep(p *plan, network string) step {
	p.needs("flannel.ps1")
	n.download(p, flannelArtifact())
	flanneld := p.supervise("flanneld", flanneldExe,
		"--kube-subnet-mgr", "--kubeconfig-file="+kubeletKubeconfig, "--iface="+slotNodeIP,
		"--net-config-path="+flannelConfig, "--subnet-file="+flannelSubnetFile, "--iptables-forward-rules=false")
	backend := table{"Type": n.Spec.Network.Backend}
	if vxlan := n.Spec.Network.VXLAN; n.Spec.Network.Backend == bootstrapv1.BackendVXLAN {
		backend["VNI"], backend["Port"] = vxlan.VNI, vxlan.Port
	}
	return step{
		Name: "network", Action: "Flannel", When: everyBoot, Logs: []string{flanneld.Log},
		With:  with{"program": flanneld, "network": network, "subnetFile": flannelSubnetFile},
		Files: []file{p.encode(flannelConfig, indentedJSON, table{"Network": n.Spec.Cluster.PodCIDRs[0], "Backend": backend})},
	}
}

// hybridOverlayStep has the agent trade the node's identity for one of its own, which OVN-Kubernetes approves.
func (n *node) hybridOverlayStep(p *plan, network string) step {
	p.needs("ovn.ps1")
	n.download(p, artifact{Name: hybridOverlay, Install: []installedFile{{To: hybridOverlayExe}}})
	p.WatchedServices = append(p.WatchedServices, hybridOverlay)
	log, certificates := p.log(hybridOverlay), credentialFolder+`\ovn`
	arguments := []string{
		hybridOverlayExe, "--windows-service", "--node", slotNodeName, "--logfile", log, "--bootstrap-kubeconfig=" + kubeletKubeconfig,
		"--cert-dir=" + certificates, "--cert-duration=24h", "--k8s-apiserver=" + n.Spec.Cluster.APIServer, "--k8s-cacert=" + clusterCAFile,
	}
	if port := n.Spec.Network.VXLAN.Port; port != standardVXLANPort {
		arguments = append(arguments, fmt.Sprint("--hybrid-overlay-vxlan-port=", port))
	}
	return step{
		Name: "network", Action: "HybridOverlay", When: everyBoot, Logs: []string{log},
		With: with{"service": service{Name: hybridOverlay, Log: log, Command: commandLine(arguments...)}, "network": network, "certificateFolder": certificates},
	}
}

func (n *node) kubeProxyStep(p *plan, network string) step {
	n.download(p, kubernetesArtifact("kube-proxy", kubeProxyExe, n.kubernetes))
	n.download(p, kubectlArtifact(n.kubernetes))
	p.allowInbound("kube-proxy-health", "TCP", "10256")
	p.WatchedServices = append(p.WatchedServices, "kube-proxy")
	p.StatusTool = &probe{Path: kubectlExe, Arguments: []string{"--kubeconfig", kubeletKubeconfig, "--request-timeout=10s", "patch", "--subresource=status"}}

	config := &proxyv1.KubeProxyConfiguration{
		TypeMeta:         metav1.TypeMeta{APIVersion: proxyv1.SchemeGroupVersion.String(), Kind: "KubeProxyConfiguration"},
		Mode:             "kernelspace",
		HostnameOverride: slotNodeName,
		ClientConnection: componentconfig.ClientConnectionConfiguration{Kubeconfig: kubeletKubeconfig},
		ClusterCIDR:      n.Spec.Cluster.PodCIDRs[0],
		Winkernel:        proxyv1.KubeProxyWinkernelConfiguration{NetworkName: network, EnableDSR: n.usesDSR()},
	}
	if n.Spec.Network.Backend == bootstrapv1.BackendVXLAN {
		config.Winkernel.SourceVip = slotSourceVIP
	}
	// Later releases have the gate on, and will drop it.
	if n.usesDSR() && n.kubernetes.Minor() < 33 {
		config.FeatureGates = map[string]bool{"WinDSR": true}
	}
	proxy := p.loggedService("kube-proxy", kubeProxyExe, []string{"--config=" + proxyConfig})
	return step{
		Name: "kube-proxy", Action: "KubeProxy", When: everyBoot, Logs: []string{proxy.Log},
		With: with{"service": proxy}, Files: []file{p.encode(proxyConfig, sparseYAML, config)},
	}
}

func (n *node) usesDSR() bool { return n.Spec.Network.LoadBalancing == bootstrapv1.LoadBalancingDSR }
