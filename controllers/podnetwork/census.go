package podnetwork

import (
	"cmp"
	"fmt"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	edgev1 "github.com/capw-project/cluster-api-provider-windows/exp/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

// census counts the nodes of each group that may share a cause of failure.
type census map[string]tally

// tally has all of a group's nodes, and then those that are no spares of a patch.
type tally struct{ all, failing, own, ownFailing int }

func (m *member) site() string { return m.machine.Annotations[edgev1.SiteAnnotation] }

func (m *member) groups() []string {
	groups := []string{"the cluster"}
	if pool := cmp.Or(m.machine.Labels[clusterv1.MachineDeploymentNameLabel], reconciler.OwnerName(m.machine, "MachineSet")); pool != "" {
		groups = append(groups, "pool "+pool)
	}
	if m.site() != "" {
		groups = append(groups, "site "+m.site())
	}
	return groups
}

// takeCensus counts a node without a result as failing: it takes no pods either, and may be about to fail alike.
func takeCensus(members []*member) census {
	c := census{}
	for _, m := range members {
		for _, group := range m.groups() {
			count := c[group]
			if count.all++; !m.passes() {
				count.failing++
			}
			if !reconciler.IsSpare(m.machine) {
				if count.own++; !m.passes() {
					count.ownFailing++
				}
			}
			c[group] = count
		}
	}
	return c
}

// crowd describes the widest of a node's groups in which most nodes fail, or is empty. One node alone is no crowd,
// unless it is all of a site: that may have lost its way to the Linux pods, and still reach the API server.
func (c census) crowd(m *member) string {
	for _, group := range m.groups() {
		count := c[group]
		// What canaries share only with each other is their image, which they are there to show.
		isShared := !reconciler.IsSpare(m.machine) || 2*count.ownFailing > count.own
		if isShared && count.failing > 1 && 2*count.failing > count.all {
			return fmt.Sprintf("Most Windows nodes of %s do not pass", group)
		}
	}
	if count := c["site "+m.site()]; m.site() != "" && count.failing == count.all {
		return fmt.Sprintf("No Windows node of site %s passes", m.site())
	}
	return ""
}
