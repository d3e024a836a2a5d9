package windowsbootstrapconfig

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/evidence"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/probe"
)

func (w *world) setNodeReady(status metav1.ConditionStatus, reason string) {
	w.setMachineCondition(clusterv1.MachineNodeReadyCondition, status, reason)
	w.wait(time.Minute)
}

func TestTheLogsOfANodeWhoseKubeletIsDownOutliveIt(t *testing.T) {
	inWorld(t, func(w *world) {
		w.boot()
		w.join()
		id, role, binding := workload.ID(w.config()), &rbacv1.Role{ObjectMeta: w.own()}, &rbacv1.RoleBinding{ObjectMeta: w.own()}
		w.setNodeReady(metav1.ConditionTrue, clusterv1.MachineNodeReadyReason)
		w.setNodeReady(metav1.ConditionUnknown, clusterv1.MachineNodeConnectionDownReason)
		w.Expect(w.has(binding)).To(BeFalse())

		w.setNodeReady(metav1.ConditionUnknown, clusterv1.MachineNodeReadyUnknownReason)
		w.Expect([]bool{w.has(role), w.has(binding), w.tokenWorks()}).To(Equal([]bool{true, true, false}))
		w.Expect(binding.Subjects).To(ConsistOf(HaveField("Name", "system:node:win")))
		w.Expect(role.Rules).To(ConsistOf(And(HaveField("Verbs", ConsistOf("patch")), HaveField("ResourceNames", ConsistOf(role.Name)))))
		w.sendSnapshot([]byte("logs"))
		w.pass()

		w.setMachineCondition(clusterv1.MachineHealthCheckSucceededCondition, metav1.ConditionFalse, "UnhealthyNode")
		w.deleteMachine()
		w.Expect(w.kept(id)).To(Equal(evidence.OfNode([]byte("logs"))))
		w.Expect([]bool{w.has(role), w.has(binding), w.has(&corev1.Secret{ObjectMeta: w.own()})}).To(HaveEach(false))
	})
}

func TestTheLogsOfAReadyNodeThatFailsTheProbeOutliveIt(t *testing.T) {
	for _, c := range []struct {
		status    metav1.ConditionStatus
		reason    string
		lasts     time.Duration
		isInvited bool
	}{
		{metav1.ConditionTrue, bootstrapv1.ProbePassedReason, time.Hour, false},
		{metav1.ConditionUnknown, bootstrapv1.ClusterUnreachableReason, time.Hour, false},
		{metav1.ConditionUnknown, bootstrapv1.WaitingForProbeReason, 4 * time.Minute, false},
		{metav1.ConditionUnknown, bootstrapv1.WaitingForProbeReason, 6 * time.Minute, true},
		{metav1.ConditionUnknown, bootstrapv1.RepairingReason, time.Minute, true},
		{metav1.ConditionFalse, bootstrapv1.DNSFailedReason, 0, true},
	} {
		inWorld(t, func(w *world) {
			w.create(w.workload, &appsv1.DaemonSet{ObjectMeta: meta(probe.Namespace, probe.DaemonSet)})
			w.addMachine("probed", bootstrapv1.WindowsBootstrapConfigSpec{Health: bootstrapv1.Health{Probe: bootstrapv1.ProbeRequired}})
			w.boot()
			w.Expect(w.askToJoin()()).To(BeTrue())
			w.register()
			w.report(`{"step": "cni", "state": "Done"}`)
			w.setNodeReady(metav1.ConditionTrue, clusterv1.MachineNodeReadyReason)
			w.setMachineCondition(networkCondition, c.status, c.reason)
			w.pass()
			w.wait(c.lasts)
			if w.Expect(w.has(&rbacv1.RoleBinding{ObjectMeta: w.own()})).To(Equal(c.isInvited), "%+v", c); !c.isInvited {
				return
			}
			id := workload.ID(w.config())
			w.sendSnapshot([]byte("early"))
			w.pass()
			w.sendSnapshot([]byte("late"))
			w.setMachineCondition(clusterv1.MachineHealthCheckSucceededCondition, metav1.ConditionFalse, "UnhealthyMachine")
			w.deleteMachine()
			w.Expect(w.kept(id)).To(Equal(evidence.OfNode([]byte("late"))), "%+v", c)
		})
	}
}

func TestTheFirstTimeOfReadyIsKept(t *testing.T) {
	const condition = bootstrapv1.NodeHasBeenReadyCondition
	inWorld(t, func(w *world) {
		w.boot()
		w.join()
		w.wait(25 * time.Minute)
		w.Expect(conditions.IsUnknown(w.config(), condition)).To(BeTrue())
		first := time.Now()
		w.setMachineCondition(clusterv1.MachineNodeReadyCondition, metav1.ConditionTrue, clusterv1.MachineNodeReadyReason)
		time.Sleep(time.Minute)
		w.pass()
		w.setNodeReady(metav1.ConditionFalse, clusterv1.MachineNodeNotReadyReason)
		w.setNodeReady(metav1.ConditionTrue, clusterv1.MachineNodeReadyReason)
		w.Expect(conditions.GetLastTransitionTime(w.config(), condition).Time).To(BeTemporally("==", first))

		// This is how the last release left it.
		config := w.config()
		conditions.Delete(config, condition)
		w.Expect(w.management.Status().Update(t.Context(), config)).To(Succeed())
		w.pass()
		w.Expect(conditions.Has(w.config(), condition)).To(BeFalse(), "its last change may be a restart's")
	})
}
