package windows

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capw-project/cluster-api-provider-windows/internal/compat"
)

func TestPodsAreKeptFromTheVMsIdentity(t *testing.T) {
	const metadata, wireServer, rest = "Block Out 169.254.169.254/32 80, ", "Block Out 168.63.129.16/32 80, Block Out 168.63.129.16/32 32526, ", "Allow In, Allow Out"
	type rule struct{ Action, Direction, RemoteAddresses, RemotePorts string }
	for change, want := range map[string]string{
		`platform: aws`:   metadata + rest,
		`platform: azure`: metadata + wireServer + rest,
		`{platform: azure, network: {instanceMetadata: Allowed}}`: wireServer + rest,
		`{platform: aws, network: {instanceMetadata: Allowed}}`:   "",
		`platform: none`: "",
	} {
		for _, row := range compat.Combinations {
			if !writesCNIConfig(row.Plugin) {
				continue
			}
			g := NewWithT(t)
			var config struct {
				Policies []struct {
					Value struct {
						rule

						Settings rule
					}
				}
			}
			g.Expect(json.Unmarshal(render(g, inputFor(g, row, change)).Files[cniConfig], &config)).To(Succeed())
			var rules []string
			for _, policy := range config.Policies {
				if r := cmp.Or(policy.Value.Settings, policy.Value.rule); r.Action != "" {
					rules = append(rules, strings.TrimSpace(r.Action+" "+r.Direction+" "+r.RemoteAddresses+" "+r.RemotePorts))
				}
			}
			g.Expect(strings.Join(rules, ", ")).To(Equal(want), "%s with %+v", change, row)
		}
	}
}
