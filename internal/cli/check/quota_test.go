package check

import (
	"context"
	"errors"
	"testing"

	"github.com/google/uuid"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	fakeclient "sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/fake"
)

// account20 has 20 vCPUs in each market, of which 8 on demand are used. Every VM takes 2.
type account20 struct {
	*fake.Driver

	err error
}

func (a account20) Quotas(_ context.Context, machine *cloud.Machine) ([]cloud.Quota, error) {
	if machine.Spec.AWS.Spot != nil {
		return []cloud.Quota{{Name: "spot", Limit: 20, PerVM: 2}}, a.err
	}
	return []cloud.Quota{{Name: "standard", Limit: 20, Used: 8, PerVM: 2}}, a.err
}

func (account20) Get(context.Context, *cloud.Machine) (*cloud.VM, error) {
	return &cloud.VM{State: cloud.Running}, nil
}

// tenRunning has 40 vCPUs in use, which are ten VMs of the size xlarge.
type tenRunning struct {
	*fake.Driver

	limit int64
	vm    cloud.VM
	err   error
}

func (a tenRunning) Quotas(_ context.Context, machine *cloud.Machine) ([]cloud.Quota, error) {
	return []cloud.Quota{{Name: "standard", Limit: a.limit, Used: 40, PerVM: map[string]int64{"large": 2, "xlarge": 4, "2xlarge": 8}[machine.Spec.AWS.InstanceType]}}, nil
}

func (a tenRunning) Get(context.Context, *cloud.Machine) (*cloud.VM, error) { return &a.vm, a.err }

// The pool's Machines have no provider IDs yet, and another identity than its template.
func TestOwnVMsCountAsTheCloudSeesThemAndRunDuringTheSurge(t *testing.T) {
	for _, c := range []struct {
		size  string
		cloud tenRunning
		want  Outcome
	}{
		{"large", tenRunning{limit: 40}, Fail}, {"large", tenRunning{limit: 42}, Pass},
		{"xlarge", tenRunning{limit: 43}, Fail}, {"xlarge", tenRunning{limit: 44}, Pass},
		{"2xlarge", tenRunning{limit: 87}, Fail}, {"2xlarge", tenRunning{limit: 88}, Pass},
		{"xlarge", tenRunning{limit: 44, vm: cloud.VM{State: cloud.Gone}}, Fail},
		{"xlarge", tenRunning{limit: 44, vm: cloud.VM{State: cloud.Stopped}}, Fail},
		{"xlarge", tenRunning{limit: 44, err: cloud.WrongAccount.Errorf("elsewhere")}, Fail},
	} {
		g, scheme := NewWithT(t), runtime.NewScheme()
		g.Expect(infrav1.AddToScheme(scheme)).To(Succeed())
		builder := fakeclient.NewClientBuilder().WithScheme(scheme)
		for range 10 {
			own := &infrav1.WindowsMachine{Spec: infrav1.WindowsMachineSpec{AWS: &infrav1.AWSMachine{InstanceType: "xlarge"}}, ObjectMeta: metav1.ObjectMeta{
				Name: uuid.NewString(), Labels: map[string]string{clusterv1.ClusterNameLabel: "", clusterv1.MachineDeploymentNameLabel: "win"},
			}}
			g.Expect(cloud.Attempt{ID: own.Name, Spec: own.Spec}.WriteTo(own)).To(Succeed())
			builder.WithObjects(own)
		}
		p := &poolCheck{Checker: &Checker{Management: builder.Build(), Drivers: &cloud.Drivers{AWS: c.cloud}}, passed: map[string]bool{}, machine: &cloud.Machine{
			Spec: infrav1.WindowsMachineSpec{IdentityRef: infrav1.IdentityReference{Name: "new"}, AWS: &infrav1.AWSMachine{InstanceType: c.size}},
		}}
		g.Expect(yaml.Unmarshal([]byte("{metadata: {name: win}, spec: {replicas: 10}}"), &p.deployment)).To(Succeed())
		g.Expect(p.countQuota(t.Context())).To(Succeed())
		g.Expect(p.Results).To(ConsistOf(HaveField("Outcome", c.want)), "%+v", c)
	}
}

func TestQuotaMustCoverReplicasSurgeAndTheAutoscalersMaximum(t *testing.T) {
	const (
		maximum = "metadata: {annotations: {" + clusterv1.AutoscalerMaxSizeAnnotation + ": '8'}}\n"
		running = "metadata: {name: running}\n"
	)
	first := cloud.Candidate{Size: "m5.large", Spot: &infrav1.Spot{}}
	for _, c := range []struct {
		pools      []string
		candidates []cloud.Candidate
		err        error
		want       string
	}{
		{pools: []string{"spec: {replicas: 5}"}, want: `^pass it covers the 6 VMs of 5 replicas and a surge of 1: "standard" leaves it 12 of 20 vCPUs`},
		{pools: []string{"spec: {replicas: 6}"}, want: "^fail it covers 6 VMs, and the pool needs 7"},
		{pools: []string{"spec: {replicas: 6, rollout: {strategy: {rollingUpdate: {maxSurge: 0}}}}"}, want: "^pass"},
		{pools: []string{"spec: {replicas: 6, rollout: {strategy: {type: OnDelete}}}"}, want: "^pass"},
		{pools: []string{"spec: {replicas: 5, rollout: {strategy: {rollingUpdate: {maxSurge: 25%}}}}"}, want: "^fail .* needs 7"},
		{pools: []string{maximum + "spec: {replicas: 1}"}, want: "^fail .* needs 9, for the autoscaler's maximum of 8"},
		{pools: []string{running + "spec: {replicas: 6}"}, want: "^pass .* leaves it 14"},
		{pools: []string{"spec: {replicas: 3}", "spec: {replicas: 3}"}, want: "^fail it covers 2 VMs"},
		{pools: []string{running + "spec: {replicas: 3}", "spec: {replicas: 3}"}, want: "^fail it covers 3 VMs"},
		{pools: []string{"spec: {replicas: 15}"}, candidates: []cloud.Candidate{first, {Size: "m5.large"}}, want: `^pass .*"spot".*"standard"`},
		{pools: []string{"spec: {replicas: 10}"}, candidates: []cloud.Candidate{first, {Size: "m5a.large", Spot: first.Spot}}, want: "^fail it covers 10 VMs"},
		{pools: []string{"spec: {replicas: 99}"}, err: errors.New("no right"), want: "^skipped not checked: no right$"},
	} {
		g, scheme := NewWithT(t), runtime.NewScheme()
		spec := infrav1.WindowsMachineSpec{AWS: &infrav1.AWSMachine{InstanceType: "m5.large"}, ProviderID: "aws:///a/i-1"}
		own := &infrav1.WindowsMachine{Spec: spec, ObjectMeta: metav1.ObjectMeta{
			Name: "own", Labels: map[string]string{clusterv1.ClusterNameLabel: "", clusterv1.MachineDeploymentNameLabel: "running"},
		}}
		g.Expect(errors.Join(infrav1.AddToScheme(scheme), cloud.Attempt{ID: uuid.NewString(), Spec: spec}.WriteTo(own))).To(Succeed())
		checker := &Checker{Management: fakeclient.NewClientBuilder().WithScheme(scheme).WithObjects(own).Build(), Drivers: &cloud.Drivers{AWS: account20{err: c.err}}}
		if len(c.candidates) > 0 {
			first.ApplyTo(&spec)
		}
		for _, text := range c.pools {
			p := &poolCheck{Checker: checker, passed: map[string]bool{}, machine: &cloud.Machine{Spec: spec, Candidates: c.candidates}}
			g.Expect(yaml.Unmarshal([]byte(text), &p.deployment)).To(Succeed())
			g.Expect(p.countQuota(t.Context())).To(Succeed())
		}
		last := checker.Results[len(checker.Results)-1]
		g.Expect(string(last.Outcome)+" "+last.Message).To(MatchRegexp(c.want), c.pools[0])
	}
}
