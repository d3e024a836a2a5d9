package faults

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/winhost"
)

const nextWeek = 7 * 24 * time.Hour

// startWithOneScript returns the one Machine whose host runs the script, and so reads its notices. Later hosts are light.
// The manager is killed after its first write of each kind for a notice.
func (r *run) startWithOneScript(podCIDR string) (*clusterv1.Machine, *winhost.Host) {
	r.rig.PrepareHosts(r.prefix, func(host *winhost.Host) {
		if r.counts.add("prepared") > 1 {
			host.RunInstead(func(ctx context.Context) { r.boot(ctx, host.Spec) })
		}
	})
	r.hooks = append(r.hooks, func(c *call, next func(*call) (*http.Response, error)) (*http.Response, error) {
		isForNotice := c.kind == "DELETE machines" || strings.Contains(string(c.body), "capw-drained-for-notice")
		if c.isWrite && isForNotice && r.counts.add("for a notice "+c.kind) == 1 {
			r.strike("kills", "after %s", c.kind)
			return r.killRound(c, next, true)
		}
		return next(c)
	})
	r.start()
	r.Eventually(r.machines).Should(ConsistOf(HaveField("Status.NodeRef.Name", Not(BeEmpty()))))
	machine := r.machines()[0]
	r.nodeNames.add(machine.Status.NodeRef.Name)
	// This cluster gives Nodes no range.
	r.Expect(r.Workload.Patch(r.t.Context(), r.nodeOf(&machine), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"podCIDR":"`+podCIDR+`"}}`)))).To(Succeed())
	r.awaitJoined()
	r.Eventually(r.noticeOf).WithArguments(&machine).Should(Equal("False NoNotice "))
	return &machine, r.rig.Hosts(r.prefix)[0]
}

func (r *run) nodeOf(machine *clusterv1.Machine) *corev1.Node {
	var node corev1.Node
	r.Expect(r.Workload.Get(r.t.Context(), client.ObjectKey{Name: machine.Status.NodeRef.Name}, &node)).To(Succeed())
	return &node
}

func (r *run) noticeOf(machine *clusterv1.Machine) string {
	for _, condition := range r.nodeOf(machine).Status.Conditions {
		if condition.Type == bootstrapv1.InterruptionCondition {
			return string(condition.Status) + " " + condition.Reason + " " + condition.Message
		}
	}
	return ""
}

// expectNoNotice waits until the script has read some events twice.
func (r *run) expectNoNotice(machine *clusterv1.Machine, host *winhost.Host, events ...winhost.Notice) {
	host.Announce(events...)
	r.Eventually(host.NoticeReads).Should(BeNumerically(">", host.NoticeReads()+1))
	r.Expect(r.noticeOf(machine)).To(HavePrefix("False"))
}

func conditionPatch(fields string) []byte {
	return []byte(`{"status": {"conditions": [{` + fields + `}]}}`)
}

// runPod stands in for the scheduler and the kubelet. It returns a function that tells whether the pod is there.
func (r *run) runPod(machine *clusterv1.Machine, name string, isProtected bool) (exists func() bool) {
	ctx, meta := r.t.Context(), metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: r.prefix + name, Labels: map[string]string{"app": r.prefix + name}}
	pod := &corev1.Pod{ObjectMeta: meta}
	pod.Spec = corev1.PodSpec{NodeName: machine.Status.NodeRef.Name, TerminationGracePeriodSeconds: new(int64(0)), Containers: []corev1.Container{{Name: name, Image: name}}}
	r.Expect(r.Workload.Create(ctx, pod)).To(Succeed())
	r.Expect(r.Workload.Status().Patch(ctx, pod, client.RawPatch(types.MergePatchType, []byte(`{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}`)))).To(Succeed())
	if isProtected {
		budget := &policyv1.PodDisruptionBudget{ObjectMeta: meta}
		budget.Spec.MinAvailable, budget.Spec.Selector = new(intstr.FromInt32(1)), &metav1.LabelSelector{MatchLabels: meta.Labels}
		r.Expect(r.Workload.Create(ctx, budget)).To(Succeed())
		budget.Status = policyv1.PodDisruptionBudgetStatus{ObservedGeneration: 1, CurrentHealthy: 1, DesiredHealthy: 1, ExpectedPods: 1}
		r.Expect(r.Workload.Status().Update(ctx, budget)).To(Succeed())
	}
	return func() bool { return !apierrors.IsNotFound(r.Workload.Get(ctx, client.ObjectKeyFromObject(pod), pod)) }
}

func TestASpotVMIsDrainedAndReplacedThoughABudgetHoldsAPod(t *testing.T) {
	t.Parallel()
	r := newRun(t, plan{cloud: "aws", replicas: 1, order: deletions})
	r.MachineTemplate.Spec.Template.Spec.AWS.Spot = &infrav1.Spot{}
	r.Deployment.Spec.Template.Spec.Deletion = clusterv1.MachineDeletionSpec{}
	machine, host := r.startWithOneScript("10.244.8.0/24")
	free, protected := r.runPod(machine, "free", false), r.runPod(machine, "protected", true)
	r.expectNoNotice(machine, host, winhost.Notice{Code: "instance-stop", Time: time.Now().Add(time.Minute), IsCancelled: true})

	t.Log("A pool's only node is not taken for what is days away")
	host.Announce(winhost.Notice{Code: "system-reboot", Time: time.Date(2999, 1, 2, 3, 4, 5, 0, time.UTC)})
	r.Eventually(func() string { return conditions.GetMessage(&r.machines()[0], bootstrapv1.InterruptionCondition) }).
		Should(ContainSubstring("maintenance at 2999-01-02T03:04:05Z. It waits"))

	r.made++
	notice := winhost.Notice{Code: "terminate", Time: time.Now().Add(30 * time.Second)}
	r.rig.Interrupt(r.Cloud, machine.Spec.ProviderID, host, notice)
	r.Eventually(free).Should(BeFalse())
	r.note("A pod was evicted %s before the VM's end", time.Until(notice.Time))
	r.Eventually(host.IsOn).Should(BeFalse())
	r.Expect(time.Now()).To(BeTemporally(">=", notice.Time), "the cloud ended the VM, and not the deletion")
	r.Expect(protected()).To(BeTrue())
	r.Expect(r.machineNames()).To(HaveKey(machine.Name))

	// This cluster has no node controller.
	silent := client.RawPatch(types.StrategicMergePatchType, conditionPatch(`"type": "Ready", "status": "Unknown"`))
	r.Expect(r.Workload.Status().Patch(t.Context(), r.nodeOf(machine), silent)).To(Succeed())
	r.Eventually(r.machineNames).ShouldNot(HaveKey(machine.Name))
	r.awaitJoined()
	r.Expect(r.counts.of("kills")).To(Equal(1))
	r.deleteAll()
	r.awaitGone()
}

func TestMaintenanceTakesANodeAtATimeAndNeverANeighbour(t *testing.T) {
	t.Parallel()
	r := newRun(t, plan{cloud: "azure", replicas: 1, order: deletions})
	ctx := t.Context()
	machine, host := r.startWithOneScript("10.244.9.0/24")
	r.made += 2
	r.scale(3)
	r.awaitJoined()
	first, soon := r.machines(), time.Now().Add(15*time.Minute)
	var other clusterv1.Machine
	for _, m := range first {
		if m.Name != machine.Name {
			other = m
		}
	}
	r.expectNoNotice(machine, host, winhost.Notice{Code: "Freeze", Time: soon},
		winhost.Notice{Code: "Preempt", Time: soon, Neighbour: other.Status.NodeRef.Name}, winhost.Notice{Code: "Redeploy", Time: soon, IsUsers: true, Neighbour: "other"})

	t.Log("A node's identity reports for no other Node")
	distant := conditionPatch(`"type": "WindowsInterruption", "status": "True", "reason": "Maintenance", "message": "Redeploy at 2999-01-02T03:04:05Z"`)
	asNode := must(kubernetes.NewForConfig(must(host.RESTConfig(`C:\etc\kubernetes\kubelet.conf`))(t)))(t)
	_, err := asNode.CoreV1().Nodes().PatchStatus(ctx, other.Status.NodeRef.Name, distant)
	r.Expect(err).To(Satisfy(apierrors.IsForbidden))

	t.Log("A restart that is near has the Node drained, until it is cancelled")
	pod, isCordoned := r.runPod(machine, "web", false), func() bool { return r.nodeOf(machine).Spec.Unschedulable }
	host.Announce(winhost.Notice{Code: "Reboot", Time: soon, IsUsers: true})
	r.Eventually(pod).Should(BeFalse())
	r.Expect(isCordoned()).To(BeTrue())
	r.Expect(host.Approved()).To(BeEmpty())
	host.Announce(winhost.Notice{Code: "Reboot", Time: soon, IsCancelled: true})
	r.Eventually(isCordoned).Should(BeFalse())

	t.Log("A distant notice for every node replaces them in turn")
	r.made += 3
	host.Announce(winhost.Notice{Code: "Redeploy", Time: time.Now().Add(nextWeek)})
	for _, m := range first {
		if m.Name != machine.Name {
			r.Expect(r.Workload.Status().Patch(ctx, r.nodeOf(&m), client.RawPatch(types.StrategicMergePatchType, distant))).To(Succeed())
		}
	}
	r.Eventually(func() bool {
		inService := 0
		for _, m := range r.machines() {
			if m.DeletionTimestamp.IsZero() && conditions.IsTrue(&m, clusterv1.MachineReadyCondition) {
				inService++
			}
		}
		r.Expect(inService).To(BeNumerically(">=", 2))
		return r.machineNames().HasAny(first[0].Name, first[1].Name, first[2].Name)
	}).Should(BeFalse())
	r.awaitJoined()
	r.Expect(r.counts.of("kills")).To(Equal(2))
	r.deleteAll()
	r.awaitGone()
}
