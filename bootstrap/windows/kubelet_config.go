package windows

import (
	"errors"

	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/plan"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
)

// mergedKubeletConfig is ours with the user's on top.
func (n *node) mergedKubeletConfig() (plan.Table, error) {
	ours, oursErr := plan.SetFields(n.kubeletConfiguration())
	theirs, theirsErr := settings.DecodeKubeletConfig(n.Spec.Kubelet.Config)
	shutdown, shutdownErr := n.gracefulShutdown(theirs)
	merge(ours, shutdown)
	merge(ours, theirs)
	return ours, errors.Join(oursErr, theirsErr, shutdownErr)
}

func merge(into, from plan.Table) {
	for key, value := range from {
		inner, intoIsTable := into[key].(plan.Table)
		if more, fromIsTable := value.(plan.Table); intoIsTable && fromIsTable {
			merge(inner, more)
		} else if value != nil {
			into[key] = value
		}
	}
}
