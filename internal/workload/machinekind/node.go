package machinekind

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/compat"
)

// NodeLabels returns those that a Node gets from this machine in a failure domain, which may be empty. The cloud's
// answer, if there is one, completes the spec.
func (m Machine) NodeLabels(failureDomain string, fromCloud map[string]string) map[string]string {
	all := map[string]string{
		corev1.LabelInstanceTypeStable: cmp.Or(m.text("instanceType"), m.text("vmSize"), m.text("aws", "instanceType"), m.text("azure", "vmSize")),
		corev1.LabelTopologyRegion:     cmp.Or(m.text("aws", "region"), strings.ToLower(strings.ReplaceAll(m.text("azure", "location"), " ", ""))),
	}
	for _, release := range compat.AllReleases {
		if release.Name == m.release() {
			all[corev1.LabelWindowsBuild] = "10.0." + release.Build
		}
	}
	maps.Copy(all, fromCloud)
	switch platform, region := m.Platform(), all[corev1.LabelTopologyRegion]; {
	case failureDomain == "":
	case platform == bootstrapv1.PlatformAWS:
		all[corev1.LabelTopologyZone] = failureDomain
	case platform == bootstrapv1.PlatformAzure && region != "":
		all[corev1.LabelTopologyZone] = region + "-" + failureDomain
	}
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	return all
}

// Capacity returns what the spec itself says of it, which only CAPV's does in full.
func (m Machine) Capacity() corev1.ResourceList {
	capacity := corev1.ResourceList{}
	if m.Kind != "VSphereMachine" {
		return capacity
	}
	for name, field := range map[corev1.ResourceName][2]string{
		corev1.ResourceCPU: {"numCPUs", ""}, corev1.ResourceMemory: {"memoryMiB", "Mi"}, corev1.ResourceEphemeralStorage: {"diskGiB", "Gi"},
	} {
		if amount, isSet := m.get(field[0]).(int64); isSet {
			capacity[name] = resource.MustParse(fmt.Sprint(amount, field[1]))
		}
	}
	return capacity
}
