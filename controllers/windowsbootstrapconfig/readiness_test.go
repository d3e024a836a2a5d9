package windowsbootstrapconfig

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/evidence"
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
