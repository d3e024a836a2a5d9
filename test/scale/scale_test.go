// Package scale runs the WindowsMachine controller in the test's process, with a driver that can be held for ever.
package scale

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/controllers/windowsmachine"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/aws"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/kube"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/lightcloud"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/tools"
)

const namespace, workers = "default", 2

// troubled is the real driver, but for the accounts named silent and throttled.
type troubled struct {
	cloud.Driver

	empty *cloud.Bucket
	// holdsChecks makes the limiter turn every account's checks away.
	holdsChecks  atomic.Bool
	hung, checks atomic.Int32
}

func (d *troubled) Provision(ctx context.Context, machine *cloud.Machine, boot cloud.Boot) (*cloud.VM, error) {
	switch machine.Spec.IdentityRef.Name {
	case "silent":
		d.hung.Add(1)
		<-ctx.Done()
		return nil, ctx.Err()
	case "throttled":
		return nil, d.empty.Take(ctx)
	}
	return d.Driver.Provision(ctx, machine, boot)
}

func (d *troubled) Get(ctx context.Context, machine *cloud.Machine) (*cloud.VM, error) {
	if d.checks.Add(1); d.holdsChecks.Load() {
		return nil, d.empty.Take(ctx)
	}
	return d.Driver.Get(ctx, machine)
}

type world struct {
	*WithT

	t       *testing.T
	cluster *kube.Cluster
	ec2     *lightcloud.EC2
	driver  *troubled
}

func start(t *testing.T) *world {
	t.Helper()
	tools.Require(t)
	ctrl.SetLogger(logr.Discard())
	w, ctx := &world{WithT: NewWithT(t), t: t, ec2: lightcloud.Start(nil)}, t.Context()
	t.Cleanup(w.ec2.Stop)
	w.SetDefaultEventuallyTimeout(2 * time.Minute)
	w.SetDefaultEventuallyPollingInterval(200 * time.Millisecond)
	etcd, err := kube.StartEtcd(ctx, t.TempDir())
	w.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(etcd.Kill)
	w.cluster, err = etcd.StartCluster(ctx, "management", kube.Options{})
	w.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(w.cluster.Stop)
	core := filepath.Join(tools.Root(), ".tools/cluster-api/core/config/crd/bases/cluster.x-k8s.io_")
	w.Expect(w.cluster.Kubectl(ctx, "", "create", "-f", core+"clusters.yaml", "-f", core+"machines.yaml",
		"-f", filepath.Join(tools.Root(), "config/infrastructure/crd/infrastructure.cluster.x-k8s.io_windowsmachines.yaml"))).Error().NotTo(HaveOccurred())
	w.Eventually(w.cluster.Kubectl).WithArguments(ctx, "", "get", "clusters,machines,windowsmachines").Should(ContainSubstring("No resources"))

	manager, err := ctrl.NewManager(w.cluster.Config, ctrl.Options{Scheme: kube.Scheme, Metrics: metricsserver.Options{BindAddress: "0"}})
	w.Expect(err).NotTo(HaveOccurred())
	w.driver = &troubled{Driver: &aws.Driver{Settings: cloud.Settings{Endpoint: w.ec2.Endpoint}}, empty: cloud.NewBucket("aws", 2, 0)}
	w.Expect(windowsmachine.Setup(manager, cloud.Drivers{AWS: w.driver}, nil, reconciler.Options{Concurrency: workers, VMCheckInterval: 2 * time.Second})).To(Succeed())
	stopped := make(chan error)
	go func() { stopped <- manager.Start(ctx) }()
	t.Cleanup(func() { w.Expect(<-stopped).To(Succeed()) })

	cluster := &clusterv1.Cluster{Spec: clusterv1.ClusterSpec{Paused: new(false)}}
	w.create("workload", cluster)
	cluster.Status.Initialization.InfrastructureProvisioned = new(true)
	w.Expect(w.cluster.Status().Update(ctx, cluster)).To(Succeed())
	w.create("data", &corev1.Secret{StringData: map[string]string{"value": "data"}})
	return w
}

func (w *world) create(name string, object client.Object) {
	object.SetNamespace(namespace)
	object.SetName(name)
	w.Expect(w.cluster.Create(w.t.Context(), object)).To(Succeed())
}

// addPool plays the part of Cluster API's core.
func (w *world) addPool(account string, size int) {
	w.create(account, &corev1.Secret{StringData: map[string]string{"AccessKeyID": account, "SecretAccessKey": "simulated"}})
	for i := range size {
		name := fmt.Sprint(account, "-", i)
		machine := &clusterv1.Machine{Spec: clusterv1.MachineSpec{
			ClusterName: "workload", Bootstrap: clusterv1.Bootstrap{DataSecretName: new("data")},
			InfrastructureRef: clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: "WindowsMachine", Name: name},
		}}
		w.create(name, machine)
		w.create(name, &infrav1.WindowsMachine{
			ObjectMeta: metav1.ObjectMeta{
				Labels:          map[string]string{clusterv1.ClusterNameLabel: "workload", "account": account},
				OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(machine, clusterv1.GroupVersion.WithKind("Machine"))},
			},
			Spec: infrav1.WindowsMachineSpec{IdentityRef: infrav1.IdentityReference{Kind: "Secret", Name: account}, AWS: w.ec2.Spec()},
		})
	}
}

func (w *world) machines(account string) []infrav1.WindowsMachine {
	var list infrav1.WindowsMachineList
	w.Expect(w.cluster.List(w.t.Context(), &list, client.MatchingLabels{"account": account})).To(Succeed())
	return list.Items
}

func haveReason(reason string) OmegaMatcher {
	return HaveEach(WithTransform(func(m infrav1.WindowsMachine) string { return conditions.GetReason(&m, clusterv1.ReadyCondition) }, Equal(reason)))
}

func TestTroubledAccountsLeaveTheOthersAloneAndRestWritesNothing(t *testing.T) {
	const healthy = 12
	w := start(t)
	// More of them than the controller has goroutines.
	w.addPool("silent", 12*workers)
	w.addPool("throttled", 2*workers)
	w.Eventually(w.driver.hung.Load).Should(BeEquivalentTo(workers))
	w.Eventually(w.machines).WithArguments("throttled").Should(haveReason(infrav1.ThrottledReason))

	w.addPool("healthy", healthy)
	w.Eventually(w.machines).WithArguments("healthy").Should(haveReason(clusterv1.ReadyReason))
	w.Expect(w.ec2.Instances()).To(HaveLen(healthy))
	w.Expect(w.driver.hung.Load()).To(BeEquivalentTo(workers))

	// The pass that stores the provider ID has set some conditions before, so one more pass brings them up to date.
	w.Eventually(w.machines).WithArguments("healthy").Should(HaveEach(Satisfy(func(m infrav1.WindowsMachine) bool {
		return !slices.ContainsFunc(m.Status.Conditions, func(c metav1.Condition) bool { return c.ObservedGeneration != m.Generation })
	})))
	for _, holdsChecks := range []bool{false, true} {
		w.driver.holdsChecks.Store(holdsChecks)
		before, checks := w.machines("healthy"), w.driver.checks.Load()
		w.Eventually(w.driver.checks.Load).Should(BeNumerically(">=", checks+2*healthy))
		w.Expect(w.machines("healthy")).To(BeComparableTo(before), "with checks held back: %v", holdsChecks)
	}
}
