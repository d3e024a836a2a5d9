package patch

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/exp/patch/plan"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/poolimage"
)

func isBroken(_ *clusterv1.Machine, image string) bool { return image == "ami-2" }

// stories go through every phase between them. launched has the image of each VM after the pool's first two.
var stories = map[string]struct {
	begin    func(*world)
	outcome  patchv1.PatchOutcome
	launched []string
}{
	"good":   {func(*world) {}, patchv1.ImagePatched, []string{"ami-2", "ami-2", "ami-2"}},
	"broken": {func(w *world) { w.fails = isBroken }, patchv1.ImageRejected, []string{"ami-2"}},
	// There is room for one more VM only, so each must make way for the next.
	"broken in its third Machine": {func(w *world) {
		w.capacity, w.fails = 1, func(machine *clusterv1.Machine, _ string) bool { return machine.Name == "m005" }
	}, patchv1.ImageRejected, []string{"ami-2", "ami-2", "ami-2", "ami-1", "ami-1", "ami-1"}},
}

func TestAKillAfterEachWriteAndAMoveAtEachTick(t *testing.T) {
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			var writes, ticks int
			tell := func(killAt, moveAt int) {
				inWorld(t, 2, func(w *world) {
					w.writes, w.killAt, ticks = 0, killAt, 0
					story.begin(w)
					w.publish()
					w.until(func(s patchv1.WindowsPatchPolicyStatus) bool {
						if ticks++; ticks == moveAt {
							w.move()
						}
						return isOver(story.outcome)(s)
					})
					writes = w.writes
					w.ticks(4)
					w.Expect(w.images()).To(And(HaveLen(2), HaveEach(map[bool]string{true: "ami-2", false: "ami-1"}[story.outcome == patchv1.ImagePatched])))
					w.Expect(w.launched[2:]).To(Equal(story.launched), "killed at write %d, moved at tick %d", killAt, moveAt)
				})
			}
			tell(0, 0)
			allWrites, allTicks := writes, ticks
			NewWithT(t).Expect(allWrites).To(BeNumerically(">=", 5))
			for i := range allWrites {
				tell(i+1, 0)
			}
			for i := range allTicks {
				tell(0, i+1)
			}
		})
	}
}

func TestLackOfCapacityRejectsNothing(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.capacity = 0
		w.publish()
		w.ticks(200)
		w.Expect(w.policy().Status).To(And(HaveField("Phase", patchv1.PatchCanary), HaveField("Message", ContainSubstring("has no VM yet: NoCapacity"))))
		w.capacity = 1
		w.until(isOver(patchv1.ImagePatched))
		w.Expect(w.images()).To(ConsistOf("ami-2"))
	})
}

// Berlin's clocks go from 02:00 to 03:00 on 26 March 2000, which is at 01:00 in UTC.
func TestAPatchKeepsToItsWindowsAcrossAChangeToSummerTime(t *testing.T) {
	inWorld(t, 20, func(w *world) {
		w.changeSpec(func(s *patchv1.WindowsPatchPolicySpec) {
			s.Windows = []patchv1.MaintenanceWindow{{Days: []string{"Sun"}, Start: "02:30", Hours: 1, TimeZone: "Europe/Berlin"}}
			s.Canary.SoakSeconds = new(int32(55 * 60))
		})
		opens := time.Date(2000, time.March, 26, 1, 0, 0, 0, time.UTC)
		time.Sleep(time.Until(opens.Add(-time.Minute)))
		w.publish()
		w.ticks(2)
		w.Expect(w.policy().Status).To(And(HaveField("NextTime.Time", BeTemporally("==", opens)), HaveField("Next", HaveSuffix("03:00:00 CEST"))))
		w.untilPhase(patchv1.PatchSoaking)
		time.Sleep(54 * time.Minute)
		w.until(func(patchv1.WindowsPatchPolicyStatus) bool { return time.Since(opens) > 62*time.Minute })
		halfWay := w.images()
		w.Expect(halfWay).To(ContainElements("ami-1", "ami-2", "spare"))
		w.ticks(5)
		w.Expect(w.images()).To(Equal(halfWay))

		next := time.Date(2000, time.April, 2, 0, 30, 0, 0, time.UTC)
		w.Expect(w.policy().Status).To(And(HaveField("Phase", patchv1.PatchRolling), HaveField("NextTime.Time", BeTemporally("==", next))))
		change(w, &clusterv1.MachineDeployment{}, func(d *clusterv1.MachineDeployment) {
			d.Spec.Rollout.Strategy.RollingUpdate.MaxSurge = new(intstr.FromString("50%"))
		})
		time.Sleep(time.Until(next))
		w.until(isOver(patchv1.ImagePatched))
		w.Expect(time.Since(next)).To(BeNumerically("<", 10*time.Minute), "maxSurge gives more spares")
	})
}

func TestANodeThatTakesNoPodsStandsInForNone(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		spare := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "m002"}, Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: corev1.TaintNodeNotReady}, {Key: "os"}}}}
		w.must(w.Create(t.Context(), spare))
		w.publish()
		w.ticks(20)
		w.Expect(w.policy().Status).To(And(HaveField("Phase", patchv1.PatchCanary), HaveField("Message", HaveSuffix("m002 has a Node that takes no pods"))))
		spare.Spec.Taints = spare.Spec.Taints[1:]
		w.must(w.Update(t.Context(), spare))
		w.until(isOver(patchv1.ImagePatched))
	})
}

func TestAHaltKeepsTheFailedCanaryUntilARollback(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.changeSpec(func(s *patchv1.WindowsPatchPolicySpec) { s.OnFailure = patchv1.HaltOnFailure })
		w.fails = isBroken
		w.publish()
		w.untilPhase(patchv1.PatchHalted)
		w.publish()
		w.scale(2)
		w.ticks(10)
		w.Expect(w.images()).To(ConsistOf("ami-1", "ami-1", "spare"))
		w.Expect(conditions.GetMessage(w.policy(), clusterv1.ReadyCondition)).To(MatchRegexp("ami-2 was rejected.* failed its bootstrap: StepFailed"))
		w.ask(plan.RollBack)
		w.until(isOver(patchv1.ImageRejected))
		w.until(isOver(patchv1.ImagePatched))
		w.Expect(w.images()).To(ConsistOf("ami-3", "ami-3"))
	})
}

func TestWithoutAGoodImageNoWorkingNodeGoes(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.publish()
		w.until(func(patchv1.WindowsPatchPolicyStatus) bool { return slices.Contains(w.images(), "ami-2") })
		w.withdraw("ami-1")
		w.fails = func(machine *clusterv1.Machine, _ string) bool { return machine.Name == "m005" }
		w.untilPhase(patchv1.PatchHalted)
		w.Expect(w.policy().Status.Message).To(ContainSubstring("ami-1 has been withdrawn"))
		w.scale(3)
		w.ticks(5)
		w.Expect(w.images()).To(ContainElement(""), "a new Machine gets no rejected image")

		w.publish()
		w.ask(plan.Start)
		w.until(isOver(patchv1.ImagePatched))
		w.Expect(w.images()).To(ConsistOf("ami-3", "ami-3", "ami-3"))
	})
}

func TestAPolicyThatCanDoNothingSaysWhy(t *testing.T) {
	for want, spoil := range map[string]func(*world){
		"FixedImage .*ami-1.*aws.image.release": func(w *world) {
			change(w, &infrav1.WindowsMachineTemplate{}, func(t *infrav1.WindowsMachineTemplate) { t.Spec.Template.Spec.AWS.Image.ID = "ami-1" })
		},
		"FixedImage .*WindowsHostMachineTemplate": func(w *world) {
			change(w, &clusterv1.MachineDeployment{}, func(d *clusterv1.MachineDeployment) {
				d.Spec.Template.Spec.InfrastructureRef.Kind = "WindowsHostMachineTemplate"
			})
		},
		"DrainTimeout .*remove deletion.nodeDrainTimeoutSeconds": func(w *world) {
			change(w, &clusterv1.MachineDeployment{}, func(d *clusterv1.MachineDeployment) {
				d.Spec.Template.Spec.Deletion.NodeDrainTimeoutSeconds = new(int32(9))
			})
		},
		"PoolNotFound .*no pool other": func(w *world) {
			w.changeSpec(func(s *patchv1.WindowsPatchPolicySpec) { s.MachineDeploymentName = "other" })
		},
		"Invalid .*time zone is not known": func(w *world) {
			w.changeSpec(func(s *patchv1.WindowsPatchPolicySpec) {
				s.Windows = []patchv1.MaintenanceWindow{{Start: "02:00", TimeZone: "Mars"}}
			})
		},
		"RecordDamaged .*Restore it": func(w *world) {
			change(w, &patchv1.WindowsPatchPolicy{}, func(p *patchv1.WindowsPatchPolicy) { p.Annotations[plan.RecordAnnotation] = "{" })
		},
	} {
		inWorld(t, 1, func(w *world) {
			spoil(w)
			w.publish()
			time.Sleep(2 * lookInterval)
			w.Expect(w.loop.Reconcile(t.Context(), ctrl.Request{NamespacedName: web})).NotTo(BeZero())
			ready := conditions.Get(w.policy(), clusterv1.ReadyCondition)
			w.Expect(fmt.Sprint(ready.Status, " ", ready.Reason, " ", ready.Message)).To(MatchRegexp("^False " + want))
			var sets clusterv1.MachineSetList
			w.must(w.List(t.Context(), &sets))
			w.Expect(sets.Items).To(HaveLen(1), "there is no canary")
		})
	}
}

func TestASecondPolicyDoesNothing(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		second := &patchv1.WindowsPatchPolicy{ObjectMeta: named("another"), Spec: w.policy().Spec}
		w.Expect(validator{w}.ValidateCreate(t.Context(), second)).Error().To(MatchError(ContainSubstring("already has the WindowsPatchPolicy web")))
		w.must(w.Create(t.Context(), second))
		w.publish()
		w.Expect(w.loop.Reconcile(t.Context(), ctrl.Request{NamespacedName: client.ObjectKeyFromObject(second)})).NotTo(BeZero())
		w.must(w.Get(t.Context(), client.ObjectKeyFromObject(second), second))
		w.Expect(conditions.GetReason(second, clusterv1.ReadyCondition)).To(Equal(patchv1.PoolTakenReason))
		w.Expect(second.Annotations).To(BeEmpty())
	})
}

func TestAPauseHoldsAndADeletionRemovesTheCanary(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.publish()
		w.untilPhase(patchv1.PatchSoaking)
		change(w, &patchv1.WindowsPatchPolicy{}, func(p *patchv1.WindowsPatchPolicy) { p.Annotations[clusterv1.PausedAnnotation] = "" })
		w.ticks(10)
		w.Expect(w.images()).To(ConsistOf("ami-1", "spare"))
		change(w, &patchv1.WindowsPatchPolicy{}, func(p *patchv1.WindowsPatchPolicy) { delete(p.Annotations, clusterv1.PausedAnnotation) })
		w.must(w.Delete(t.Context(), w.policy()))
		w.ticks(4)
		w.Expect(w.images()).To(ConsistOf("ami-1"))
	})
}

func TestWhichConditionsAreTheImagesFault(t *testing.T) {
	const config, probe = clusterv1.MachineBootstrapConfigReadyCondition, bootstrapv1.PodNetworkReadyCondition
	for _, c := range []struct{ condition, status, reason, want string }{
		{config, "False", bootstrapv1.NeverReportedReason, "failed its bootstrap"},
		{config, "False", bootstrapv1.TokenRevokedReason, "^$"},
		{config, "False", bootstrapv1.PrerequisitesNotMetReason, "^$"},
		{probe, "False", bootstrapv1.DNSFailedReason, "failed the probe: DNSFailed"},
		{probe, "Unknown", bootstrapv1.RepairingReason, "failed the probe"},
		{probe, "Unknown", bootstrapv1.DNSFailedReason, "^$"},
		{probe, "Unknown", bootstrapv1.LinuxSideDownReason, "^$"},
		{clusterv1.MachineNodeReadyCondition, "False", clusterv1.MachineNodeNotReadyReason, "Node that is not Ready"},
		{clusterv1.MachineNodeReadyCondition, "Unknown", clusterv1.MachineNodeConnectionDownReason, "^$"},
	} {
		machine := &clusterv1.Machine{}
		conditions.Set(machine, metav1.Condition{Type: config, Status: metav1.ConditionTrue})
		conditions.Set(machine, metav1.Condition{Type: c.condition, Status: metav1.ConditionStatus(c.status), Reason: c.reason})
		got := machineOf(poolimage.Member{Machine: machine}, time.Now().Add(time.Hour))
		NewWithT(t).Expect(got.Failure+got.Sickness).To(MatchRegexp(c.want), "%v", c)
	}
}

// addPod takes the name of a controller, and its kind.
func (w *world) addPod(name, node, kind, owner string, restarts int32) {
	pod := &corev1.Pod{ObjectMeta: named(name), Spec: corev1.PodSpec{NodeName: node}}
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: kind, Name: owner, UID: types.UID(owner), Controller: new(true)}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Ready: restarts == 0, RestartCount: restarts}}
	if restarts == 0 {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	}
	w.must(w.Create(w.t.Context(), pod))
}

func TestPodsThatCrashOnlyOnTheNewImageRejectIt(t *testing.T) {
	const old, canary, none = "m002", "m003", -1
	for name, c := range map[string]struct {
		during          patchv1.PatchPhase
		kind            string
		here, elsewhere int32
		want            patchv1.PatchOutcome
	}{
		"only there":            {patchv1.PatchSoaking, "DaemonSet", 3, 0, patchv1.ImageRejected},
		"with no kin":           {patchv1.PatchSoaking, "ReplicaSet", 3, none, ""},
		"everywhere":            {patchv1.PatchSoaking, "DaemonSet", 3, 1, patchv1.ImagePatched},
		"a Job":                 {patchv1.PatchSoaking, "Job", 3, 0, patchv1.ImagePatched},
		"not settled":           {patchv1.PatchSoaking, "DaemonSet", 1, 0, ""},
		"later on":              {patchv1.PatchRolling, "ReplicaSet", 3, 0, patchv1.ImageRejected},
		"later on, with no kin": {patchv1.PatchRolling, "ReplicaSet", 3, none, patchv1.ImagePatched},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 2, func(w *world) {
				w.publish()
				w.untilPhase(c.during)
				if w.addPod("here", canary, c.kind, "app", c.here); c.elsewhere != none {
					w.addPod("elsewhere", old, c.kind, "app", c.elsewhere)
				}
				w.ticks(25)
				w.Expect(w.policy().Status.LastResult.Outcome).To(Equal(c.want))
			})
		})
	}
}

func TestTheSoakGetsOnePodOfEachReplicaSetThatCanSpareOne(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		for _, pod := range []struct {
			name, kind string
			restarts   int32
		}{{"shop1", "ReplicaSet", 0}, {"shop2", "ReplicaSet", 0}, {"lone1", "ReplicaSet", 0}, {"sick1", "ReplicaSet", 0}, {"sick2", "ReplicaSet", 1}, {"data1", "StatefulSet", 0}, {"data2", "StatefulSet", 0}} {
			w.addPod(pod.name, "m001", pod.kind, pod.name[:4], pod.restarts)
		}
		w.publish()
		w.untilPhase(patchv1.PatchSoaking)
		var pods corev1.PodList
		w.must(w.List(t.Context(), &pods))
		w.Expect(pods.Items).To(And(HaveLen(6), Not(ContainElement(HaveField("Name", "shop1")))))
	})
}
