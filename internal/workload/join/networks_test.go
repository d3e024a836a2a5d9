package join

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/capw-project/cluster-api-provider-windows/internal/workload/machinekind"
)

func draftFor(g Gomega, spec string) *Draft {
	d := &Draft{Machine: machinekind.Machine{Kind: "WindowsMachine"}}
	g.Expect(yaml.Unmarshal([]byte(spec), &d.Machine.Spec)).To(Succeed())
	return d
}

func TestTheNodeIsToldOfItsNetworks(t *testing.T) {
	g := NewWithT(t)
	d := draftFor(g, `vsphere: {networks: [{name: a, mtu: 1400, searchDomains: [a.example]}]}`)
	g.Expect(d.Fit().Err()).To(Succeed())
	g.Expect(d.Networks).To(ConsistOf(And(HaveField("MTU", int32(1400)), HaveField("SearchDomains", ConsistOf("a.example")))))
}

func TestAFallbackSizeMustFitThePodNetwork(t *testing.T) {
	g := NewWithT(t)
	d := draftFor(g, `{aws: {instanceType: m5.large}, fallback: {sizes: [m5a.large, m4.large]}}`)
	d.Spec.Network.Plugin = "flannel"
	g.Expect(d.Fit().Err()).To(MatchError(MatchRegexp(`^fallback.sizes\[1\]: .*Intel 82599`)))
}
