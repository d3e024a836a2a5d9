package patch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/events"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/exp/patch/plan"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/poolimage"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

// world is the controller and the chooser, with stand-ins for Cluster API and a cloud that take one step a tick. After
// each tick it checks that the pool has lost no working node.
type world struct {
	*WithT
	client.WithWatch

	t        *testing.T
	loop     *reconciler.Loop[*patchv1.WindowsPatchPolicy]
	replicas int
	made     int
	// floor is how many nodes must work.
	floor int

	versions []cloud.Image
	origins  map[string]cloud.Image
	// fails says whether a new Machine fails its bootstrap, and capacity is how many VMs there can be.
	fails    func(machine *clusterv1.Machine, image string) bool
	capacity int
	// launched has the image of each VM, in order.
	launched []string
	// The manager is killed after its write number killAt.
	writes, killAt int
	isDead         bool
	// unreachable is the workload cluster's error.
	unreachable error
}

var (
	web    = client.ObjectKey{Namespace: "default", Name: "web"}
	scheme = runtime.NewScheme()
	_      = errors.Join(corev1.AddToScheme(scheme), clusterv1.AddToScheme(scheme), bootstrapv1.AddToScheme(scheme), infrav1.AddToScheme(scheme), patchv1.AddToScheme(scheme))
)

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: web.Namespace, Name: name}
}

// inWorld starts with a pool on ami-1, and an automatic policy with a soak of a minute.
func inWorld(t *testing.T, replicas int, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{WithT: NewWithT(t), t: t, replicas: replicas, capacity: 100, fails: func(*clusterv1.Machine, string) bool { return false }}
		deployment := &clusterv1.MachineDeployment{ObjectMeta: named("web"), Spec: clusterv1.MachineDeploymentSpec{ClusterName: "c", Replicas: new(int32(replicas))}} //nolint:gosec // It is small.
		deployment.Spec.Template.Labels = map[string]string{clusterv1.MachineDeploymentNameLabel: "web"}
		deployment.Spec.Template.Spec.InfrastructureRef = clusterv1.ContractVersionedObjectReference{Kind: "WindowsMachineTemplate", Name: "web"}
		template := &infrav1.WindowsMachineTemplate{ObjectMeta: named("web")}
		template.Spec.Template.Spec.AWS = &infrav1.AWSMachine{}
		own := &clusterv1.MachineSet{ObjectMeta: named("web-own"), Spec: clusterv1.MachineSetSpec{Template: deployment.Spec.Template}}
		own.Labels = deployment.Spec.Template.Labels
		w.WithWatch = fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(&patchv1.WindowsPatchPolicy{}).
			WithObjectTracker(clienttesting.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder())).
			WithIndex(&corev1.Pod{}, "spec.nodeName", func(o client.Object) []string { return []string{o.(*corev1.Pod).Spec.NodeName} }).
			WithObjects(deployment, template, &clusterv1.Cluster{ObjectMeta: named("c")}, own).Build()
		w.restart()
		w.publish()
		w.ticks(4)
		w.floor = replicas
		w.must(w.Create(t.Context(), &patchv1.WindowsPatchPolicy{ObjectMeta: named("web"), Spec: patchv1.WindowsPatchPolicySpec{
			MachineDeploymentName: "web", Approval: patchv1.AutomaticApproval, Canary: patchv1.Canary{SoakSeconds: new(int32(60))},
		}}))
		w.ticks(1)
		test(w)
	})
}

func (w *world) must(err error) { w.t.Helper(); w.Expect(err).NotTo(HaveOccurred()) }

func (w *world) publish() {
	id := fmt.Sprint("ami-", len(w.versions)+1)
	w.versions = slices.Insert(w.versions, 0, cloud.Image{ID: id, Name: id, Published: time.Now()})
}

func (w *world) withdraw(id string) {
	w.versions[slices.IndexFunc(w.versions, func(v cloud.Image) bool { return v.ID == id })].IsWithdrawn = true
}

func (w *world) catalog(context.Context, *poolimage.Pool, []string, bool) (*cloud.Catalog, error) {
	catalog := &cloud.Catalog{Described: map[string]cloud.Image{}, Origins: w.origins}
	for _, version := range w.versions {
		if catalog.Described[version.ID] = version; !version.IsWithdrawn {
			catalog.Versions = append(catalog.Versions, version)
		}
	}
	return catalog, nil
}

func (w *world) restart() {
	write := func(do func() error) error {
		if w.isDead {
			return errors.New("killed")
		}
		w.writes++
		w.isDead = w.writes == w.killAt
		return do()
	}
	mortal := interceptor.NewClient(w.WithWatch, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.CreateOption) error {
			return write(func() error { return c.Create(ctx, o) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.DeleteOption) error {
			return write(func() error { return c.Delete(ctx, o) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, p client.Patch, _ ...client.PatchOption) error {
			return write(func() error { return c.Patch(ctx, o, p) })
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, _ string, o client.Object, p client.Patch, _ ...client.SubResourcePatchOption) error {
			if w.isDead {
				return errors.New("killed")
			}
			return c.Status().Patch(ctx, o, p)
		},
	})
	r := &policyReconciler{
		client: mortal, live: mortal, recorder: &events.FakeRecorder{}, catalog: w.catalog,
		connect: func(context.Context, client.ObjectKey) (client.Client, error) { return w.WithWatch, w.unreachable },
	}
	w.loop, w.isDead = r.newLoop(reconciler.Options{}), false
}

func (w *world) policy() *patchv1.WindowsPatchPolicy {
	policy := &patchv1.WindowsPatchPolicy{}
	w.must(w.Get(w.t.Context(), web, policy))
	return policy
}

func change[T client.Object](w *world, object T, edit func(T)) {
	w.must(w.Get(w.t.Context(), web, object))
	edit(object)
	w.must(w.Update(w.t.Context(), object))
}

func (w *world) changeSpec(edit func(*patchv1.WindowsPatchPolicySpec)) {
	change(w, &patchv1.WindowsPatchPolicy{}, func(p *patchv1.WindowsPatchPolicy) { p.Generation++; edit(&p.Spec) })
}

func (w *world) ask(verb plan.Verb) { w.request(plan.Request{Verb: verb}) }

func (w *world) request(request plan.Request) {
	request.ID = uuid.NewString()
	text, err := json.Marshal(request)
	w.must(err)
	change(w, &patchv1.WindowsPatchPolicy{}, func(p *patchv1.WindowsPatchPolicy) {
		metav1.SetMetaDataAnnotation(&p.ObjectMeta, plan.RequestAnnotation, string(text))
	})
	w.ticks(1)
}

func (w *world) scale(replicas int32) {
	w.replicas = int(replicas)
	change(w, &clusterv1.MachineDeployment{}, func(d *clusterv1.MachineDeployment) { d.Spec.Replicas = &replicas })
}

// move does what matters of clusterctl move: every status is lost, and the Machines' come back in a later tick.
func (w *world) move() {
	policy := w.policy()
	policy.Status = patchv1.WindowsPatchPolicyStatus{}
	w.must(w.Status().Update(w.t.Context(), policy))
	for _, member := range w.members() {
		member.Status = clusterv1.MachineStatus{}
		w.must(w.Update(w.t.Context(), member.Machine))
	}
	w.restart()
}

func (w *world) members() []poolimage.Member {
	deployment := &clusterv1.MachineDeployment{}
	w.must(w.Get(w.t.Context(), web, deployment))
	pool, err := poolimage.Read(w.t.Context(), w, deployment)
	w.must(err)
	return pool.Members
}

// images are those of the pool's own Machines, and then "spare" for each of the others.
func (w *world) images() (images []string) {
	for _, member := range w.members() {
		if reconciler.IsSpare(member.Machine) {
			member.Image = "spare"
		}
		images = append(images, member.Image)
	}
	slices.Sort(images)
	return images
}

func (w *world) ticks(n int) {
	w.t.Helper()
	for range n {
		if _, err := w.loop.Reconcile(w.t.Context(), ctrl.Request{NamespacedName: web}); w.isDead {
			w.restart()
		} else {
			w.must(err)
		}
		w.playClusterAPI()
		working := slices.DeleteFunc(w.members(), func(m poolimage.Member) bool {
			return !m.DeletionTimestamp.IsZero() || !conditions.IsTrue(m.Machine, clusterv1.MachineAvailableCondition)
		})
		w.Expect(len(working)).To(BeNumerically(">=", w.floor), "working nodes")
		time.Sleep(20 * time.Second)
	}
}

func (w *world) until(isReached func(patchv1.WindowsPatchPolicyStatus) bool) {
	w.t.Helper()
	for i := 0; !isReached(w.policy().Status); i++ {
		w.Expect(i).To(BeNumerically("<", 100), "stuck at %+v", w.policy().Status)
		w.ticks(1)
	}
}

func (w *world) untilPhase(phase patchv1.PatchPhase) {
	w.t.Helper()
	w.until(func(s patchv1.WindowsPatchPolicyStatus) bool { return s.Phase == phase })
}

func isOver(outcome patchv1.PatchOutcome) func(patchv1.WindowsPatchPolicyStatus) bool {
	return func(s patchv1.WindowsPatchPolicyStatus) bool {
		return s.Phase == patchv1.PatchIdle && s.LastResult.Outcome == outcome
	}
}

func (w *world) playClusterAPI() {
	ctx, members := w.t.Context(), w.members()
	var sets clusterv1.MachineSetList
	w.must(w.List(ctx, &sets))
	for _, set := range sets.Items {
		own := slices.DeleteFunc(slices.Clone(members), func(m poolimage.Member) bool { return reconciler.OwnerName(m, "MachineSet") != set.Name })
		wanted := w.replicas
		if set.Spec.Replicas != nil {
			wanted = int(*set.Spec.Replicas)
		}
		if isGoing := !set.DeletionTimestamp.IsZero(); isGoing == (len(set.Finalizers) > 0) && (!isGoing || len(own) == 0) {
			set.Finalizers = map[bool][]string{false: {"example.com/machines"}}[isGoing]
			w.must(w.Update(ctx, &set))
		}
		// A set that shrinks gives up those that are going, and then those without a Node.
		worth := func(m poolimage.Member) int {
			return map[bool]int{true: 1 + min(len(m.Status.NodeRef.Name), 1)}[m.DeletionTimestamp.IsZero()]
		}
		if len(own) > wanted {
			slices.SortStableFunc(own, func(a, b poolimage.Member) int { return worth(a) - worth(b) })
		}
		for i, member := range own {
			if i < len(own)-wanted && member.DeletionTimestamp.IsZero() {
				w.must(w.Delete(ctx, member.Machine))
			} else {
				w.playMachine(&set, member)
			}
		}
		for i := len(own); i < wanted && set.DeletionTimestamp.IsZero(); i++ {
			w.made++
			machine := &clusterv1.Machine{ObjectMeta: named(fmt.Sprintf("m%03d", w.made))}
			machine.Labels, machine.Finalizers, machine.Spec.InfrastructureRef.Name = set.Spec.Template.Labels, []string{"example.com/vm"}, machine.Name
			machine.Spec.Bootstrap.ConfigRef = clusterv1.ContractVersionedObjectReference{Kind: "WindowsBootstrapConfig", Name: machine.Name}
			machine.OwnerReferences = []metav1.OwnerReference{{APIVersion: clusterv1.GroupVersion.String(), Kind: "MachineSet", Name: set.Name}}
			w.must(w.Create(ctx, machine))
		}
	}
}

func (w *world) playMachine(set *clusterv1.MachineSet, member poolimage.Member) {
	ctx, machine := w.t.Context(), member.Machine
	show := func(condition string, status metav1.ConditionStatus, reason string) {
		conditions.Set(machine, metav1.Condition{Type: condition, Status: status, Reason: reason})
	}
	switch {
	case !machine.DeletionTimestamp.IsZero():
		if machine.Finalizers = nil; machine.Spec.ProviderID != "" {
			w.capacity++
		}
	case !set.DeletionTimestamp.IsZero():
		w.must(w.Delete(ctx, machine))
		return
	case member.Image == "":
		w.chooseImage(set, machine)
		return
	case machine.Spec.ProviderID == "" && w.capacity == 0:
		show(clusterv1.MachineInfrastructureReadyCondition, metav1.ConditionFalse, infrav1.NoCapacityReason)
	case machine.Spec.ProviderID == "":
		machine.Spec.ProviderID, w.capacity, w.launched = "vm", w.capacity-1, append(w.launched, member.Image)
	case machine.Status.NodeRef.IsDefined():
		return
	case w.fails(machine, member.Image):
		show(clusterv1.MachineBootstrapConfigReadyCondition, metav1.ConditionFalse, bootstrapv1.StepFailedReason)
	default:
		machine.Status.NodeRef.Name = machine.Name
		w.must(client.IgnoreAlreadyExists(w.Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: machine.Name, Labels: map[string]string{corev1.LabelOSStable: "windows"}}})))
		show(clusterv1.MachineAvailableCondition, metav1.ConditionTrue, clusterv1.AvailableReason)
	}
	w.must(w.Update(ctx, machine))
}

// chooseImage leaves a Machine without one if the chooser refuses.
func (w *world) chooseImage(set *clusterv1.MachineSet, machine *clusterv1.Machine) {
	ctx, vm := w.t.Context(), &infrav1.WindowsMachine{ObjectMeta: named(machine.Name), Spec: infrav1.WindowsMachineSpec{AWS: &infrav1.AWSMachine{}}}
	chooser := &Chooser{live: w, catalog: w.catalog}
	sources := cloud.Sources{PinImage: func(ctx context.Context, _, withdrawn string, latest func() (string, error)) (string, error) {
		return chooser.Image(ctx, set, cloud.ImageKind(&vm.Spec, ""), withdrawn, latest)
	}}
	image, err := sources.Image(ctx, "", func() (string, error) { return w.versions[0].ID, nil }, func(id string) error {
		if slices.ContainsFunc(w.versions, func(v cloud.Image) bool { return v.ID == id && v.IsWithdrawn }) {
			return cloud.ErrWithdrawn
		}
		return nil
	})
	if cloud.KindOf(err) != cloud.ImageUnavailable {
		vm.Labels = machine.Labels
		attempt := cloud.Attempt{ID: uuid.NewString(), Time: metav1.Now(), Spec: infrav1.WindowsMachineSpec{AWS: &infrav1.AWSMachine{Image: infrav1.AWSImage{ID: image}}}}
		w.must(errors.Join(err, attempt.WriteTo(vm), w.Create(ctx, vm)))
	}
}
