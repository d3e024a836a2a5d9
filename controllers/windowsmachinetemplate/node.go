package windowsmachinetemplate

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/autoscaler"
)

func resourcesOf(capacity *cloud.Capacity, onEKS bool) corev1.ResourceList {
	all := corev1.ResourceList{}
	add := func(name corev1.ResourceName, amount int64, format resource.Format) {
		if amount > 0 {
			all[name] = *resource.NewQuantity(amount, format)
		}
	}
	add(corev1.ResourceCPU, capacity.CPUs, resource.DecimalSI)
	add(corev1.ResourceMemory, capacity.MemoryMiB<<20, resource.BinarySI)
	add(corev1.ResourceEphemeralStorage, capacity.DiskGiB<<30, resource.BinarySI)
	// The name is the device plugin's choice, and pods ask only for the one that their cluster's plugin has.
	add("directx.microsoft.com/display", capacity.GPUs, resource.DecimalSI)
	add("microsoft.com/directx", capacity.GPUs, resource.DecimalSI)
	if capacity.GPUMaker == "nvidia" || capacity.GPUMaker == "amd" {
		add(corev1.ResourceName(capacity.GPUMaker+".com/gpu"), capacity.GPUs, resource.DecimalSI)
	}
	if onEKS {
		add(autoscaler.PodAddresses, capacity.PodAddresses, resource.DecimalSI)
	}
	return all
}

func labelsOf(capacity *cloud.Capacity) map[string]string {
	all := map[string]string{
		corev1.LabelOSStable: "windows", corev1.LabelInstanceTypeStable: capacity.Size, corev1.LabelTopologyRegion: capacity.Region, corev1.LabelTopologyZone: capacity.Zone,
	}
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	return all
}

// isEKS does not ask the workload cluster. If it misses one, the pool's annotations tell of the addresses instead.
func isEKS(cluster *clusterv1.Cluster, spec *infrav1.WindowsMachineSpec) bool {
	return spec.AWS != nil && (spec.AWS.Image.Variant == "EKS" || cluster.Spec.ControlPlaneRef.Kind == "AWSManagedControlPlane" ||
		strings.Contains(cluster.Spec.ControlPlaneEndpoint.Host, ".eks.amazonaws.com"))
}
