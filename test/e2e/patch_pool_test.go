package e2e

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/armsim"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/ec2sim"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/lighthost"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/winhost"
)

// patchPool is a pool of light hosts that follows a family of images of its own.
type patchPool struct {
	*pool

	o     *operator
	first simcloud.Version
	// gate keeps new hosts from starting while it is locked.
	gate sync.RWMutex
	// fewest is the least number of working nodes since countNodes.
	fewest atomic.Int32
}

func newPatchPool(t *testing.T, cloud, name string, replicas int32) *patchPool {
	t.Helper()
	p := &patchPool{pool: newPoolOn(t, cloud, name, replicas), o: newOperator(t, name)}
	p.SetDefaultEventuallyTimeout(3 * time.Minute)
	p.SetDefaultEventuallyPollingInterval(time.Second)
	p.SetDefaultConsistentlyPollingInterval(time.Second)
	p.o.env = append(p.o.env, "CAPW_AWS_ENDPOINT="+p.rig.Clouds["aws"].(*ec2sim.EC2).Endpoint, "CAPW_AZURE_ENDPOINT="+p.rig.Clouds["azure"].(*armsim.ARM).Endpoint)
	p.Cloud.(simcloud.Publisher).Follow(p.machine, name)
	p.first = p.publish(40, false)
	p.config.Kubelet.Labels = map[string]string{"test": name}
	p.prepareHosts(func(host *winhost.Host) { host.RunInstead(func(ctx context.Context) { p.runHost(ctx, host) }) })
	return p
}

// runHost also sends heartbeats, for which the shared cluster asks.
func (p *patchPool) runHost(ctx context.Context, host *winhost.Host) {
	for !p.gate.TryRLock() && ctx.Err() == nil {
		time.Sleep(100 * time.Millisecond)
	}
	if ctx.Err() != nil {
		return
	}
	p.gate.RUnlock()
	vm, err := lighthost.Identify(host.Spec)
	var light *lighthost.Host
	if vm.Brief = true; err == nil {
		light, err = lighthost.Open(ctx, vm)
	}
	if err == nil {
		err = light.Join(ctx)
	}
	for err == nil && ctx.Err() == nil {
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: corev1.NamespaceNodeLease, Name: light.NodeName}}
		// The next one makes up for one that is lost.
		_, _ = controllerutil.CreateOrUpdate(ctx, p.Workload, lease, func() error { lease.Spec.RenewTime = new(metav1.NowMicro()); return nil })
		select {
		case <-ctx.Done():
		case <-time.After(10 * time.Second):
		}
	}
	if ctx.Err() == nil {
		p.t.Errorf("host %s: %v", host.Name, err)
	}
}

func (p *patchPool) publish(daysAgo int, isBroken bool) simcloud.Version {
	return must(p.Cloud.(simcloud.Publisher).Publish(p.machine, time.Now().AddDate(0, 0, -daysAgo), isBroken))(p.t)
}

// countNodes watches the workload cluster itself for nodes that take pods.
func (p *patchPool) countNodes() {
	ctx, own := p.t.Context(), metav1.ListOptions{LabelSelector: "test=" + p.name}
	working := map[string]bool{}
	note := func(node *corev1.Node, exists bool) {
		isShut := slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule })
		if delete(working, node.Name); exists && !node.Spec.Unschedulable && !isShut {
			working[node.Name] = true
		}
	}
	p.Eventually(func() map[string]bool {
		nodes := must(p.Workload.Clients.CoreV1().Nodes().List(ctx, own))(p.t)
		for i := range nodes.Items {
			note(&nodes.Items[i], true)
		}
		own.ResourceVersion = nodes.ResourceVersion
		return working
	}).Should(HaveLen(int(*p.Deployment.Spec.Replicas)))
	p.fewest.Store(*p.Deployment.Spec.Replicas)
	changes := must(p.Workload.Clients.CoreV1().Nodes().Watch(ctx, own))(p.t)
	go func() {
		for change := range changes.ResultChan() {
			if node, isNode := change.Object.(*corev1.Node); isNode {
				note(node, change.Type != "DELETED")
				p.fewest.Store(min(p.fewest.Load(), int32(len(working)))) //nolint:gosec // It is small.
			}
		}
	}()
}

// images are those of the VMs, by the cloud's own account.
func (p *patchPool) images() (images []string) {
	for _, instance := range p.Cloud.Instances(p.name + "-") {
		images = append(images, instance.Image)
	}
	return images
}

func (p *patchPool) status() patchv1.WindowsPatchPolicyStatus {
	var status patchv1.WindowsPatchPolicyStatus
	policy := &unstructured.Unstructured{}
	policy.SetGroupVersionKind(patchv1.GroupVersion.WithKind("WindowsPatchPolicy"))
	p.get(p.name, policy)
	if stored, has := policy.Object["status"].(map[string]any); has {
		p.Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(stored, &status)).To(Succeed())
	}
	return status
}

func (p *patchPool) awaitPhase(phase patchv1.PatchPhase) {
	p.t.Helper()
	p.Eventually(p.status).Should(HaveField("Phase", phase))
}

func (p *patchPool) awaitEnd(outcome patchv1.PatchOutcome, of simcloud.Version) {
	p.t.Helper()
	p.Eventually(p.status).Should(And(HaveField("Phase", patchv1.PatchIdle), HaveField("LastResult.Outcome", outcome), HaveField("LastResult.Image.ID", of.ID)))
}

func (p *patchPool) patch(verb string, args ...string) operatorResult {
	p.t.Helper()
	return p.o.capw("patch", append([]string{verb, p.Deployment.Name}, args...)...)
}

func (p *patchPool) policy(name, spec string) string {
	return fmt.Sprintf("{apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: WindowsPatchPolicy, metadata: {name: %s, namespace: %s}, spec: {%s}}\n", name, p.name, spec)
}

// apply is as a GitOps tool does it.
func (p *patchPool) apply(manifest string) (string, error) {
	return p.Management.Kubectl(p.t.Context(), "---\n"+manifest, "apply", "--server-side", "--field-manager=gitops", "--force-conflicts", "-f", "-")
}

func (p *patchPool) ownSets() (names []string) {
	var sets clusterv1.MachineSetList
	p.Expect(p.Management.List(p.t.Context(), &sets, client.InNamespace(p.name), client.HasLabels{clusterv1.MachineDeploymentNameLabel})).To(Succeed())
	for _, set := range sets.Items {
		names = append(names, set.Name)
	}
	return names
}

func (p *patchPool) readyMachines() []clusterv1.Machine {
	return slices.DeleteFunc(p.machines(), func(m clusterv1.Machine) bool { return !conditions.IsTrue(&m, clusterv1.ReadyCondition) })
}

// end checks that the pool never had fewer working nodes than at first, and removes it.
func (p *patchPool) end() {
	p.t.Helper()
	p.Expect(p.fewest.Load()).To(Equal(*p.Deployment.Spec.Replicas))
	p.kubectl("delete", "cluster", p.Cluster.Name, "--timeout=3m")
	p.Expect(p.images()).To(BeEmpty())
	p.Eventually(func() string { return p.kubectl("get", "windowspatchpolicies", "-o", "name") }).Should(BeEmpty())
}
