package windows

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/plan"
)

var tunedNetworks = []infrav1.VSphereNetwork{
	{SearchDomains: []string{"a.example"}, Routes: []infrav1.VSphereRoute{{To: "10.20.0.0/16", Via: "192.0.2.1"}}},
	{SearchDomains: []string{"b.example", "a.example"}, Routes: []infrav1.VSphereRoute{{To: "10.30.0.0/16", Via: "192.0.2.2", Metric: new(int32(0))}}, MTU: 1400},
}

func TestOnlyNetworksWithSettingsAddAStep(t *testing.T) {
	g, n := NewWithT(t), &node{Input: Input{Networks: []infrav1.VSphereNetwork{{Name: "plain"}}}}
	g.Expect(n.adapterSteps(&plan.Plan{})).To(BeEmpty())
	n.Networks = tunedNetworks
	g.Expect(json.Marshal(n.adapterSteps(&plan.Plan{})[0].Do)).To(MatchJSON(`{"searchDomains": ["a.example", "b.example"], "limits": [{"adapter": "eth1", "mtu": 1400}],
		"routes": [{"to": "10.20.0.0/16", "via": "192.0.2.1", "metric": 256}, {"to": "10.30.0.0/16", "via": "192.0.2.2", "metric": 0}]}`))
}
