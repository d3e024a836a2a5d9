package poolimage

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

var now = time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)

func poolWith(image string, chosen time.Time) *Pool {
	return &Pool{Deployment: &clusterv1.MachineDeployment{}, Members: []Member{{Machine: &clusterv1.Machine{}, Image: image, Chosen: chosen}}}
}

func TestATemplateThatIsBuiltAgainMakesNoNodeYounger(t *testing.T) {
	catalog := &cloud.Catalog{Described: map[string]cloud.Image{"win": {ID: "win", Published: now}}}
	for chosen, want := range map[time.Time]time.Time{now.AddDate(-1, 0, 0): now.AddDate(-1, 0, 0), now.Add(time.Hour): now} {
		NewWithT(t).Expect(poolWith("win", chosen).Reports(catalog, now)[0].Since()).To(Equal(want))
	}
}

func TestAStoredPatternStandsForATemplateThatExistedThen(t *testing.T) {
	const pattern = "templates/win*"
	g, origin := NewWithT(t), cloud.Image{ID: "uuid", Published: now}
	catalog := &cloud.Catalog{Described: map[string]cloud.Image{pattern: {ID: pattern, IsWithdrawn: true}, "uuid": origin}, Origins: map[string]cloud.Image{pattern: origin}}
	g.Expect(poolWith(pattern, now.Add(time.Hour)).Reports(catalog, now)).To(ConsistOf(And(HaveField("Image", origin), HaveField("Machines", 1), HaveField("Warning", ""))))
	g.Expect(poolWith(pattern, now.Add(-time.Hour)).Reports(catalog, now)).To(ConsistOf(HaveField("Warning", ContainSubstring("has been withdrawn"))))
}
