package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/rig"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
)

func (p *patchPool) setRolloutAfter(value string) {
	p.kubectl("patch", "machinedeployment", p.Deployment.Name, "--type=merge", "-p", `{"spec": {"rollout": {"after": `+value+`}}}`)
}

// rollNow waits a second, since a MachineSet of the same second as rollout.after counts as new.
func (p *patchPool) rollNow() {
	time.Sleep(time.Second)
	p.setRolloutAfter(fmt.Sprintf("%q", time.Now().UTC().Format(time.RFC3339)))
}

// This is Cluster API's own behaviour. Its limits are why a policy makes its canary beside the pool.
func TestPatchPuttingRolloutAfterBackUndoesARollout(t *testing.T) {
	t.Parallel()
	p := newPatchPool(t, "vsphere", "undo", 1)
	p.create()
	before, sets := p.awaitReady(), p.ownSets()
	p.countNodes()

	p.gate.Lock()
	p.rollNow()
	p.Eventually(p.machines).Should(HaveLen(2))
	p.Expect(p.ownSets()).To(HaveLen(2))
	p.setRolloutAfter("null")
	p.Eventually(p.machines).Should(ConsistOf(HaveField("UID", before[0].UID)))
	p.Eventually(p.ownSets).Should(Equal(sets))

	t.Log("Growth goes to the new set, and once that is the larger there is no way back")
	p.rollNow()
	p.Eventually(p.machines).Should(HaveLen(2))
	p.Expect(p.Scale(t.Context(), 2)).To(Succeed())
	p.Eventually(p.machines).Should(HaveLen(3))
	p.setRolloutAfter("null")
	p.gate.Unlock()
	p.Eventually(p.ownSets).Should(And(HaveLen(1), Not(Equal(sets))))
	p.end()
}

func TestPatchByHandOnEachCloud(t *testing.T) {
	t.Parallel()
	for _, cloud := range rig.CloudNames {
		t.Run(cloud, func(t *testing.T) {
			t.Parallel()
			// On Azure, a VM's name keeps only the start of its Machine's.
			p := newPatchPool(t, cloud, "p"+cloud, 1)
			p.create()
			old, oldSets := p.awaitReady()[0], p.ownSets()
			p.countNodes()
			p.Expect(p.patch("start")).To(exitsWith(0, "No image is newer than "+p.first.Name))
			p.Expect(p.patch("status")).To(exitsWith(0, "Phase: +Idle"))

			t.Log("A broken image is rejected, and is not tried again")
			broken := p.publish(2, true)
			p.Expect(p.o.capw("images")).To(exitsWith(0, fmt.Sprintf(`\n%s +1 +%s +\S+ +40d +%s +%s\n`, p.name, p.first.Name, broken.Name, p.first.ID)))
			p.Expect(p.patch("start", "--wait")).To(And(exitsWith(2, "Rejected: +"+broken.Name), HaveField("Stderr", MatchRegexp("(?s)Canary .* failed its bootstrap: StepFailed"))))
			p.Expect(p.machines()).To(ConsistOf(HaveField("UID", old.UID)))
			p.Expect(p.patch("start", "--wait")).To(And(HaveField("Code", 2), HaveField("Stderr", ContainSubstring("not tried again"))))

			t.Log("A scale-up during the soak gets the last good image")
			good := p.publish(1, false)
			p.Expect(p.patch("start", "--soak", "1h")).To(exitsWith(0, "Candidate: +"+good.Name))
			p.awaitPhase(patchv1.PatchSoaking)
			p.Expect(p.Scale(t.Context(), 2)).To(Succeed())
			p.Eventually(p.readyMachines).Should(HaveLen(3))
			p.Expect(p.images()).To(ConsistOf(p.first.Image, p.first.Image, good.Image))
			p.Expect(p.Scale(t.Context(), 1)).To(Succeed())

			t.Log("A withdrawn image is warned of, can be patched from, and cannot be gone back to")
			p.Expect(p.Cloud.(simcloud.Publisher).Withdraw(p.first)).To(Succeed())
			p.Expect(p.o.capw("images", p.name)).To(And(exitsWith(0, ` (>\d+[sm]\S*|40d) `), HaveField("Stderr", MatchRegexp("Warning: .* has been withdrawn"))))
			p.Expect(p.patch("start", "--soak", "1s", "--wait")).To(exitsWith(0, "Last result: +Patched "+good.Name))
			p.Expect(p.patch("rollback")).To(isRefusedWith("has been withdrawn; name another with --to"))
			p.Expect(p.images()).To(ConsistOf(good.Image))

			// On vSphere, testPatchSurvivesAMoveAndKills completes a rollback.
			if cloud != "vsphere" {
				t.Log("A rollback needs no MachineSet of that time")
				last := p.publish(0, false)
				p.Expect(p.patch("start", "--soak", "0s", "--wait")).To(exitsWith(0, "Patched "+last.Name))
				p.rollNow()
				p.Eventually(p.ownSets).Should(And(HaveLen(1), Not(Equal(oldSets))))
				p.Expect(p.patch("rollback", "--wait")).To(exitsWith(0, "Current: +"+good.Name))
				p.Expect(p.patch("rollback", "--wait")).To(exitsWith(0, "nothing to roll back"))
				p.Expect(p.images()).To(ConsistOf(good.Image))
			}
			p.end()
		})
	}
}

// stubClass has a control plane and an infrastructure that no controller serves, and that say that they are ready.
const stubClass = `
{apiVersion: infrastructure.cluster.x-k8s.io/v1, kind: StubClusterTemplate, metadata: {name: stub}, spec: {template: {spec: {controlPlaneEndpoint: {host: %s, port: %s}}}}}
---
{apiVersion: controlplane.cluster.x-k8s.io/v1, kind: StubControlPlaneTemplate, metadata: {name: stub}, spec: {template: {spec: {stub: true}}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: stub}
spec:
  infrastructure: {templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1, kind: StubClusterTemplate, name: stub}}
  controlPlane: {templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1, kind: StubControlPlaneTemplate, name: stub}}
  workers:
    machineDeployments:
      - class: windows
        naming: {template: "%s-{{ .random }}"}
        bootstrap: {templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1, kind: WindowsBootstrapConfigTemplate, name: win}}
        infrastructure: {templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: WindowsMachineTemplate, name: win}}
`

const stubCluster = `{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: workload, namespace: %s}, spec: {topology: {
  classRef: {name: stub}, version: v1.34.3, workers: {machineDeployments: [{class: windows, name: win, replicas: 2}]}}}}
`

func (p *patchPool) createFromClass() {
	for kind, group := range map[string]string{"StubCluster": "infrastructure", "StubClusterTemplate": "infrastructure", "StubControlPlane": "controlplane", "StubControlPlaneTemplate": "controlplane"} {
		plural := strings.ToLower(kind) + "s"
		applyIn(p.t, p.Management, p.name, strings.NewReplacer("ExternalCluster", kind, "externalclusters", plural, "infrastructure", group).Replace(externalCluster))
		awaitEstablished(p.t, p.Management.Cluster, plural+"."+group+".cluster.x-k8s.io")
	}
	for _, object := range []client.Object{&p.Kubeconfig, &p.Credentials, &p.ConfigTemplate, &p.MachineTemplate} {
		p.Expect(p.Management.Create(p.t.Context(), object)).To(Succeed())
	}
	host, port, _ := strings.Cut(strings.TrimPrefix(p.Workload.Config.Host, "https://"), ":")
	applyIn(p.t, p.Management, p.name, "---"+fmt.Sprintf(stubClass, host, port, p.name))
	p.Eventually(p.apply).WithArguments(fmt.Sprintf(stubCluster, p.name)).ShouldNot(BeEmpty())
	for kind, status := range map[string]string{
		"stubclusters":      `{"initialization": {"provisioned": true}}`,
		"stubcontrolplanes": `{"initialization": {"controlPlaneInitialized": true}, "externalManagedControlPlane": true, "version": "v1.34.3"}`,
	} {
		name := func() string { return strings.TrimSpace(p.kubectl("get", kind, "-o", "name")) }
		p.Eventually(name).ShouldNot(BeEmpty())
		p.kubectl("patch", name(), "--type=merge", "-p", `{"status": `+status+`}`)
	}
	p.Deployment.Name = p.awaitReady()[0].Labels[clusterv1.MachineDeploymentNameLabel]
}

func TestPatchPolicyWithAClusterClassAndGitOps(t *testing.T) {
	t.Parallel()
	p := newPatchPool(t, "aws", "classy", 2)
	p.createFromClass()
	p.countNodes()
	generations := func() string {
		return p.kubectl("get", "clusters,machinedeployments", "-o", "jsonpath={..metadata.generation}")
	}
	before := generations()
	policy := func(more string) string {
		return p.policy(p.name, "topology: {clusterName: workload, name: win}, approval: Automatic, "+more)
	}

	t.Log("Mistakes are refused")
	for want, manifest := range map[string]string{
		"this time zone is not known":        policy(`windows: [{start: "02:00", hours: 4, timeZone: Europe/Berln}]`),
		`write a time from "00:00"`:          policy(`windows: [{start: "25:00", hours: 4}]`),
		`supported values: "Mon"`:            policy(`windows: [{days: [Saturday], start: "02:00", hours: 4}]`),
		"exactly one of machineDeploymentNa": policy("machineDeploymentName: other"),
	} {
		_, err := p.apply(manifest)
		p.Expect(err).To(MatchError(ContainSubstring(want)))
	}

	t.Log("A window whose start summer time skips opens when the clocks change")
	crashing, change := p.publish(8, false), time.Now().Add(20*time.Minute).Truncate(time.Second)
	window := fmt.Sprintf(`windows: [{start: %q, hours: 1, timeZone: Classy}]`, time.Now().UTC().Add(40*time.Minute).Format("15:04"))
	p.Expect(p.rig.SetSummerTime("Classy", change)).To(Succeed())
	p.Expect(p.apply(policy(window))).NotTo(BeEmpty())
	p.Eventually(p.status).Should(And(HaveField("Next", MatchRegexp(crashing.Name+" in the next window, at .* SUM$")), HaveField("NextTime.Time", BeTemporally("==", change))))
	_, err := p.apply(p.policy("second", "machineDeploymentName: "+p.Deployment.Name))
	p.Expect(err).To(MatchError(ContainSubstring("already has the WindowsPatchPolicy classy")))
	change = time.Now().Add(5 * time.Second).Truncate(time.Second)
	p.Expect(p.rig.SetSummerTime("Classy", change)).To(Succeed())
	p.Expect(p.apply(policy("minImageAgeDays: 7, " + window))).NotTo(BeEmpty())
	p.awaitPhase(patchv1.PatchSoaking)
	machines := p.readyMachines()
	i := slices.IndexFunc(machines, func(m clusterv1.Machine) bool { return strings.Contains(m.Name, "-canary-") })
	p.Expect(machines[i].CreationTimestamp.Time).To(BeTemporally(">=", change))

	t.Log("A pod that crashes only on the canary rejects the image")
	owner := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "classy-app"}}
	p.Expect(p.Workload.Create(t.Context(), owner)).To(Succeed())
	run := func(name string, on clusterv1.Machine, status string) {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: owner.Namespace, Name: name}, Spec: corev1.PodSpec{
			NodeName: on.Status.NodeRef.Name, TerminationGracePeriodSeconds: new(int64(0)), Containers: []corev1.Container{{Name: "web", Image: "web"}},
		}}
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"))}
		p.Expect(p.Workload.Create(t.Context(), pod)).To(Succeed())
		p.Expect(p.Workload.Status().Patch(t.Context(), pod, mergePatch(`{"status": {"phase": "Running", %s}}`, status))).To(Succeed())
	}
	run("classy-well", machines[(i+1)%len(machines)], `"conditions": [{"type": "Ready", "status": "True"}]`)
	run("classy-crash", machines[i], `"containerStatuses": [
		{"name": "web", "image": "web", "imageID": "", "ready": false, "restartCount": 4, "state": {"waiting": {"reason": "CrashLoopBackOff"}}}]`)
	p.awaitEnd(patchv1.ImageRejected, crashing)
	p.Expect(p.status().LastResult.Cause).To(ContainSubstring("Pod default/classy-crash keeps crashing"))

	t.Log("The next image of that age is rolled out, as far as a disruption budget allows")
	good, held := p.publish(7, false), p.machines()[0]
	p.publish(0, true)
	lift := protectPod(t, p.Workload, p.name, held.Status.NodeRef.Name)
	p.Expect(p.apply(policy("minImageAgeDays: 7, canary: {soakSeconds: 2}"))).NotTo(BeEmpty())
	p.Eventually(p.status).Should(HaveField("Message", MatchRegexp(regexp.QuoteMeta(held.Name)+" is being deleted: .*disruption budget classy")))
	p.Expect(p.apply(fmt.Sprintf(stubCluster, p.name) + "---\n" + policy("minImageAgeDays: 7, canary: {soakSeconds: 2}"))).NotTo(BeEmpty())
	p.Consistently(p.images).Should(ConsistOf(p.first.Image, p.first.Image, good.Image))
	lift()
	p.awaitEnd(patchv1.ImagePatched, good)
	p.Expect(p.images()).To(ConsistOf(good.Image, good.Image))
	p.Expect(generations()).To(Equal(before), "nothing that Git or the topology controller owns has changed")
	p.end()
}

// testPatchSurvivesAMoveAndKills needs a management cluster whose managers no other test relies on.
func testPatchSurvivesAMoveAndKills(t *testing.T, target *rig.Management) {
	t.Helper()
	p := newPatchPool(t, "vsphere", "patchmove", 1)
	p.create()
	p.awaitReady()
	p.countNodes()

	t.Log("A move in the soak keeps the canary and the history")
	broken := p.publish(2, true)
	p.Expect(p.patch("start", "--wait")).To(exitsWith(2))
	good := p.publish(1, false)
	p.Expect(p.patch("start", "--soak", "1h")).To(exitsWith(0))
	p.awaitPhase(patchv1.PatchSoaking)
	p.Eventually(p.machines).Should(HaveEach(HaveField("Status.NodeRef.Name", Not(BeEmpty()))))
	vms := p.vms()
	p.Expect(p.Management.Move(t.Context(), p.name, target)).To(Succeed())
	p.Management, p.o.env = target, append(p.o.env, "KUBECONFIG="+target.Kubeconfig)
	p.Eventually(p.readyMachines).Should(HaveLen(2))
	p.awaitPhase(patchv1.PatchSoaking)
	p.Expect(p.status().RejectedImages).To(ConsistOf(HaveField("Image.ID", broken.ID)))
	p.Expect(p.vms()).To(Equal(vms))

	t.Log("The manager is killed in each phase")
	kill := func(phase patchv1.PatchPhase) {
		t.Helper()
		p.awaitPhase(phase)
		target.Providers["infrastructure-windows"].Kill()
		// It would wait for its own Lease to run out.
		p.Expect(target.Providers["infrastructure-windows"].Start(t.Context(), "--leader-elect=false")).To(Succeed())
	}
	kill(patchv1.PatchSoaking)
	p.gate.Lock()
	p.Expect(p.patch("start", "--soak", "0s")).To(exitsWith(0))
	kill(patchv1.PatchRolling)
	p.Eventually(p.images).Should(ConsistOf(good.Image, good.Image))
	p.Expect(p.patch("halt")).To(exitsWith(0, "Halted"))
	p.gate.Unlock()
	kill(patchv1.PatchHalted)
	p.Eventually(p.readyMachines).Should(HaveLen(2))
	p.gate.Lock()
	p.Expect(p.patch("rollback")).To(exitsWith(0))
	kill(patchv1.PatchRollingBack)
	p.gate.Unlock()
	p.awaitEnd(patchv1.ImageRejected, good)
	p.Expect(p.images()).To(ConsistOf(p.first.Image))

	p.gate.Lock()
	p.Expect(p.patch("start", "--retry")).To(exitsWith(0))
	kill(patchv1.PatchCanary)
	p.gate.Unlock()
	p.awaitPhase(patchv1.PatchSoaking)
	// The Cluster's deletion takes the canary along.
	p.end()
}
