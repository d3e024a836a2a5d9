package windows

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/compat"
)

func TestEveryNodeWithTheProbeCanSendItsLogsWhenItFails(t *testing.T) {
	g := NewWithT(t)
	for _, row := range compat.Combinations {
		planOf := func(change string) string {
			return strings.Join(strings.Fields(string(render(g, inputFor(g, row, change)).Plan)), "")
		}
		g.Expect(planOf("health: {probe: Required}")).To(And(ContainSubstring(`"statusTool":{`), ContainSubstring(
			`"taints":[{"key":%q,"afterSeconds":0},{"key":%q,"afterSeconds":360}]`, bootstrapv1.PodNetworkTaintKey, bootstrapv1.StartupTaintKey)), "%+v", row)
		g.Expect(planOf("{}")).To(ContainSubstring(`"taints":[]`), "strict mode needs the list: %+v", row)
	}
}
