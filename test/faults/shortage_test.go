package faults

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/armsim"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
)

// The first size has run out, the second has room for one VM, and the third for any number. A second VM of the Machine
// would be of the third.
func TestLostRepliesAndKillsBetweenCandidatesGiveOneVM(t *testing.T) {
	t.Parallel()
	// No other test uses the first two, so their stock is this one's.
	for name, sizes := range map[string][]string{"aws": {"m6a.large", "m6i.large", "m5a.large"}, "azure": {"Standard_D2s_v3", armsim.PartlyClosedSize, armsim.Size}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRun(t, plan{cloud: name, replicas: 1, order: deletions})
			spec := &r.MachineTemplate.Spec.Template.Spec
			first := cloud.CandidateOf(spec, "")
			first.Size, spec.Fallback = sizes[0], &infrav1.Fallback{Sizes: sizes[1:]}
			first.ApplyTo(spec)
			for vms, size := range sizes[:2] {
				t.Cleanup(r.Cloud.(simcloud.Stocked).Limit(simcloud.Offer{Size: size}, vms))
			}
			writes := []string{`\"givenUp\"`, `\"replaces\"`}
			r.hooks = append(r.hooks, func(c *call, next func(*call) (*http.Response, error)) (*http.Response, error) {
				body := string(c.body)
				for _, size := range sizes[:2] {
					if c.makesVM() && strings.Contains(body, size) && !strings.Contains(body, "DryRun=") && r.counts.add(size) == 1 {
						r.strike("lost replies", "the launch of %s", size)
						return nil, errors.Join(discard(deliver(c, next)), errDropped)
					}
				}
				for _, write := range writes {
					if c.isWrite && c.to == management && strings.Contains(body, write) && r.counts.add(write) == 1 {
						r.strike("kills", "after storing %s", write)
						return r.killRound(c, next, true)
					}
				}
				return next(c)
			})
			r.start()
			r.awaitJoined()
			r.Expect([]int{r.counts.of("lost replies"), r.counts.of("kills")}).To(Equal([]int{2, 2}))
			r.Expect(r.Cloud.Instances(r.prefix)).To(ConsistOf(HaveField("Offer.Size", sizes[1])))
			r.Expect(r.Management.Kubectl(t.Context(), "", "get", "windowsmachines", "--namespace", r.Namespace(), "-o", "jsonpath={.items[*].status.launched.reason}")).To(
				MatchRegexp("^" + sizes[0] + ".*: NoCapacity$"))
			r.deleteAll()
			r.awaitGone()
		})
	}
}
