package change

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/autoscaler"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/content"
)

const appSecret = "\n---\n{apiVersion: v1, kind: Secret, metadata: {name: app}, data: {k: b2xk}}"

// management is a cluster in which each pool has a MachineSet with one Machine. That got "old" from the Secret app.
type management struct {
	*WithT
	*Comparer

	t *testing.T
}

func poolWithSecret(t *testing.T) string {
	t.Helper()
	return edit(t, example(t, "pool-aws"), inline, "contentFrom: {secret: {name: app, key: k}}")
}

// answerDryRuns returns the patched object, as an API server does and the fake client does not.
func answerDryRuns(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, options ...client.PatchOption) error {
	if len(new(client.PatchOptions).ApplyOptions(options).DryRun) == 0 {
		return c.Patch(ctx, o, patch, options...)
	}
	data, dataErr := patch.Data(o)
	patched, err := withPatch(o.(*object), data)
	*o.(*object) = *patched
	return errors.Join(dataErr, err)
}

func newManagement(t *testing.T, applied string) *management {
	t.Helper()
	m := &management{NewWithT(t), comparerWith(t, applied, interceptor.Funcs{Patch: answerDryRuns}), t}
	var pools clusterv1.MachineDeploymentList
	m.Expect(m.Management.List(t.Context(), &pools)).To(Succeed())
	for _, pool := range pools.Items {
		meta := metav1.ObjectMeta{
			Namespace: "team", Name: pool.Name + "-1", Labels: map[string]string{clusterv1.MachineDeploymentNameLabel: pool.Name},
			CreationTimestamp: metav1.NewTime(time.Now().Add(-time.Hour)),
		}
		set, machine, data := &clusterv1.MachineSet{ObjectMeta: meta}, &clusterv1.Machine{ObjectMeta: meta}, &corev1.Secret{ObjectMeta: meta}
		set.Spec.Template, set.Spec.Replicas, machine.Spec.Bootstrap.ConfigRef.Name = pool.Spec.Template, new(int32(1)), meta.Name
		machine.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, clusterv1.GroupVersion.WithKind("MachineSet"))}
		m.Expect(content.NewFingerprints(settings.Contents{{Secret: bootstrapv1.KeyReference{Name: "app", Key: "k"}}: []byte("old")}).StoreIn(data)).To(Succeed())
		for _, o := range []client.Object{set, machine, data} {
			m.Expect(m.Management.Create(t.Context(), o)).To(Succeed())
		}
	}
	return m
}

// stored returns an object after a merge patch, which may be {}.
func stored[T client.Object](m *management, o T, name, patch string) T {
	m.t.Helper()
	o.SetNamespace("team")
	o.SetName(name)
	m.Expect(m.Management.Patch(m.t.Context(), o, client.RawPatch(types.MergePatchType, []byte(patch)))).To(Succeed())
	return o
}

func (m *management) deployment(name string) *clusterv1.MachineDeployment {
	return stored(m, &clusterv1.MachineDeployment{}, name, "{}")
}

func (m *management) plan(name, file string) *Roll {
	m.t.Helper()
	roll, err := m.PlanRoll(m.t.Context(), name, nil)
	if file != "" {
		roll, err = m.PlanRoll(m.t.Context(), name, read(m.t, file))
	}
	m.Expect(err).NotTo(HaveOccurred())
	return roll
}

// roll does as the command does, and returns what it shows.
func (m *management) roll(name, file string) string {
	m.t.Helper()
	roll := m.plan(name, file)
	m.Expect(roll.Refusal()).To(Succeed())
	if roll.Report.Changed {
		m.Expect(roll.Apply(m.t.Context(), func(string) {})).To(Succeed())
	}
	return printed(m.t, roll.Report)
}

func (m *management) diff(file string) (changed bool, shown string) {
	m.t.Helper()
	report, err := m.WithCluster(m.t.Context(), read(m.t, file))
	m.Expect(err).NotTo(HaveOccurred())
	return report.Changed, printed(m.t, report)
}

func (m *management) expectNoChange(file string) {
	m.t.Helper()
	changed, shown := m.diff(file)
	m.Expect(changed).To(BeFalse(), shown)
}

func TestAMachineDeploymentAloneKeepsTheStoredTemplates(t *testing.T) {
	m := newManagement(t, example(t, "pool-aws"))
	deployment, templates, _ := strings.Cut(example(t, "pool-aws"), "---\n")
	m.roll("win", edit(t, templates, "m5a.large", "m5a.xlarge", `"example"`, `"prod"`))
	rolled := m.deployment("win").Spec.Template
	m.Expect(rolled.Spec.InfrastructureRef.Name).To(HavePrefix("win-"))
	m.expectNoChange(deployment)
	m.Expect(m.roll("win", edit(t, deployment, "replicas: 3", "replicas: 4"))).To(ContainSubstring("Replaces no Machine."))
	m.Expect(m.deployment("win").Spec).To(And(HaveField("Template", rolled), HaveField("Replicas", HaveValue(BeEquivalentTo(4)))))

	// One file has a copy's name, and another still the first.
	const vm = "WindowsMachineTemplate\nmetadata:\n  name: "
	copied := rolled.Spec.InfrastructureRef.Name
	m.roll("win", edit(t, templates, "m5a.large", "m5a.2xlarge", vm+"win", vm+copied))
	m.roll("win", edit(t, templates, "m5a.large", "m5a.4xlarge"))
	m.expectNoChange(edit(t, deployment, "replicas: 3", "replicas: 4", "WindowsMachineTemplate, name: win", "WindowsMachineTemplate, name: "+copied))
}

func TestARollDoesNotPassOverAScheduledRollout(t *testing.T) {
	const later = "2099-01-01T00:00:00Z"
	pool := poolWithSecret(t) + appSecret
	m := newManagement(t, pool)
	scheduled := edit(t, pool, "replicas: 3", "replicas: 3\n  rollout: {after: '"+later+"'}")
	m.Expect(m.roll("win", scheduled)).To(ContainSubstring("start at " + later))
	m.Expect(m.plan("win", edit(t, scheduled, "2099", "2098")).Begins()).To(BeFalse())
	for _, file := range []string{"", edit(t, scheduled, "b2xk", "bmV3")} {
		m.Expect(m.plan("win", file).Refusal()).To(MatchError(ContainSubstring("which a roll would call off")))
	}
	m.Expect(m.plan("win", pool).Report.Pools[0]).To(HaveField("Rolls", false), "to call it off replaces nothing")
	m.Expect(m.plan("win", edit(t, scheduled, later, time.Now().Add(-time.Minute).UTC().Format(time.RFC3339))).Report.Pools[0]).To(HaveField("Replaced", 1))

	// Cluster API would not wake up for this one.
	stored(m, &clusterv1.MachineDeployment{}, "win", fmt.Sprintf(`{"spec": {"rollout": {"after": %q}}}`, time.Now().Add(50*time.Second).Format(time.RFC3339)))
	m.roll("win", "")
	m.Expect(m.deployment("win").Spec.Rollout.After.Time).To(BeTemporally("<", time.Now()))
}

func TestEachPoolOfASharedSecretIsRolledBeforeItsConditionShows(t *testing.T) {
	pools := poolWithSecret(t) + "---\n" + edit(t, poolWithSecret(t), "name: win", "name: other") + appSecret
	m, edited := newManagement(t, pools), edit(t, pools, "b2xk", "bmV3")
	_, shown := m.diff(edited)
	m.Expect(shown).NotTo(ContainSubstring("Outdated"), "not until it is applied")
	m.Expect(m.roll("win", edited)).To(ContainSubstring("Replaces 1 of 1"))
	_, shown = m.diff(edited)
	m.Expect(shown).To(ContainSubstring("1 Machine. To replace them: capw roll other"))
	m.Expect(m.roll("other", edited)).To(ContainSubstring("Replaces 1 of 1"))
	m.Expect(m.deployment("other").Spec.Rollout.After).NotTo(BeZero())
	m.Expect(m.roll("other", edited)).To(ContainSubstring("No change"))
}

func TestTheConditionCountsOnlyWithoutFingerprints(t *testing.T) {
	pool := poolWithSecret(t) + appSecret
	m := newManagement(t, pool)
	config := &bootstrapv1.WindowsBootstrapConfig{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "win-1", Labels: map[string]string{clusterv1.MachineDeploymentNameLabel: "win"}}}
	config.Status.Conditions = []metav1.Condition{{Type: bootstrapv1.ContentUpToDateCondition, Status: metav1.ConditionFalse}}
	m.Expect(m.Management.Create(t.Context(), config)).To(Succeed())
	m.Expect(m.plan("win", pool).Report.Changed).To(BeFalse(), "the change has just been undone")
	stored(m, &corev1.Secret{}, "win-1", `{"data": null}`)
	m.Expect(m.plan("win", pool).Report.Pools[0]).To(HaveField("Replaced", 1))
}

// withTopology makes the pool that of a ClusterClass, and returns the Cluster's file.
func (m *management) withTopology(entry string) string {
	stored(m, &clusterv1.MachineDeployment{}, "win", fmt.Sprintf(`{"metadata": {"labels": {%q: "", %q: "w"}}}`, clusterv1.ClusterTopologyOwnedLabel, clusterv1.ClusterTopologyMachineDeploymentNameLabel))
	file := `{"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster", "metadata": {"name": "workload"},
 "spec": {"topology": {"classRef": {"name": "c"}, "version": "v1.34.3", "workers": {"machineDeployments": [{"name": "w", "class": "w"` + entry + `}]}}}}`
	stored(m, &clusterv1.Cluster{}, "workload", file)
	return file
}

func TestTheRollOfAClassesPoolOutlivesAnApplyOfItsCluster(t *testing.T) {
	m := newManagement(t, example(t, "pool-aws"))
	file := m.withTopology("")
	before := stored(m, &clusterv1.Cluster{}, "workload", "{}").Spec
	m.roll("win", "")
	m.Expect(stored(m, &clusterv1.Cluster{}, "workload", "{}").Spec).To(Equal(before))
	m.Expect(m.deployment("win").Spec.Rollout.After).NotTo(BeZero())
	m.expectNoChange(file)

	m.withTopology(`, "rollout": {"after": "2020-01-01T00:00:00Z"}`)
	stored(m, &clusterv1.MachineDeployment{}, "win", `{"spec": {"rollout": {"after": "2020-01-01T00:00:00Z"}}}`)
	m.Expect(m.plan("win", "").Refusal()).To(MatchError(ContainSubstring("Cluster workload sets the pool's rollout.after")))
}

func TestOnlyWhatAClustersFileChangesReachesItsPool(t *testing.T) {
	m := newManagement(t, example(t, "pool-aws"))
	file := m.withTopology(`, "replicas": 2`)
	stored(m, &clusterv1.MachineDeployment{}, "win", `{"spec": {"rollout": {"after": "2020-01-01T00:00:00Z"}}}`)
	m.expectNoChange(file)
	_, shown := m.diff(edit(t, file, `"replicas": 2`, `"replicas": 5, "rollout": {"after": "2099-01-01T00:00:00Z"}`))
	m.Expect(shown).To(And(ContainSubstring("Replaces 1 of 1"), ContainSubstring("from 3 to 5")))
}

func TestTheMetadataOfContentIsComparedAndApplied(t *testing.T) {
	const label = "clusterctl.cluster.x-k8s.io/move"
	pool := poolWithSecret(t) + appSecret
	m := newManagement(t, pool)
	labelled := edit(t, pool, "metadata: {name: app}", "type: Opaque, metadata: {name: app, labels: {"+label+": 'yes'}, annotations: {original: marker}}")
	_, shown := m.diff(labelled)
	m.Expect(shown).To(And(ContainSubstring("+ metadata.labels["+label+"]: yes"), ContainSubstring("+ metadata.annotations.original: "+hidden), Not(ContainSubstring("type"))))
	m.roll("win", labelled)
	m.Expect(stored(m, &corev1.Secret{}, "app", "{}").Labels).To(HaveKey(label))
	m.Expect(m.deployment("win").Spec.Rollout.After).To(BeZero())
	m.expectNoChange(labelled)

	const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}}"
	_, shown = diff(t, configMap, edit(t, configMap, "name: app}", "name: app, labels: {a: b}}, immutable: true, data: {}"))
	m.Expect(shown).To(HavePrefix("ConfigMap app: changed\n  + immutable: true\n  + metadata.labels.a: b\n"))
}

func TestALabelReachesTheStoredCopyOfItsTemplate(t *testing.T) {
	m, edited := newManagement(t, example(t, "pool-aws")), edit(t, example(t, "pool-aws"), "m5a.large", "m5a.xlarge")
	m.roll("win", edited)
	copied := m.deployment("win").Spec.Template.Spec.InfrastructureRef.Name
	labelled := edit(t, edited, "WindowsMachineTemplate\nmetadata:\n", "WindowsMachineTemplate\nmetadata:\n  labels: {a: b}\n")
	m.Expect(m.roll("win", labelled)).To(And(ContainSubstring("+ metadata.labels.a: b"), ContainSubstring("Replaces no Machine.")))
	m.Expect(stored(m, &infrav1.WindowsMachineTemplate{}, copied, "{}").Labels).To(HaveKeyWithValue("a", "b"))
	m.expectNoChange(labelled)
}

func TestAHintCanBePinnedAtItsPresentValue(t *testing.T) {
	m := newManagement(t, example(t, "pool-aws"))
	stored(m, &clusterv1.MachineDeployment{}, "win", fmt.Sprintf(`{"metadata": {"annotations": {%q: "30", "bootstrap.cluster.x-k8s.io/capw-autoscaler-hints": %q}}}`,
		autoscaler.Prefix+"maxPods", `{"hints": {"maxPods": "30"}}`))
	m.expectNoChange(example(t, "pool-aws"))
	pinned := edit(t, example(t, "pool-aws"), "MachineDeployment\nmetadata:\n", "MachineDeployment\nmetadata:\n  annotations: {"+autoscaler.Prefix+"maxPods: '30'}\n")
	m.Expect(m.roll("win", pinned)).To(ContainSubstring("maxPods]: 30"))
	m.expectNoChange(pinned)
}
