package windowsmachinetemplate

import (
	"context"
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/placement"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/autoscaler"
)

// gpuCloud tells all that a driver can.
type gpuCloud struct {
	cloud.Driver

	err *error
}

func (c gpuCloud) Resolve(context.Context, *cloud.Machine, cloud.Sources) (*cloud.Capacity, error) {
	return &cloud.Capacity{CPUs: 4, MemoryMiB: 16384, DiskGiB: 100, GPUs: 1, GPUMaker: "nvidia", PodAddresses: 9, Size: "g4dn.xlarge", Region: "eu-west-1"}, *c.err
}

func (w *world) useGPUCloud(err *error) {
	c := w.loop.Client
	w.loop = (&templateReconciler{&placement.Finder{Client: c, Live: c}, cloud.Drivers{AWS: gpuCloud{w.cloud, err}}}).newLoop(reconciler.Options{})
}

func TestATemplateOfTheFirstReleaseGetsTheWholeCapacity(t *testing.T) {
	inWorld(t, func(w *world) {
		w.useGPUCloud(new(error))
		w.cluster.Spec.ControlPlaneEndpoint.Host = "0123.gr7.eu-west-1.eks.amazonaws.com"
		w.Expect(w.loop.Client.Update(w.t.Context(), w.cluster)).To(Succeed())
		w.template.Status.Capacity = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4")}
		reconciler.Set(w.template, infrav1.CapacityKnownCondition, metav1.ConditionTrue, infrav1.KnownReason, "")
		w.Expect(w.loop.Client.Status().Update(w.t.Context(), w.template)).To(Succeed())

		w.Expect(w.pass()).To(BeZero())
		w.Expect(json.Marshal(w.template.Status.Capacity)).To(MatchJSON(`{
			"cpu": "4", "memory": "16Gi", "ephemeral-storage": "100Gi", "vpc.amazonaws.com/PrivateIPv4Address": "9",
			"directx.microsoft.com/display": "1", "microsoft.com/directx": "1", "nvidia.com/gpu": "1"}`))
		w.Expect(w.template.Status.NodeLabels).To(Equal(map[string]string{
			corev1.LabelOSStable: "windows", corev1.LabelInstanceTypeStable: "g4dn.xlarge", corev1.LabelTopologyRegion: "eu-west-1",
		}))
	})
}

func TestACapacityThatCameWithAnErrorIsAskedForAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		err := cloud.ImageUnavailable.Errorf("no image")
		w.useGPUCloud(&err)
		w.Expect(w.pass()).To(Equal(completeAfter))
		w.Expect(w.known()).To(Equal("True Known"))
		w.Expect(w.template.Status.Capacity).NotTo(HaveKey(corev1.ResourceName(autoscaler.PodAddresses)), "this is not EKS")
		err = nil
		w.Expect(w.pass()).To(BeZero())
	})
}
