package windows

import (
	"fmt"
	"slices"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/plan"
)

type adaptersAction struct {
	SearchDomains []string               `json:"searchDomains"`
	Routes        []infrav1.VSphereRoute `json:"routes"`
	Limits        []packetLimit          `json:"limits"`
}

type packetLimit struct {
	Adapter string `json:"adapter"`
	MTU     int32  `json:"mtu"`
}

// adapterSteps have none unless a network of the VM has such a setting.
func (n *node) adapterSteps(p *plan.Plan) []plan.Step {
	var action adaptersAction
	for i, network := range n.Networks {
		for _, domain := range network.SearchDomains {
			if !slices.Contains(action.SearchDomains, domain) {
				action.SearchDomains = append(action.SearchDomains, domain)
			}
		}
		for _, route := range network.Routes {
			if route.Metric == nil {
				route.Metric = new(int32(256))
			}
			action.Routes = append(action.Routes, route)
		}
		// The driver has cloudbase-init give it this name.
		if network.MTU != 0 {
			action.Limits = append(action.Limits, packetLimit{fmt.Sprint("eth", i), network.MTU})
		}
	}
	if len(action.SearchDomains)+len(action.Routes)+len(action.Limits) == 0 {
		return nil
	}
	p.Needs("adapters.ps1")
	return []plan.Step{{Name: "adapters", When: plan.Kept, Do: action}}
}
