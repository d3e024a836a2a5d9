package diagnosis

import (
	"context"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
)

func TestStates(t *testing.T) {
	const (
		ours     = `infrastructureRef: {kind: WindowsMachine}, bootstrap: {dataSecretName: a}`
		waiting  = `conditions: [{type: NodeBootstrapped, status: Unknown}]`
		joined   = `conditions: [{type: NodeBootstrapped, status: "True"}]`
		notReady = `{type: NodeReady, status: "False", message: "down\e[2J"}`
		deleted  = `metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}, `
	)
	machine := func(spec string, conditions ...string) string {
		return fmt.Sprintf("spec: {%s}, status: {conditions: [%s]}", spec, strings.Join(conditions, ", "))
	}
	noVM := func(reason string) string {
		return `{type: InfrastructureReady, status: "False", reason: ` + reason + "}"
	}
	for name, c := range map[string]struct {
		machine, config string
		state           State
		attention       bool
	}{
		"refused config":          {machine(""), `conditions: [{type: Ready, status: "False", reason: Invalid}]`, Blocked, true},
		"no quota":                {machine(ours, noVM("QuotaExceeded")), waiting, Blocked, true},
		"nothing said yet":        {machine(ours, noVM("NotReady")), waiting, Pending, false},
		"another provider works":  {machine("infrastructureRef: {kind: AWSMachine}", noVM("InstanceNotReady")), waiting, Pending, false},
		"scaled down":             {deleted + machine(ours, noVM("Deleting")), waiting, Pending, false},
		"VM lost while booting":   {machine(ours+", providerID: a", noVM("VMNotFound")), waiting, Failed, true},
		"token expired unused":    {machine(ours + ", providerID: a"), `conditions: [{type: NodeBootstrapped, status: "False", reason: TokenExpired}]`, NeverRan, true},
		"token expired in a step": {machine(ours), `progress: {state: Running}, conditions: [{type: NodeBootstrapped, status: "False", reason: TokenExpired}]`, Failed, true},
		"too slow for the check":  {machine(ours, `{type: HealthCheckSucceeded, status: "False", reason: NodeStartupTimeout}`), "progress: {state: Running}, " + waiting, Running, true},
		"node down":               {machine(ours, notReady), joined, Unhealthy, true},
		"VM stopped":              {machine(ours, noVM("VMStopped")), joined, Unhealthy, true},
		"node being removed":      {deleted + machine(ours, notReady), joined, Joined, false},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			var (
				machine clusterv1.Machine
				config  bootstrapv1.WindowsBootstrapConfig
			)
			g.Expect(yaml.UnmarshalStrict([]byte("{"+c.machine+"}"), &machine)).To(Succeed())
			g.Expect(yaml.UnmarshalStrict([]byte("status: {"+c.config+"}"), &config)).To(Succeed())
			report := Of(&machine, &config)
			g.Expect(report).To(And(HaveField("State", c.state), HaveField("NeedsAttention()", c.attention), HaveField("Cause", Not(ContainSubstring("\x1b")))))
		})
	}
}

func TestRecordsAreBoundedAndWrittenOnce(t *testing.T) {
	g, writes := NewWithT(t), 0
	c := fake.NewClientBuilder().WithInterceptorFuncs(interceptor.Funcs{
		Update: func(ctx context.Context, c client.WithWatch, object client.Object, _ ...client.UpdateOption) error {
			writes++
			return c.Update(ctx, object)
		},
	}).Build()
	cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "prod"}}
	record := func(pool string, second int64, cause string) error {
		return Record(t.Context(), c, c, cluster, &Report{Name: fmt.Sprint(pool, "-", second), Pool: pool, Created: metav1.Unix(1, 0), Deleted: metav1.Unix(second, 0), Cause: cause})
	}

	g.Expect(record("quiet", 1, "first")).To(Succeed())
	for second := range int64(20) {
		g.Expect(record("noisy", 2+second, "")).To(Succeed())
	}
	writes = 0
	g.Expect(record("quiet", 1, "faded")).To(Succeed())
	g.Expect(record("noisy", 2, "")).To(Succeed())
	g.Expect(writes).To(BeZero())
	kept, err := Records(t.Context(), c, "ns")
	g.Expect(kept, err).To(HaveLen(recordsPerPool + 1))
	g.Expect(kept[0].Name).To(Equal("noisy-21"))
	g.Expect(kept[recordsPerPool].Cause).To(Equal("first"))

	for second := range int64(20) {
		g.Expect(record(fmt.Sprint("pool", second), 100+second, strings.Repeat("<", 8192))).To(Succeed())
	}
	var stored corev1.ConfigMap
	g.Expect(c.Get(t.Context(), client.ObjectKey{Namespace: "ns", Name: "prod-capw-failures"}, &stored)).To(Succeed())
	g.Expect(len(stored.Data[recordsKey])).To(BeNumerically("<=", maxRecordsBytes))
	g.Expect(decode(&stored)).To(WithTransform(func(reports []Report) string { return reports[0].Name }, Equal("pool19-119")))

	stored.Labels = nil
	g.Expect(c.Update(t.Context(), &stored)).To(Succeed())
	g.Expect(record("late", 500, "")).To(MatchError(ContainSubstring("is not CAPW's")))
}
