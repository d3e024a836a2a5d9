package network

import (
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/download"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/layout"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/plan"
)

// AddStatusTool gives the script kubectl, with which it acts as the node.
func (n *Node) AddStatusTool(p *plan.Plan) {
	p.Needs("kubectl.ps1")
	download.Add(p, n.Spec, download.Kubectl(n.Kubernetes))
	p.StatusTool = &plan.Probe{Path: layout.KubectlExe, Arguments: []string{"--kubeconfig", layout.KubeletKubeconfig, "--request-timeout=10s"}}
}
