package windows

import (
	"slices"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
)

// writesCNIConfig is false for the networks that bring their own.
func writesCNIConfig(plugin bootstrapv1.NetworkPlugin) bool {
	return plugin == bootstrapv1.NetworkFlannel || plugin == bootstrapv1.NetworkOVNKubernetes
}

// cniConfig calls win-overlay or win-bridge directly. Flannel's own plugin would only add the subnet, which the script
// knows.
func (n *node) cniConfig(network string) (plugin string, config table) {
	// Only win-bridge maps host ports.
	plugin, capabilities := "win-overlay", table{"dns": true}
	if n.Spec.Network.Backend == bootstrapv1.BackendHostGW {
		plugin, capabilities["portMappings"] = "win-bridge", true
	}
	config = table{
		"cniVersion": "0.3.1", "name": network, "type": plugin, "apiVersion": 2, "capabilities": capabilities,
		"ipam": table{"type": "host-local", "subnet": slotPodSubnet, "rangeStart": slotFirstPodIP},
	}
	if n.usesDSR() {
		config["loopbackDSR"] = true
	}

	policies := n.namespacePolicies()
	// Docker makes no network namespaces, so its endpoints go through the first API of HNS.
	if n.usesDocker() {
		config["apiVersion"], policies = 1, n.legacyPolicies()
	}
	for i, policy := range policies {
		policies[i] = table{"name": "EndpointPolicy", "value": policy}
	}
	config["policies"] = policies
	return plugin, config
}

// untranslated are the destinations that see a pod's own address.
func (n *node) untranslated() []string {
	return slices.Concat(n.Spec.Cluster.PodCIDRs, n.Spec.Cluster.ServiceCIDRs)
}

// throughHost are the destinations that a pod reaches through the host's rules.
func (n *node) throughHost() []string {
	if n.Spec.Network.Backend == bootstrapv1.BackendHostGW {
		return append(slices.Clone(n.Spec.Cluster.ServiceCIDRs), slotNodeIP+"/32")
	}
	return n.Spec.Cluster.ServiceCIDRs
}

func (n *node) namespacePolicies() []table {
	nat := table{"Exceptions": n.untranslated()}
	if n.Spec.Network.Plugin == bootstrapv1.NetworkOVNKubernetes {
		// This is the form that OpenShift's Windows nodes run with.
		nat = table{"ExceptionList": n.Spec.Cluster.ServiceCIDRs}
	}
	policies := []table{{"Type": "OutBoundNAT", "Settings": nat}}
	for _, cidr := range n.throughHost() {
		policies = append(policies, table{"Type": "SDNRoute", "Settings": table{"DestinationPrefix": cidr, "NeedEncap": true}})
	}
	if n.Spec.Network.Backend == bootstrapv1.BackendVXLAN {
		policies = append(policies, table{"Type": "ProviderAddress", "Settings": table{"ProviderAddress": slotNodeIP}})
	}
	for _, rule := range n.accessRules() {
		policies = append(policies, table{"Type": "ACL", "Settings": rule})
	}
	return policies
}

// legacyPolicies lack the provider address, which win-overlay adds there by itself.
func (n *node) legacyPolicies() []table {
	policies := []table{{"Type": "OutBoundNAT", "ExceptionList": n.untranslated()}}
	for _, cidr := range n.throughHost() {
		policies = append(policies, table{"Type": "ROUTE", "DestinationPrefix": cidr, "NeedEncap": true})
	}
	for _, rule := range n.accessRules() {
		rule["Type"] = "ACL"
		policies = append(policies, rule)
	}
	return policies
}

func hasMetadataService(platform bootstrapv1.Platform) bool {
	return platform == bootstrapv1.PlatformAWS || platform == bootstrapv1.PlatformAzure
}

// accessRules keep pods from the VM's identity and secrets. They have the form that AKS's Windows nodes run with.
func (n *node) accessRules() (rules []table) {
	block := func(address, port string) {
		rules = append(rules, table{
			"Action": "Block", "Direction": "Out", "Protocols": "6", "RemoteAddresses": address + "/32", "RemotePorts": port, "RuleType": "Switch", "Priority": 200,
		})
	}
	if hasMetadataService(n.Spec.Platform) && n.Spec.Network.InstanceMetadata != bootstrapv1.InstanceMetadataAllowed {
		block("169.254.169.254", "80")
	}
	if n.Spec.Platform == bootstrapv1.PlatformAzure {
		// The WireServer is for the VM's agent alone. Its address also serves DNS.
		block("168.63.129.16", "80")
		block("168.63.129.16", "32526")
	}
	if len(rules) == 0 {
		return nil
	}
	// Once an endpoint has a rule, HNS drops all that no rule allows.
	return append(rules, table{"Action": "Allow", "Direction": "In", "Priority": 65500}, table{"Action": "Allow", "Direction": "Out", "Priority": 65500})
}
