package windows

import (
	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/layout"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/plan"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
)

// eksRepairAction reads the Node with the instance's IAM role.
type eksRepairAction struct {
	Annotation string                   `json:"annotation"`
	Allowed    []bootstrapv1.RepairStep `json:"allowed"`
}

type repairAction struct {
	eksRepairAction

	// Read takes the Node's path as one more argument.
	Read plan.Probe `json:"read"`
}

// repairSteps look on the Node for the manager's requests.
func (n *node) repairSteps(p *plan.Plan) []plan.Step {
	if len(n.Spec.Health.Repair) == 0 {
		return nil
	}
	p.Needs("repair.ps1")
	requests := eksRepairAction{Annotation: bootstrapv1.RepairRequestAnnotation, Allowed: n.Spec.Health.Repair}
	if settings.IsEKS(&n.Spec) {
		return []plan.Step{{Name: "repair", When: plan.Kept, Do: requests}}
	}
	read := plan.Probe{Path: layout.KubectlExe, Arguments: []string{"--kubeconfig", layout.KubeletKubeconfig, "--request-timeout=5s", "get", "--raw"}}
	return []plan.Step{{Name: "repair", When: plan.Kept, Do: repairAction{requests, read}}}
}
