package interruptions

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/exp/edge/site"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

const (
	namespace = "team"
	days      = 72 * time.Hour
)

// world has a pool on AWS. A Machine, its config, its Node and its one pod share a name.
type world struct {
	*WithT
	clustercache.ClusterCache

	t                    *testing.T
	management, workload client.WithWatch
	// trim is what the manager's cache does to a Node.
	trim func(any) (any, error)
}

// inWorld runs a test in which time is free.
func inWorld(t *testing.T, nodes string, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{WithT: NewWithT(t), t: t, trim: site.CacheOptions(workload.CacheOptions()).DefaultTransform}
		scheme, kinds := runtime.NewScheme(), runtime.NewSchemeBuilder(corev1.AddToScheme, clusterv1.AddToScheme, bootstrapv1.AddToScheme)
		w.Expect(kinds.AddToScheme(scheme)).To(Succeed())
		w.management = fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(&clusterv1.Machine{}).Build()
		w.workload = fake.NewClientBuilder().WithScheme(scheme).
			WithIndex(&corev1.Pod{}, "spec.nodeName", func(pod client.Object) []string { return []string{pod.GetName()} }).Build()
		names := strings.Fields(nodes)
		pool := &clusterv1.MachineDeployment{ObjectMeta: named("win"), Spec: clusterv1.MachineDeploymentSpec{Replicas: new(int32(len(names)))}} //nolint:gosec // They are few.
		w.Expect(w.management.Create(t.Context(), pool)).To(Succeed())
		w.Expect(w.management.Create(t.Context(), &clusterv1.Cluster{ObjectMeta: named("prod")})).To(Succeed())
		for _, name := range names {
			w.add(name)
		}
		test(w)
	})
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

func (w *world) GetReader(context.Context, client.ObjectKey) (client.Reader, error) {
	return interceptor.NewClient(w.workload, interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, node client.Object, _ ...client.GetOption) error {
			if err := c.Get(ctx, key, node); err != nil {
				return err
			}
			trimmed, err := w.trim(node)
			*node.(*corev1.Node) = *trimmed.(*corev1.Node)
			return err
		},
	}), nil
}

func (w *world) GetUncachedClient(context.Context, client.ObjectKey) (client.Client, error) {
	return w.workload, nil
}

func (*world) Watch(context.Context, client.ObjectKey, clustercache.Watcher) error { return nil }

// add makes a Machine that is in service.
func (w *world) add(name string) {
	ownedBy := func(kind, owner string) metav1.ObjectMeta {
		meta := named(name)
		meta.Labels = map[string]string{clusterv1.ClusterNameLabel: "prod", clusterv1.MachineDeploymentNameLabel: "win"}
		meta.OwnerReferences = []metav1.OwnerReference{{APIVersion: clusterv1.GroupVersion.String(), Kind: kind, Name: owner}}
		return meta
	}
	machine, config := &clusterv1.Machine{ObjectMeta: ownedBy("MachineSet", "win-1")}, &bootstrapv1.WindowsBootstrapConfig{ObjectMeta: ownedBy("Machine", name)}
	machine.Finalizers, machine.Spec.ClusterName, machine.Spec.ProviderID, machine.Status.NodeRef.Name = []string{clusterv1.MachineFinalizer}, "prod", "aws:///a/"+name, name
	conditions.Set(machine, metav1.Condition{Type: clusterv1.MachineReadyCondition, Status: metav1.ConditionTrue, Reason: "Ready"})
	conditions.Set(config, metav1.Condition{Type: bootstrapv1.NodeBootstrappedCondition, Status: metav1.ConditionTrue, Reason: "Bootstrapped"})
	ctx := w.t.Context()
	w.Expect([]error{
		w.management.Create(ctx, machine), w.management.Create(ctx, config), w.workload.Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}),
		w.workload.Create(ctx, &corev1.Pod{ObjectMeta: named(name), Spec: corev1.PodSpec{NodeName: name}}),
	}).To(HaveEach(Succeed()))
	w.setCondition(name, corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue})
}

func (w *world) setCondition(name string, condition corev1.NodeCondition) {
	node := w.node(name)
	all := []corev1.NodeCondition{condition}
	for _, other := range node.Status.Conditions {
		if other.Type != condition.Type {
			all = append(all, other)
		}
	}
	node.Status.Conditions = all
	w.Expect(w.workload.Status().Update(w.t.Context(), node)).To(Succeed())
}

// notify acts as the script on some nodes.
func (w *world) notify(nodes, reason string, in time.Duration) {
	for name := range strings.FieldsSeq(nodes) {
		message := "\x1b[2Jcode at " + time.Now().Add(in).UTC().Format(time.RFC3339)
		w.setCondition(name, corev1.NodeCondition{Type: condition, Status: corev1.ConditionTrue, Reason: reason, Message: message})
	}
}

func (w *world) cancel(name string) {
	w.setCondition(name, corev1.NodeCondition{Type: condition, Status: corev1.ConditionFalse, Reason: "NoNotice"})
}

// finishDeletion acts as Cluster API does.
func (w *world) finishDeletion(name string) {
	w.patch(w.management, w.machine(name), `{"metadata": {"finalizers": null}}`)
}

func (w *world) node(name string) *corev1.Node {
	var node corev1.Node
	w.Expect(w.workload.Get(w.t.Context(), client.ObjectKey{Name: name}, &node)).To(Succeed())
	return &node
}

func (w *world) machine(name string) *clusterv1.Machine {
	machine := &clusterv1.Machine{ObjectMeta: named(name)}
	w.Expect(w.management.Get(w.t.Context(), client.ObjectKeyFromObject(machine), machine)).To(Succeed())
	return machine
}

func (w *world) patch(c client.Client, object client.Object, patch string) {
	w.Expect(c.Patch(w.t.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch)))).To(Succeed())
}

// pass is by a controller that remembers nothing. It returns when that wants the next.
func (w *world) pass() time.Duration {
	r := &clusterReconciler{client: w.management, live: w.management, recorder: &events.FakeRecorder{}, clusters: w}
	result, err := r.Reconcile(w.t.Context(), ctrl.Request{NamespacedName: client.ObjectKey{Namespace: namespace, Name: "prod"}})
	w.Expect(err).NotTo(HaveOccurred())
	return result.RequeueAfter
}

// outOfService makes passes, and lists what has become of the Machines.
func (w *world) outOfService() string {
	for range 3 {
		w.pass()
	}
	var machines clusterv1.MachineList
	w.Expect(w.management.List(w.t.Context(), &machines)).To(Succeed())
	var words []string
	for _, machine := range machines.Items {
		if !machine.DeletionTimestamp.IsZero() {
			words = append(words, machine.Name+":deleted")
		} else if w.node(machine.Name).Spec.Unschedulable {
			words = append(words, machine.Name+":cordoned")
		}
	}
	return strings.Join(words, " ")
}

func (w *world) message(name string) string { return conditions.GetMessage(w.machine(name), condition) }
