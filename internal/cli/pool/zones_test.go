package pool_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capw-project/cluster-api-provider-windows/internal/cli/pool"
)

func TestEachZoneGetsAPoolAndItsSubnet(t *testing.T) {
	g := NewWithT(t)
	pools, warnings, err := planAll(t, pool.Request{Like: "win", FailureDomain: "a, b,c", Replicas: new(int32(7)), VM: pool.VM{Subnet: "subnet-a,subnet-b,subnet-c"}})
	g.Expect(warnings, err).To(HaveLen(1), "what holds for all is said once")
	var got []string
	for _, p := range pools {
		got = append(got, fmt.Sprint(p.Name, " ", p.FailureDomain, " ", p.Machine.AWS.SubnetID, " ", *p.Replicas))
	}
	g.Expect(got).To(Equal([]string{"next-a a subnet-a 3", "next-b b subnet-b 2", "next-c c subnet-c 2"}))

	pools, warnings, err = planAll(t, pool.Request{Like: "win", FailureDomain: "Cluster One,Cluster Two"}, awsVM, "vsphere: {server: vc, template: t}")
	g.Expect(pools, err).To(HaveExactElements(HaveField("Name", "next-cluster-one"), HaveField("FailureDomain", "Cluster Two")))
	g.Expect(warnings).To(ContainElement(ContainSubstring("give --replicas 2")))
}

func TestNoPartOfTheBoundsIsLost(t *testing.T) {
	g := NewWithT(t)
	for _, bounds := range [][2]int32{{0, 3}, {1, 3}, {4, 5}, {5, 5}, {2, 10}, {2147483646, 2147483647}} {
		pools, _, err := planAll(t, pool.Request{FailureDomain: "1,2,3", Min: &bounds[0], Max: &bounds[1], VM: pool.VM{Cloud: "azure", Secret: "login"}})
		g.Expect(pools, err).To(And(HaveLen(3), HaveEach(HaveField("Replicas", BeNil()))))
		var sums [2]int
		for _, p := range pools {
			least, _ := strconv.Atoi(p.Annotations[clusterv1.AutoscalerMinSizeAnnotation])
			most, _ := strconv.Atoi(p.Annotations[clusterv1.AutoscalerMaxSizeAnnotation])
			g.Expect(most).To(BeNumerically(">=", max(least, 1)))
			sums[0], sums[1] = sums[0]+least, sums[1]+most
		}
		g.Expect(sums).To(Equal([2]int{int(bounds[0]), int(bounds[1])}))
	}
}

func TestBadZonesNameTheFix(t *testing.T) {
	for want, r := range map[string]pool.Request{
		"has an empty name":        {FailureDomain: "a,,b"},
		"name each zone once":      {FailureDomain: "a,b,a", VM: pool.VM{Subnet: "subnet-a,subnet-b,subnet-c"}},
		"at most 16":               {FailureDomain: strings.Repeat("a,", 16) + "b"},
		`"a b" is not one zone`:    {FailureDomain: "a b"},
		`"a;b" is not one zone`:    {FailureDomain: "a;b"},
		"give at least 3":          {FailureDomain: "a,b,c", Min: new(int32(0)), Max: new(int32(2))},
		"a subnet is in one zone":  {FailureDomain: "a,b", VM: pool.VM{Subnet: "subnet-a"}},
		"or one for each zone":     {FailureDomain: "a,b,c", VM: pool.VM{Subnet: "subnet-a,subnet-b"}},
		"give one subnet":          {VM: pool.VM{Subnet: "subnet-a,subnet-b"}},
		"is named after its zone,": {Name: strings.Repeat("n", 62), FailureDomain: "a,b"},
	} {
		r.Like = "win"
		_, _, err := planAll(t, r)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)))
	}
}
