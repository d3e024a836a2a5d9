package change

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

// comparerWith has no Cluster API behind it. What needs that is among the end-to-end tests.
func comparerWith(t *testing.T, applied string, calls interceptor.Funcs) *Comparer {
	t.Helper()
	scheme, kinds := runtime.NewScheme(), runtime.NewSchemeBuilder(corev1.AddToScheme, clusterv1.AddToScheme, bootstrapv1.AddToScheme, infrav1.AddToScheme)
	NewWithT(t).Expect(kinds.AddToScheme(scheme)).To(Succeed())
	builder := fake.NewClientBuilder().WithScheme(scheme).WithInterceptorFuncs(calls)
	for _, o := range read(t, applied+"\n---\n{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: workload}}").Objects {
		o.SetNamespace("team")
		builder.WithObjects(&o.Unstructured)
	}
	return &Comparer{
		Management: builder.Build(), Namespace: "team", NewExtension: noExtension,
		Discover: func(context.Context, *clusterv1.Cluster) (*workload.Facts, error) {
			return nil, errors.New("no answer")
		},
	}
}

func TestARollThatWasCutShortCanBeRepeated(t *testing.T) {
	g, old, refusal := NewWithT(t), example(t, "pool-aws"), errors.New("connection lost")
	c := comparerWith(t, old, interceptor.Funcs{Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, options ...client.PatchOption) error {
		if refusal != nil {
			return refusal
		}
		return c.Patch(ctx, o, patch, options...)
	}})
	roll := func() error {
		planned, err := c.PlanRoll(t.Context(), "win", read(t, edit(t, old, "m5a.large", "m5a.xlarge")))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(planned.Refusal()).To(Succeed())
		return planned.Apply(t.Context(), func(string) {})
	}
	g.Expect(roll()).To(MatchError(ContainSubstring("the pool was not changed")))
	refusal = nil
	g.Expect(roll()).To(Succeed())

	var templates infrav1.WindowsMachineTemplateList
	var deployment clusterv1.MachineDeployment
	g.Expect(errors.Join(c.Management.List(t.Context(), &templates), c.Management.Get(t.Context(), client.ObjectKey{Namespace: "team", Name: "win"}, &deployment))).To(Succeed())
	g.Expect(templates.Items).To(ConsistOf(
		And(HaveField("Name", "win"), HaveField("Spec.Template.Spec.AWS.InstanceType", "m5a.large")),
		And(HaveField("Name", deployment.Spec.Template.Spec.InfrastructureRef.Name), HaveField("Spec.Template.Spec.AWS.InstanceType", "m5a.xlarge")),
	))
}

func TestAPatchPolicyChoosesTheImageAndIsNotDisturbed(t *testing.T) {
	for phase, refusal := range map[string]OmegaMatcher{"Idle": Succeed(), "Soaking": MatchError(ContainSubstring("capw patch status win"))} {
		policy := "---\n{apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: WindowsPatchPolicy, metadata: {name: monthly}, status: {machineDeploymentName: win, phase: " + phase + "}}"
		roll, err := comparerWith(t, example(t, "pool-aws")+policy, interceptor.Funcs{}).PlanRoll(t.Context(), "win", nil)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		NewWithT(t).Expect(roll.Refusal()).To(refusal)
		NewWithT(t).Expect(printed(t, roll.Report)).To(And(ContainSubstring("WindowsPatchPolicy monthly"), Not(ContainSubstring("newest"))))
	}
}

func TestAFileForAnotherPoolIsRefused(t *testing.T) {
	old := example(t, "pool-aws")
	for wanted, file := range map[string]string{
		"has the pool other":                edit(t, old, "name: win", "name: other"),
		"holds nothing that the pool win u": "{apiVersion: v1, kind: Secret, metadata: {name: unrelated}}",
	} {
		_, err := comparerWith(t, old, interceptor.Funcs{}).PlanRoll(t.Context(), "win", read(t, file))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(wanted)))
	}
}
