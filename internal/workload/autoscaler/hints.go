package autoscaler

import (
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	managed "sigs.k8s.io/cluster-api/util/labels"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows"
)

// Node is what is known of a pool's next one.
type Node struct {
	Deployment *clusterv1.MachineDeployment
	Sketch     *windows.Sketch
	// ExtraArgs are the kubelet's.
	ExtraArgs []bootstrapv1.Arg
	// VMLabels and Capacity come from the machine template, and may be empty.
	VMLabels map[string]string
	Capacity corev1.ResourceList
}

// Hints returns them without their prefix.
func (n *Node) Hints() map[string]string {
	// The autoscaler ignores a count of pods in a template's capacity.
	hints := map[string]string{"labels": n.labels(), "maxPods": fmt.Sprint(n.maxPods())}
	if taints := n.taints(); taints != "" {
		hints["taints"] = taints
	}
	// It takes all of a capacity for allocatable, and would make a node for a pod that does not fit beside what is reserved.
	for name, hint := range map[corev1.ResourceName]string{corev1.ResourceCPU: "cpu", corev1.ResourceMemory: "memory", corev1.ResourceEphemeralStorage: "ephemeral-disk"} {
		if left := n.allocatable(name); left.Sign() > 0 {
			hints[hint] = left.String()
		}
	}
	// Another provider's template does not tell the addresses, and the autoscaler takes any name as the type of GPU. Too high a
	// count costs one more round, as the first node then tells the true one. Too low a count costs VMs.
	if _, isTold := n.Capacity[PodAddresses]; !isTold && n.Sketch.Combination.Distribution == bootstrapv1.DistributionEKS {
		hints["gpu-type"], hints["gpu-count"] = PodAddresses, hints["maxPods"]
	}
	return hints
}

// labels repeats the OS and the Machines' labels. The autoscaler reads a template's nodeInfo only since 1.35, and looks for
// the Machines' labels where a MachineDeployment has none.
func (n *Node) labels() string {
	all := labels.Set{corev1.LabelOSStable: "windows", corev1.LabelArchStable: "amd64"}
	for _, some := range []map[string]string{n.VMLabels, pairs(n.Deployment.Annotations[MoreLabels], "="), n.Sketch.Labels, managed.GetManagedLabels(n.Deployment.Spec.Template.Labels)} {
		maps.Copy(all, some)
	}
	return all.String()
}

// taints has the pool's own last, since the autoscaler keeps the last of each key and effect.
func (n *Node) taints() string {
	all := strings.FieldsFunc(n.Deployment.Annotations[MoreTaints], func(r rune) bool { return r == ',' || r == ' ' })
	for _, taint := range n.Sketch.Taints {
		all = append(all, taint.ToString())
	}
	for _, taint := range n.Deployment.Spec.Template.Spec.Taints {
		all = append(all, (&corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect}).ToString())
	}
	return strings.Join(all, ",")
}

func pairs(text, separator string) map[string]string {
	all := map[string]string{}
	for pair := range strings.SplitSeq(text, ",") {
		if key, value, isPair := strings.Cut(pair, separator); isPair {
			all[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return all
}
