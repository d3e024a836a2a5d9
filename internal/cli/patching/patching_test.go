package patching

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/exp/patch/plan"
)

func TestANewPolicyNamesItsPoolAsItsUserWould(t *testing.T) {
	g, scheme, meta := NewWithT(t), runtime.NewScheme(), metav1.ObjectMeta{Namespace: "default", Name: "web"}
	g.Expect(errors.Join(infrav1.AddToScheme(scheme), patchv1.AddToScheme(scheme))).To(Succeed())
	for entry, want := range map[string]patchv1.WindowsPatchPolicySpec{
		"": {MachineDeploymentName: "web"}, "win": {Topology: patchv1.TopologyPool{ClusterName: "prod", Name: "win"}},
	} {
		deployment, template := &clusterv1.MachineDeployment{ObjectMeta: meta}, &infrav1.WindowsMachineTemplate{ObjectMeta: meta}
		deployment.Labels, deployment.Spec.ClusterName = map[string]string{clusterv1.ClusterTopologyMachineDeploymentNameLabel: entry}, "prod"
		deployment.Spec.Template.Spec.InfrastructureRef = clusterv1.ContractVersionedObjectReference{Kind: "WindowsMachineTemplate", Name: "web"}
		template.Spec.Template.Spec.AWS = &infrav1.AWSMachine{}
		c := fake.NewClientBuilder().WithScheme(scheme).WithObjects(template).Build()
		g.Expect(create(t.Context(), c, deployment, plan.Start, "{}")).To(HaveField("Spec", want))
	}
}
