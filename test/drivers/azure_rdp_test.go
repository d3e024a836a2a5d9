package drivers

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	. "github.com/onsi/gomega"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/armsim"
)

// azureAdmits is the verdict on TCP from the internet of a group that has only allowing rules. The default is to deny.
func azureAdmits(group armnetwork.SecurityGroup, from string, port int) bool {
	return slices.ContainsFunc(group.Properties.SecurityRules, func(rule *armnetwork.SecurityRule) bool {
		p := rule.Properties
		return slices.ContainsFunc(append(p.SourceAddressPrefixes, p.SourceAddressPrefix), func(source *string) bool {
			return source != nil && (*source == "*" || netip.MustParsePrefix(*source).Contains(netip.MustParseAddr(from)))
		}) && slices.ContainsFunc(append(p.DestinationPortRanges, p.DestinationPortRange), func(ports *string) bool {
			if ports == nil {
				return false
			}
			ends := strings.Split(*ports, "-")
			return vsphereMust(strconv.Atoi(ends[0])) <= port && port <= vsphereMust(strconv.Atoi(ends[len(ends)-1]))
		})
	})
}

func TestAzureRDPGroupLeavesOtherPortsToTheSubnets(t *testing.T) {
	for name, c := range map[string]struct {
		subnet, lacking string
		admitsHTTP      bool
	}{
		"subnet with a group": {subnet: armsim.WorkerSubnet, admitsHTTP: true},
		"subnet without one":  {subnet: armsim.Subnet},
		"the first role":      {subnet: armsim.WorkerSubnet, lacking: "Microsoft.Network/virtualNetworks/subnets/read"},
	} {
		t.Run(name, func(t *testing.T) {
			r := azureStart(t)
			r.arm.AddOpenShiftNetwork()
			defer r.arm.Inject(armsim.Lacking(c.lacking))()
			r.spec.SubnetID, r.spec.RDP = c.subnet, &infrav1.RDP{AllowFrom: []string{"192.0.2.0/24"}}
			r.run()
			group := azureOnly[armnetwork.SecurityGroup](r)
			r.Expect(azureAdmits(group, "198.51.100.1", 80)).To(Equal(c.admitsHTTP))
			r.Expect(azureAdmits(group, "198.51.100.1", 30080)).To(Equal(c.admitsHTTP))
			r.Expect(azureAdmits(group, "198.51.100.1", 3389)).To(BeFalse())
			r.Expect(azureAdmits(group, "192.0.2.1", 3389)).To(BeTrue())
		})
	}
}
