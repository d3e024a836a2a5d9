package windows

import (
	"maps"
	"slices"

	cliflag "k8s.io/component-base/cli/flag"

	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/plan"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/compat"
)

var shutdownFields = []string{"shutdownGracePeriod", "shutdownGracePeriodCriticalPods", "shutdownGracePeriodByPodPriority"}

// gracefulShutdown has the fields with which the kubelet ends its pods before Windows goes down. It yields to any
// setting of the user's, since the kubelet exits if it gets two kinds of period, or one without its gate.
func (n *node) gracefulShutdown(given plan.Table) (plan.Table, error) {
	// Pods that a shutdown has ended stay so, and a node whose site is offline could get no others.
	if n.added.APIServer != "" || slices.ContainsFunc(shutdownFields, func(name string) bool { return given[name] != nil }) {
		return nil, nil
	}
	flagGates := map[string]bool{}
	flag := cliflag.NewMapStringBool(&flagGates)
	for _, arg := range n.Spec.Kubelet.ExtraArgs {
		switch arg.Name {
		case "config-dir":
			return nil, nil
		case "feature-gates":
			if err := flag.Set(arg.Value); err != nil {
				return nil, err
			}
		}
	}
	all := map[string]bool{}
	configGates, _ := given["featureGates"].(plan.Table)
	for name, value := range configGates {
		all[name] = value == true
	}
	maps.Copy(all, flagGates)
	if !n.isGateOn(all, "WindowsGracefulNodeShutdown") || !n.isGateOn(all, "GracefulNodeShutdown") {
		return nil, nil
	}
	// Azure gives a spot VM 30 seconds.
	return plan.Table{"shutdownGracePeriod": "30s", "shutdownGracePeriodCriticalPods": "10s"}, nil
}

func (n *node) isGateOn(set map[string]bool, name string) bool {
	gate, exists := compat.KubeletGates[name].In(n.compat.Number)
	return exists && gate.IsOn(name, set)
}
