package windows

import (
	"time"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/plan"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/script"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
)

type snapshotAction struct {
	// Taints are all that a Ready node sees of failing the probe. With one, it sends its logs.
	Taints []troubleTaint `json:"taints"`
}

type troubleTaint struct {
	Key string `json:"key"`
	// AfterSeconds counts from the end of the bootstrap.
	AfterSeconds int `json:"afterSeconds"`
}

// snapshotSteps keep what capw logs reads. That finds a node by its Machine, which only one with a controller has.
func (n *node) snapshotSteps(p *plan.Plan) []plan.Step {
	if n.Controller == nil {
		return nil
	}
	p.Needs("snapshot.ps1")
	asker := plan.File{Path: `C:\ProgramData\capw\host-state.ps1`, Template: script.Program(script.Join("hns.ps1", "host-state.ps1"))}
	action := snapshotAction{Taints: []troubleTaint{}}
	if n.Spec.Health.Probe == bootstrapv1.ProbeRequired {
		// A node that has never passed has only the second. The minute lets the manager make its Secret first.
		action.Taints = []troubleTaint{{Key: bootstrapv1.PodNetworkTaintKey}, {Key: bootstrapv1.StartupTaintKey, AfterSeconds: int((settings.ProbePatience + time.Minute).Seconds())}}
	}
	folders := []string{`C:\var\log\capw`}
	return []plan.Step{{Name: "snapshot", When: plan.Watched, Do: action, Files: []plan.File{asker}, Undo: plan.Undo{Folders: folders, PrivateFolders: folders}}}
}
