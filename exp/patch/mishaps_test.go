package patch

import (
	"errors"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/exp/patch/plan"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

func (w *world) setConditions(name string, all ...metav1.Condition) {
	machine := &clusterv1.Machine{ObjectMeta: named(name)}
	w.must(w.Get(w.t.Context(), client.ObjectKeyFromObject(machine), machine))
	for _, condition := range all {
		conditions.Set(machine, condition)
	}
	w.must(w.Update(w.t.Context(), machine))
}

func isNot(condition, reason string) metav1.Condition {
	return metav1.Condition{Type: condition, Status: metav1.ConditionFalse, Reason: reason}
}

func (w *world) haltOnFailure() {
	w.changeSpec(func(s *patchv1.WindowsPatchPolicySpec) { s.OnFailure = patchv1.HaltOnFailure })
}

func (w *world) untilImages(images ...string) {
	w.t.Helper()
	w.until(func(patchv1.WindowsPatchPolicyStatus) bool { return slices.Equal(w.images(), images) })
}

// EKS's kubelets have a suffix to their version, for which Cluster API calls a Machine Updating for good.
func TestOnlyARolloutHoldsAPatchBack(t *testing.T) {
	for reason, want := range map[string]string{clusterv1.MachineUpToDateUpdatingReason: "ami-2", clusterv1.MachineNotUpToDateReason: "ami-1"} {
		inWorld(t, 1, func(w *world) {
			w.setConditions("m001", isNot(clusterv1.MachineUpToDateCondition, reason))
			w.publish()
			w.ticks(30)
			w.Expect(w.images()).To(ConsistOf(want), reason)
		})
	}
}

func TestARollbackAfterAFailedCanaryKeepsTheGoodImage(t *testing.T) {
	for _, onFailure := range []func(*world){func(*world) {}, (*world).haltOnFailure} {
		for to, want := range map[string]string{"": "ami-2", "ami-1": "ami-1"} {
			inWorld(t, 1, func(w *world) {
				onFailure(w)
				w.publish()
				w.until(isOver(patchv1.ImagePatched))
				w.fails = func(_ *clusterv1.Machine, image string) bool { return image == "ami-3" }
				w.publish()
				w.ticks(15)
				for range 2 {
					w.request(plan.Request{Verb: plan.RollBack, To: to})
					w.Expect(w.policy().Status.LastRequest.Reason).NotTo(Equal(patchv1.AnswerRefused))
					w.until(isOver(patchv1.ImageRejected))
					w.Expect(w.images()).To(ConsistOf(want))
					to = ""
				}
			})
		}
	}
}

func TestABrokenTemplateRejectsNoImage(t *testing.T) {
	for _, phase := range []patchv1.PatchPhase{patchv1.PatchSoaking, patchv1.PatchRolling} {
		inWorld(t, 2, func(w *world) {
			use := func(template string) {
				change(w, &clusterv1.MachineDeployment{}, func(d *clusterv1.MachineDeployment) { d.Spec.Template.Spec.Bootstrap.ConfigRef.Name = template })
			}
			w.publish()
			w.untilPhase(phase)
			use("broken")
			w.fails = func(m *clusterv1.Machine, _ string) bool {
				return reconciler.IsSpare(m)
			}
			w.ticks(20)
			w.Expect(w.policy().Status).To(And(HaveField("RejectedImages", BeEmpty()), HaveField("Next", ContainSubstring("finish a rollout"))))
			use("")
			w.fails = func(*clusterv1.Machine, string) bool { return false }
			w.until(isOver(patchv1.ImagePatched))
		})
	}
}

func TestASpareThatCannotWorkIsMadeAgain(t *testing.T) {
	const config, node = clusterv1.MachineBootstrapConfigReadyCondition, clusterv1.MachineNodeReadyCondition
	notice := func(reason string) metav1.Condition {
		return metav1.Condition{Type: bootstrapv1.InterruptionCondition, Status: metav1.ConditionTrue, Reason: reason}
	}
	probed, sick := metav1.Condition{Type: bootstrapv1.PodNetworkReadyCondition, Status: metav1.ConditionUnknown}, isNot(node, clusterv1.MachineNodeNotReadyReason)
	for name, c := range map[string]struct {
		during     patchv1.PatchPhase
		conditions []metav1.Condition
	}{
		"an expired token":    {patchv1.PatchSoaking, []metav1.Condition{isNot(config, bootstrapv1.TokenExpiredReason)}},
		"a revoked token":     {patchv1.PatchSoaking, []metav1.Condition{isNot(config, bootstrapv1.TokenRevokedReason)}},
		"a deleted Node":      {patchv1.PatchSoaking, []metav1.Condition{isNot(node, clusterv1.MachineNodeDeletedReason)}},
		"a spot notice":       {patchv1.PatchSoaking, []metav1.Condition{notice(bootstrapv1.SpotReason)}},
		"sick after a notice": {patchv1.PatchSoaking, []metav1.Condition{notice(bootstrapv1.RetirementReason), probed, sick}},
		"sick later on":       {patchv1.PatchRolling, []metav1.Condition{probed, sick}},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 2, func(w *world) {
				w.floor = 1
				w.publish()
				w.untilPhase(c.during)
				w.setConditions("m003", append(c.conditions, isNot(clusterv1.MachineAvailableCondition, clusterv1.NotAvailableReason))...)
				time.Sleep(sickAfter)
				w.until(isOver(patchv1.ImagePatched))
			})
		})
	}
}

func TestSparesThatKeepFailingHaltARollback(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.publish()
		w.until(isOver(patchv1.ImagePatched))
		before := len(w.launched)
		w.fails = func(*clusterv1.Machine, string) bool { return true }
		w.ask(plan.RollBack)
		w.untilPhase(patchv1.PatchHalted)
		w.ticks(5)
		w.Expect(w.launched[before:]).To(HaveLen(3))
		w.Expect(w.policy().Status.Message).To(MatchRegexp("3 spare Machines .* failed its bootstrap"))
		w.fails = isBroken
		w.ask(plan.RollBack)
		w.until(isOver(patchv1.ImageRejected))
		w.Expect(w.images()).To(ConsistOf("ami-1"))
	})
}

func TestRoomForOneVMIsEnoughWhateverTheSurge(t *testing.T) {
	for _, rollBackAt := range []int{0, 8, 14, 20} {
		inWorld(t, 4, func(w *world) {
			change(w, &clusterv1.MachineDeployment{}, func(d *clusterv1.MachineDeployment) {
				d.Spec.Rollout.Strategy.RollingUpdate.MaxSurge = new(intstr.FromInt32(3))
			})
			w.capacity = 1
			w.publish()
			outcome, image := patchv1.ImagePatched, "ami-2"
			if w.untilPhase(patchv1.PatchRolling); rollBackAt > 0 {
				w.ticks(rollBackAt)
				w.ask(plan.RollBack)
				outcome, image = patchv1.ImageRejected, "ami-1"
			}
			w.until(isOver(outcome))
			w.Expect(w.images()).To(And(HaveLen(4), HaveEach(image)))
		})
	}
}

func TestARetryAfterAHaltJudgesOnlyNewMachines(t *testing.T) {
	for _, failing := range []string{"m003", "m004"} {
		inWorld(t, 2, func(w *world) {
			w.haltOnFailure()
			w.capacity, w.fails = 1, func(m *clusterv1.Machine, _ string) bool { return m.Name == failing }
			w.publish()
			w.untilPhase(patchv1.PatchHalted)
			w.request(plan.Request{Verb: plan.Start, Retry: true})
			w.until(isOver(patchv1.ImagePatched))
			w.Expect(w.images()).To(ConsistOf("ami-2", "ami-2"))
		})
	}
}

func TestAMachineThatWaitsForCapacityNeverBootsARejectedImage(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.haltOnFailure()
		w.capacity = 1
		w.publish()
		w.untilPhase(patchv1.PatchRolling)
		w.capacity = 0
		w.untilImages("ami-2", "spare")
		w.setConditions("m002", isNot(bootstrapv1.PodNetworkReadyCondition, bootstrapv1.DNSFailedReason))
		w.ticks(1)
		w.capacity = 1
		w.ticks(10)
		w.Expect(w.policy().Status.Phase).To(Equal(patchv1.PatchHalted))
		w.Expect(w.launched).To(Equal([]string{"ami-1", "ami-2", "ami-1"}))
	})
}

func TestANodeThatCannotBeReadHoldsTheSoakAndDoesNotRestartIt(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.publish()
		w.untilPhase(patchv1.PatchSoaking)
		w.unreachable = errors.New("timeout")
		w.ticks(5)
		w.Expect(w.policy().Status.Phase).To(Equal(patchv1.PatchSoaking))
		w.unreachable = nil
		w.ticks(1)
		w.Expect(w.policy().Status.Phase).To(Equal(patchv1.PatchRolling))
	})
}

func TestPodsThatDoNotStartOnTheCanary(t *testing.T) {
	for name, c := range map[string]struct {
		reason, revision string
		want             patchv1.PatchOutcome
	}{
		"no sandbox":       {"ContainerCreating", "", patchv1.ImageRejected},
		"none for an init": {"PodInitializing", "", patchv1.ImageRejected},
		"no registry":      {"ImagePullBackOff", "", ""},
		"a new release":    {"RunContainerError", "new", ""},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 1, func(w *world) {
				w.publish()
				w.untilPhase(patchv1.PatchSoaking)
				w.addPod("elsewhere", "m001", "DaemonSet", "app", 0)
				pod := &corev1.Pod{ObjectMeta: named("here"), Spec: corev1.PodSpec{NodeName: "m002"}}
				pod.Labels = map[string]string{"controller-revision-hash": c.revision}
				pod.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Name: "app", UID: "app", Controller: new(true)}}
				pod.Status = corev1.PodStatus{StartTime: new(metav1.Now()), ContainerStatuses: []corev1.ContainerStatus{
					{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: c.reason}}},
				}}
				w.must(w.Create(t.Context(), pod))
				time.Sleep(20 * time.Minute)
				w.ticks(1)
				w.Expect(w.policy().Status).To(And(HaveField("Phase", patchv1.PatchSoaking), HaveField("Next", ContainSubstring("Pod default/here"))))
				time.Sleep(20 * time.Minute)
				w.ticks(1)
				w.Expect(w.policy().Status.LastResult.Outcome).To(Equal(c.want))
			})
		})
	}
}

func TestAPolicyMayNameItsPoolAnotherWay(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		change(w, &clusterv1.MachineDeployment{}, func(d *clusterv1.MachineDeployment) {
			d.Labels = map[string]string{clusterv1.ClusterTopologyMachineDeploymentNameLabel: "win"}
		})
		now := w.policy()
		now.Spec = patchv1.WindowsPatchPolicySpec{Topology: patchv1.TopologyPool{ClusterName: "c", Name: "win"}}
		w.Expect(validator{w}.ValidateUpdate(t.Context(), w.policy(), now)).To(BeEmpty())
		now.Spec.Topology.Name = "other"
		w.Expect(validator{w}.ValidateUpdate(t.Context(), w.policy(), now)).Error().To(MatchError(ContainSubstring("the pool cannot change")))
	})
}

func TestAMachineWithAPatternForItsImageIsReplacedOnlyByANewerOne(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		vm := &infrav1.WindowsMachine{ObjectMeta: named("m001")}
		w.must(w.Get(t.Context(), client.ObjectKeyFromObject(vm), vm))
		attempt := cloud.AttemptOf(vm)
		attempt.Spec.AWS.Image.ID, w.origins = "ami-*", map[string]cloud.Image{"ami-*": w.versions[0]}
		w.must(errors.Join(attempt.WriteTo(vm), w.Update(t.Context(), vm)))
		change(w, &patchv1.WindowsPatchPolicy{}, func(p *patchv1.WindowsPatchPolicy) { p.Annotations = nil })
		w.ticks(10)
		w.Expect(w.policy().Status.CurrentImage.ID).To(Equal("ami-1"))
		w.Expect(w.launched).To(HaveLen(1))
		w.publish()
		w.withdraw("ami-1")
		w.origins["ami-*"] = cloud.Image{ID: "ami-2"}
		w.until(isOver(patchv1.ImagePatched))
		w.Expect(w.images()).To(ConsistOf("ami-2"))
	})
}

// A Linux DaemonSet that tolerates every taint hangs on each Windows node, whatever its image.
func TestAPodThatWorksOnlyOnLinuxRejectsNoImage(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.must(w.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "linux", Labels: map[string]string{corev1.LabelOSStable: "linux"}}}))
		w.addPod("elsewhere", "linux", "DaemonSet", "agent", 0)
		w.publish()
		w.untilPhase(patchv1.PatchRolling)
		pod := &corev1.Pod{ObjectMeta: named("here"), Spec: corev1.PodSpec{NodeName: "m002"}}
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Name: "agent", UID: "agent", Controller: new(true)}}
		pod.Status = corev1.PodStatus{StartTime: new(metav1.NewTime(time.Now().Add(-time.Hour))), ContainerStatuses: []corev1.ContainerStatus{
			{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}}},
		}}
		w.must(w.Create(t.Context(), pod))
		w.ticks(25)
		w.Expect(w.policy().Status.LastResult.Outcome).To(Equal(patchv1.ImagePatched))
	})
}

func TestAStandInOutlastsTheTrialOfTheNextImage(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.haltOnFailure()
		w.fails = func(m *clusterv1.Machine, _ string) bool { return m.Name == "m003" }
		w.publish()
		w.untilPhase(patchv1.PatchHalted)
		w.publish()
		w.request(plan.Request{Verb: plan.Start, SoakSeconds: new(int32(3600))})
		w.untilPhase(patchv1.PatchSoaking)
		w.ticks(5)
		w.Expect(w.images()).To(ConsistOf("ami-2", "spare", "spare"))
		time.Sleep(time.Hour)
		w.until(isOver(patchv1.ImagePatched))
		w.Expect(w.images()).To(ConsistOf("ami-3"))
	})
}

func (w *world) outdateContent(machine string) {
	config := &bootstrapv1.WindowsBootstrapConfig{ObjectMeta: named(machine)}
	conditions.Set(config, isNot(bootstrapv1.ContentUpToDateCondition, bootstrapv1.OutdatedReason))
	w.must(w.Create(w.t.Context(), config))
}

func TestAnEditedSecretRejectsNoImage(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.outdateContent("m001")
		w.fails = func(*clusterv1.Machine, string) bool { return true }
		w.publish()
		w.ticks(40)
		w.Expect(w.policy().Status).To(And(HaveField("RejectedImages", BeEmpty()), HaveField("Message", ContainSubstring("3 spare Machines have failed"))))
	})
}

func TestACanaryThatHasWorkedProvesAnEditedSecret(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.outdateContent("m001")
		w.publish()
		w.untilPhase(patchv1.PatchSoaking)
		w.setConditions("m002", isNot(clusterv1.MachineAvailableCondition, clusterv1.NotAvailableReason))
		w.ticks(2)
		w.setConditions("m002", isNot(bootstrapv1.PodNetworkReadyCondition, bootstrapv1.DNSFailedReason))
		w.ticks(1)
		w.Expect(w.policy().Status.RejectedImages).To(HaveLen(1))
	})
}
