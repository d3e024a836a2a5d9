package autoscaler

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/cpuset"
)

// allocatable is what the kubelet would leave to pods.
func (n *Node) allocatable(name corev1.ResourceName) resource.Quantity {
	kubelet, left := &n.Sketch.Kubelet, n.Capacity[name].DeepCopy()
	kept := []string{
		n.table("system-reserved", "=", kubelet.SystemReserved)[string(name)], n.table("kube-reserved", "=", kubelet.KubeReserved)[string(name)], n.evictionThreshold(name),
	}
	if cpus, err := cpuset.Parse(cmp.Or(n.argument("reserved-cpus"), kubelet.ReservedSystemCPUs)); name == corev1.ResourceCPU && err == nil && !cpus.IsEmpty() {
		kept = []string{strconv.Itoa(cpus.Size())}
	}
	for _, text := range kept {
		if amount, err := resource.ParseQuantity(text); err == nil {
			left.Sub(amount)
		}
	}
	return left
}

// evictionThreshold is a quantity, or empty.
func (n *Node) evictionThreshold(name corev1.ResourceName) string {
	// These are the kubelet's defaults on Windows.
	kubelet, thresholds := &n.Sketch.Kubelet, map[string]string{"memory.available": "500Mi", "nodefs.available": "10%"}
	if merges := kubelet.MergeDefaultEvictionSettings; kubelet.EvictionHard != nil && (merges == nil || !*merges) {
		clear(thresholds)
	}
	maps.Copy(thresholds, kubelet.EvictionHard)
	signal := map[corev1.ResourceName]string{corev1.ResourceMemory: "memory.available", corev1.ResourceEphemeralStorage: "nodefs.available"}[name]
	threshold := n.table("eviction-hard", "<", thresholds)[signal]
	if isIgnored, _ := strconv.ParseBool(n.argument("experimental-allocatable-ignore-eviction")); isIgnored || threshold == "100%" {
		return ""
	}
	if percent, err := strconv.ParseFloat(strings.TrimRight(threshold, "%"), 64); err == nil && strings.HasSuffix(threshold, "%") {
		capacity := n.Capacity[name]
		return strconv.Itoa(int(math.Ceil(float64(capacity.Value())*percent/100/(1<<20)))) + "Mi"
	}
	return threshold
}

func (n *Node) maxPods() int64 {
	const byDefault = 110
	number := func(flag string, inConfig int32) int64 {
		if given, err := strconv.ParseInt(n.argument(flag), 0, 32); err == nil {
			return given
		}
		return int64(inConfig)
	}
	most := number("max-pods", cmp.Or(n.Sketch.Kubelet.MaxPods, byDefault))
	if byCores := number("pods-per-core", n.Sketch.Kubelet.PodsPerCore) * n.Capacity.Cpu().Value(); byCores > 0 {
		return min(most, byCores)
	}
	return most
}

// argument returns the last value of one of the kubelet's flags, which wins over its config.
func (n *Node) argument(name string) string {
	for _, arg := range slices.Backward(n.ExtraArgs) {
		if arg.Name == name {
			return arg.Value
		}
	}
	return ""
}

// table is for a flag of pairs. All its uses together take the place of the config's.
func (n *Node) table(name, separator string, inConfig map[string]string) map[string]string {
	var given []string
	for _, arg := range n.ExtraArgs {
		if arg.Name == name {
			given = append(given, arg.Value)
		}
	}
	if given == nil {
		return inConfig
	}
	return pairs(strings.Join(given, ","), separator)
}
