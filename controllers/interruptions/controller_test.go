package interruptions

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

const spot, retirement, maintenance = bootstrapv1.SpotReason, bootstrapv1.RetirementReason, bootstrapv1.MaintenanceReason

func TestSpotMachinesGoAtOnceAndNoOthers(t *testing.T) {
	inWorld(t, "a b c", func(w *world) {
		w.trim = workload.CacheOptions().DefaultTransform
		w.Expect(w.outOfService()).To(BeEmpty())
		w.notify("a b", spot, 2*time.Minute)
		w.Expect(w.outOfService()).To(Equal("a:deleted b:deleted"))
		w.Expect(w.message("a")).To(Equal("The cloud takes the spot VM back at 2000-01-01T00:02:00Z. The Machine is being drained and deleted"))
		w.Expect(w.message("c")).To(BeEmpty())
	})
}

func TestADrainEndsOnlyWithItsVM(t *testing.T) {
	inWorld(t, "early late restarted", func(w *world) {
		const skip = clusterv1.ExcludeNodeDrainingAnnotation
		w.notify("early late", spot, 2*time.Minute)
		w.notify("restarted", maintenance, time.Minute)
		w.Expect(w.management.Delete(t.Context(), w.machine("restarted"))).To(Succeed())
		for _, name := range []string{"early", "restarted"} {
			w.setCondition(name, corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionUnknown})
		}
		w.outOfService()
		w.Expect(w.machine("early").Annotations).NotTo(HaveKey(skip), "a silent node may still run its pods")
		time.Sleep(3 * time.Minute)
		w.outOfService()
		w.Expect(w.machine("early").Annotations).To(And(HaveKey(skip), HaveKey(clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation)))
		w.Expect(w.machine("late").Annotations).NotTo(HaveKey(skip), "the cloud is late")
		w.Expect(w.machine("restarted").Annotations).NotTo(HaveKey(skip), "its pods come back")
	})
}

func TestANoticeForEveryNodeTakesOneAtATime(t *testing.T) {
	for _, reason := range []string{maintenance, retirement} {
		inWorld(t, "a b c", func(w *world) {
			w.notify("a b", reason, days)
			w.notify("c", reason, days/2)
			w.Expect(w.outOfService()).To(Equal("c:deleted"))
			w.Expect(w.message("a")).To(HaveSuffix("It waits, since pool win must keep 2 of its other nodes in service"))
			w.finishDeletion("c")
			w.Expect(w.outOfService()).To(BeEmpty(), "the replacement does not exist yet")
			w.add("d")
			starting := w.machine("d")
			starting.Status.Conditions = nil
			w.Expect(w.management.Status().Update(t.Context(), starting)).To(Succeed())
			w.Expect(w.outOfService()).To(BeEmpty(), "the replacement is not Ready yet")
			w.add("e")
			w.Expect(w.outOfService()).To(Equal("a:deleted"))
		})
	}
}

func TestHowMuchOfAPoolMayBeOut(t *testing.T) {
	const ten = "a b c d e f g h i j"
	for _, c := range []struct {
		nodes, reason string
		in            time.Duration
		want          string
	}{
		{ten, maintenance, days, "a:deleted b:deleted"},
		{"a b c d e", maintenance, 15 * time.Minute, "a:cordoned b:cordoned"},
		{"a b", retirement, 15 * time.Minute, "a:deleted b:deleted"},
		{"a", retirement, days, ""},
		{"a", maintenance, days, ""},
		{"a", maintenance, time.Minute, ""},
		{"a", spot, time.Minute, "a:deleted"},
		{"a b", "Other", time.Minute, ""},
	} {
		inWorld(t, c.nodes, func(w *world) {
			w.notify(c.nodes, c.reason, c.in)
			w.Expect(w.outOfService()).To(Equal(c.want), "%+v", c)
		})
	}
}

func TestANodeComesBackFromARestartWithOnlyItsUsersCordon(t *testing.T) {
	inWorld(t, "a b c d", func(w *world) {
		w.patch(w.workload, w.node("b"), `{"spec": {"unschedulable": true}}`)
		w.notify("a b c", maintenance, 15*time.Minute)
		w.Expect(w.outOfService()).To(Equal("a:cordoned b:cordoned"))
		var pods corev1.PodList
		w.Expect(w.workload.List(t.Context(), &pods)).To(Succeed())
		w.Expect(pods.Items).To(ConsistOf(HaveField("Name", "c"), HaveField("Name", "d")))
		w.Expect(w.message("a")).To(HaveSuffix("drained until the notice is over"))

		for _, name := range []string{"a", "b", "c"} {
			w.cancel(name)
		}
		w.Expect(w.outOfService()).To(Equal("b:cordoned"))
		w.Expect([]string{w.message("a"), w.message("b"), w.message("c")}).To(HaveEach(BeEmpty()))
		w.Expect(w.machine("a").Annotations).To(BeEmpty())
	})
}

func TestAMachineThatMustStayIsOnlyDrained(t *testing.T) {
	for _, patch := range []string{`{"metadata": {"ownerReferences": null, "labels": null}}`, `{"metadata": {"annotations": {"cluster.x-k8s.io/skip-remediation": ""}}}`} {
		inWorld(t, "a b", func(w *world) {
			w.patch(w.management, w.machine("a"), patch)
			w.notify("a", retirement, days)
			w.Expect(w.outOfService()).To(BeEmpty(), patch)
			time.Sleep(days - 10*time.Minute)
			w.Expect(w.outOfService()).To(Equal("a:cordoned"), patch)
		})
	}
}

func TestANoticeIsIgnoredWhereItMustBe(t *testing.T) {
	for name, change := range map[string]func(*world){
		"by policy": func(w *world) {
			w.patch(w.management, &bootstrapv1.WindowsBootstrapConfig{ObjectMeta: named("a")}, `{"spec": {"interruptions": {"spot": "Ignore"}}}`)
		},
		"before the join": func(w *world) {
			w.patch(w.management, &bootstrapv1.WindowsBootstrapConfig{ObjectMeta: named("a")}, `{"status": {"conditions": null}}`)
		},
		"on vSphere":          func(w *world) { w.patch(w.management, w.machine("a"), `{"spec": {"providerID": "vsphere://a"}}`) },
		"on an existing host": func(w *world) { w.patch(w.management, w.machine("a"), `{"spec": {"providerID": "capw://a"}}`) },
		"a paused Machine": func(w *world) {
			w.patch(w.management, w.machine("a"), `{"metadata": {"annotations": {"cluster.x-k8s.io/paused": ""}}}`)
		},
		"a paused Cluster": func(w *world) {
			w.patch(w.management, &clusterv1.Cluster{ObjectMeta: named("prod")}, `{"spec": {"paused": true}}`)
		},
	} {
		inWorld(t, "a b", func(w *world) {
			change(w)
			w.notify("a", spot, time.Minute)
			w.Expect(w.outOfService()).To(BeEmpty(), name)
		})
	}
}

func TestAMachineThatIsLateAfterAMoveIsWaitedFor(t *testing.T) {
	for _, nodes := range []string{"a", "a b"} {
		inWorld(t, nodes, func(w *world) {
			w.Expect(w.pass()).To(Equal(calmInterval))
			machine := w.machine("a")
			machine.Status = clusterv1.MachineStatus{}
			w.Expect(w.management.Status().Update(t.Context(), machine)).To(Succeed())
			w.Expect(w.pass()).To(Equal(urgentInterval), "without its Node")
			w.finishDeletion("a")
			w.Expect(w.management.Delete(t.Context(), machine)).To(Succeed())
			w.Expect(w.pass()).To(Equal(urgentInterval), "without the Machine")
		})
	}
	inWorld(t, "a", func(w *world) {
		w.patch(w.management, w.machine("a"), `{"spec": {"providerID": "vsphere://a"}}`)
		w.Expect(w.pass()).To(BeZero(), "no notice can come")
	})
}

func TestACordonThatTakesTheUsersPlaceIsRecordedFirstAndLifted(t *testing.T) {
	inWorld(t, "a b", func(w *world) {
		w.patch(w.workload, w.node("a"), `{"spec": {"unschedulable": true}}`)
		w.notify("a", maintenance, 15*time.Minute)
		w.Expect(w.outOfService()).To(Equal("a:cordoned"))
		w.patch(w.workload, w.node("a"), `{"spec": {"unschedulable": null}}`)

		working := w.management
		w.management = interceptor.NewClient(working, interceptor.Funcs{
			Patch: func(context.Context, client.WithWatch, client.Object, client.Patch, ...client.PatchOption) error {
				return errors.New("down")
			},
		})
		w.Expect(w.outOfService()).To(BeEmpty(), "the record cannot be written")
		w.management = working
		w.Expect(w.outOfService()).To(Equal("a:cordoned"))
		w.cancel("a")
		w.Expect(w.outOfService()).To(BeEmpty())
	})
}

func TestADrainEndsWhenItsNoticeIsPutOff(t *testing.T) {
	for kept, want := range map[string]string{"": "a:deleted", "a b": ""} {
		inWorld(t, "a b c d", func(w *world) {
			for name := range strings.FieldsSeq(kept) {
				w.patch(w.management, w.machine(name), `{"metadata": {"annotations": {"cluster.x-k8s.io/skip-remediation": ""}}}`)
			}
			w.notify("a b", maintenance, 15*time.Minute)
			w.Expect(w.outOfService()).To(Equal("a:cordoned b:cordoned"))
			w.notify("a b", maintenance, days)
			w.Expect(w.outOfService()).To(Equal(want))
			w.Expect(w.message("b")).To(ContainSubstring("2000-01-04"))
		})
	}
}

func TestACanaryStandsInForNoMachineAndIsOnlyDrained(t *testing.T) {
	inWorld(t, "a", func(w *world) {
		w.add("canary")
		w.patch(w.management, w.machine("canary"),
			`{"metadata": {"labels": {"infrastructure.cluster.x-k8s.io/capw-spare": "set"}, "annotations": {"cluster.x-k8s.io/skip-remediation": ""}}}`)
		w.notify("a canary", retirement, days)
		w.Expect(w.outOfService()).To(BeEmpty())
		w.notify("canary", maintenance, time.Minute)
		w.Expect(w.outOfService()).To(Equal("canary:cordoned"))
	})
}
