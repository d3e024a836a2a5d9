package windows

import (
	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/plan"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
)

type noticesAction struct {
	Condition string `json:"condition"`
	// Reasons has the condition's reason for each event that counts, by the cloud's code.
	Reasons map[string]string `json:"reasons"`
}

// noticeCodes leaves out Azure's Freeze, a pause of seconds, and EC2's advice to rebalance, which promises nothing.
var noticeCodes = map[bootstrapv1.Platform]map[string][]string{
	bootstrapv1.PlatformAWS: {
		bootstrapv1.SpotReason:        {"terminate", "stop", "hibernate"},
		bootstrapv1.RetirementReason:  {"instance-retirement", "instance-stop"},
		bootstrapv1.MaintenanceReason: {"instance-reboot", "system-reboot", "system-maintenance"},
	},
	bootstrapv1.PlatformAzure: {
		bootstrapv1.SpotReason:        {"Preempt"},
		bootstrapv1.RetirementReason:  {"Terminate"},
		bootstrapv1.MaintenanceReason: {"Reboot", "Redeploy"},
	},
}

// noticeSteps have the node report its cloud's notices. On other platforms nothing asks a metadata address.
func (n *node) noticeSteps(p *plan.Plan) []plan.Step {
	action := noticesAction{Condition: bootstrapv1.InterruptionCondition, Reasons: map[string]string{}}
	for reason, codes := range noticeCodes[n.Spec.Platform] {
		for _, code := range codes {
			if settings.DrainsFor(&n.Spec, reason) {
				action.Reasons[code] = reason
			}
		}
	}
	if len(action.Reasons) == 0 || n.Controller == nil || p.StatusTool == nil {
		return nil
	}
	p.Needs("health.ps1", "notices.ps1", "notices-"+string(n.Spec.Platform)+".ps1")
	return []plan.Step{{Name: "notices", When: plan.Once, Do: action}}
}
