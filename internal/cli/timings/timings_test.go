package timings

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
)

// life has the seconds after a Machine's creation at which each condition became true. Zero is never.
type life struct {
	pool                  string
	data, vm, done, ready int
	steps                 []bootstrapv1.StepTime
}

// firstReady has the pools whose configs keep that time. The others' Machines joined under the last release.
var firstReady = map[string]int{"slow": 1900, "never": 0}

func steps(download int32) []bootstrapv1.StepTime {
	return []bootstrapv1.StepTime{{Name: "host", Seconds: 10}, {Name: "download", Seconds: download}}
}

func timingsOf(t *testing.T, pool string, lives ...life) (*Report, error) {
	t.Helper()
	scheme, created := runtime.NewScheme(), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	NewWithT(t).Expect(errors.Join(clusterv1.AddToScheme(scheme), bootstrapv1.AddToScheme(scheme))).To(Succeed())
	at := func(condition string, seconds int) metav1.Condition {
		if seconds == 0 {
			return metav1.Condition{Type: condition, Status: metav1.ConditionUnknown}
		}
		return metav1.Condition{Type: condition, Status: metav1.ConditionTrue, LastTransitionTime: metav1.NewTime(created.Add(time.Duration(seconds) * time.Second))}
	}
	empty := &clusterv1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "empty"}}
	empty.Spec.Template.Spec.Bootstrap.ConfigRef.Kind = "WindowsBootstrapConfigTemplate"
	management := fake.NewClientBuilder().WithScheme(scheme).WithObjects(empty)
	for i, l := range lives {
		meta := metav1.ObjectMeta{
			Namespace: "team", Name: fmt.Sprint("m", i), CreationTimestamp: metav1.NewTime(created),
			Labels: map[string]string{clusterv1.MachineDeploymentNameLabel: l.pool},
		}
		machine, config := &clusterv1.Machine{ObjectMeta: meta}, &bootstrapv1.WindowsBootstrapConfig{ObjectMeta: meta}
		machine.Spec.ProviderID = "vsphere://a"
		machine.Spec.Bootstrap.ConfigRef = clusterv1.ContractVersionedObjectReference{Kind: "WindowsBootstrapConfig", Name: meta.Name}
		machine.Status.Conditions = []metav1.Condition{at(clusterv1.MachineInfrastructureReadyCondition, l.vm), at(clusterv1.MachineNodeReadyCondition, l.ready)}
		config.Status.Conditions = []metav1.Condition{at(bootstrapv1.DataSecretAvailableCondition, l.data), at(bootstrapv1.NodeBootstrappedCondition, l.done)}
		if first, isKept := firstReady[l.pool]; isKept {
			config.Status.Conditions = append(config.Status.Conditions, at(bootstrapv1.NodeHasBeenReadyCondition, first))
		}
		config.Status.Progress.Steps = l.steps
		management.WithObjects(machine, config)
	}
	return Of(t.Context(), management.Build(), client.ObjectKey{Namespace: "team", Name: pool})
}

func medians(r *Report) string {
	var all []string
	for _, stage := range r.Stages {
		all = append(all, fmt.Sprint(stage.Name, "=", stage.MedianSeconds))
	}
	return fmt.Sprint(strings.Join(all, " "), " total=", r.Total.MedianSeconds)
}

func TestTheStagesOfOneMachine(t *testing.T) {
	for name, c := range map[string]struct {
		life life
		want string
	}{
		"in order":                {life{"win", 2, 62, 400, 405, steps(90)}, "data=2 vm=60 boot=238 host=10 download=90 ready=5 total=405"},
		"Ready before the end":    {life{"win", 2, 62, 400, 390, steps(90)}, "data=2 vm=60 boot=238 host=10 download=90 ready=0 total=400"},
		"VM ready during a step":  {life{"win", 2, 350, 400, 405, steps(90)}, "data=2 vm=298 boot=0 host=10 download=90 ready=5 total=405"},
		"steps were rounded up":   {life{"win", 1, 1, 99, 99, steps(90)}, "data=0 vm=0 boot=0 host=10 download=90 ready=0 total=99"},
		"a later cloud outage":    {life{"win", 2, 9000, 400, 405, steps(90)}, "data=2 vm+boot=298 host=10 download=90 ready=5 total=405"},
		"a later restart":         {life{"win", 2, 62, 400, 9000, steps(90)}, "data=2 vm=60 boot=238 host=10 download=90 total=400"},
		"a Node that is down now": {life{"win", 2, 62, 400, 0, steps(90)}, "data=2 vm=60 boot=238 host=10 download=90 total=400"},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(timingsOf(t, "win", c.life)).To(WithTransform(medians, Equal(c.want)))
		})
	}
}

func TestAPoolHasMediansWorstTimesAndAdvice(t *testing.T) {
	g := NewWithT(t)
	hooked := []bootstrapv1.StepTime{{Name: "host", Seconds: 10}, {Name: "preJoin/agent", Seconds: 7}, {Name: "download", Seconds: 201}}
	report, err := timingsOf(t, "win",
		life{"win", 1, 11, 150, 150, steps(100)}, life{"win", 1, 901, 1240, 1240, steps(300)}, life{"win", 1, 21, 270, 270, hooked}, life{"win", 1, 31, 150, 150, steps(50)},
		life{"win", 1, 11, 0, 0, steps(5000)}, life{"other", 1, 11, 9000, 9000, steps(8000)})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(medians(report)).To(Equal("data=1 vm=25 boot=30 host=10 preJoin/agent=7 download=150.5 ready=0 total=210"))
	g.Expect(report.Stages[1].Spread).To(Equal(Spread{Machines: 4, MedianSeconds: 25, WorstSeconds: 900, WorstMachine: "m1"}))
	g.Expect(report.Stages[4].Machines).To(Equal(1))
	g.Expect(report.LeftOut).To(Equal(1))
	g.Expect(report.Longest).To(Equal(StageName{"download", true}), "one slow VM does not decide")
	g.Expect(report.Advice).To(ContainSubstring("artifacts.mirror"))
}

func TestAdviceFitsTheStageAndTheCloud(t *testing.T) {
	g := NewWithT(t)
	g.Expect(timingsOf(t, "win", life{"win", 1, 500, 600, 600, steps(1)})).To(HaveField("Advice", ContainSubstring("cloneMode")))
	g.Expect(adviceFor(vmStage, "azure:///a")).To(ContainSubstring("first boot"))
	g.Expect(adviceFor(bootStage, "aws:///a")).To(ContainSubstring("Fast Launch"))
	g.Expect(adviceFor(StageName{"postJoin/agent", true}, "")).To(ContainSubstring("hook"))
	g.Expect(adviceFor(StageName{"boot", true}, "aws:///a")).To(ContainSubstring("bootstrap.log"), "a node may give a step any name")
}

func TestAPoolWithoutTimingsIsRefused(t *testing.T) {
	lives := []life{{"joining", 1, 11, 0, 0, steps(1)}, {"moved", 1, 2, 3, 3, steps(90)}, {"restored", 1, 2, 3, 3, nil}}
	for pool, want := range map[string]string{
		"joining": "has yet to join", "moved": "was moved", "restored": "or restored", "empty": "scale it up", "typo": "has no MachineDeployment typo",
	} {
		_, err := timingsOf(t, pool, lives...)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), pool)
	}
}

func TestASlowNodeHasItsWaitForReadyInTheTotal(t *testing.T) {
	g := NewWithT(t)
	for _, lastReady := range []int{1900, 9000, 0} {
		g.Expect(timingsOf(t, "slow", life{"slow", 2, 62, 400, lastReady, steps(90)})).
			To(WithTransform(medians, Equal("data=2 vm=60 boot=238 host=10 download=90 ready=1500 total=1900")))
	}
	g.Expect(timingsOf(t, "never", life{"never", 2, 62, 400, 0, steps(90)})).Error().To(MatchError(ContainSubstring("has yet to join")))
}
