package e2e

import (
	"fmt"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/rig"
)

// useAzureIdentity points the Machine of a pool on Azure at an identity that only its namespace may use. Both management
// clusters get CAPZ's CRD, labelled as clusterctl init would.
func (p *pool) useAzureIdentity(deployment string, other *rig.Management) {
	p.t.Helper()
	for _, m := range []*rig.Management{p.Management, other} {
		installUpstreamCRD(p.t, m.Cluster, "infrastructure.cluster.x-k8s.io_azureclusteridentities", "v1beta1", "v1beta1")
		must(m.Kubectl(p.t.Context(), "", "label", "crd", "azureclusteridentities.infrastructure.cluster.x-k8s.io", "clusterctl.cluster.x-k8s.io="))(p.t)
	}
	login := p.rig.Clouds["azure"].Credentials()
	applyIn(p.t, p.Management, p.name, fmt.Sprintf(`# The login.
{apiVersion: v1, kind: Secret, metadata: {name: principal}, stringData: {clientSecret: %s}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureClusterIdentity
metadata: {name: principal}
spec: {type: ServicePrincipal, tenantID: %s, clientID: %s, clientSecret: {name: principal, namespace: %[4]s}, allowedNamespaces: {list: [%[4]s]}}
`, login["clientSecret"], login["tenantID"], login["clientID"], p.name))
	machine := strings.TrimSpace(p.kubectl("get", "windowsmachines", "-l", "cluster.x-k8s.io/deployment-name="+deployment, "-o", "name"))
	p.kubectl("patch", machine, "--type=merge", "--patch", `{"spec": {"identityRef": {"kind": "AzureClusterIdentity", "name": "principal"}}}`)
	p.Eventually(p.principals, "1m").WithArguments("-l", "clusterctl.cluster.x-k8s.io/move").Should(HaveLen(2))
}

// principals lists that identity and its Secret.
func (p *pool) principals(flags ...string) []string {
	return strings.Fields(p.kubectl(append([]string{"get", "azureclusteridentities,secrets", "--field-selector=metadata.name=principal", "-o", "name"}, flags...)...))
}
