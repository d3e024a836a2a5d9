package windowsbootstrapconfig

import (
	"errors"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/events"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/capw-project/cluster-api-provider-windows/internal/workload/autoscaler"
)

const scaledPool = `
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: pool, annotations: {cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "5"}}
spec:
  clusterName: prod
  template:
    metadata: {labels: {node-role.kubernetes.io/worker: "", stays: on-the-machine}}
    spec:
      version: v1.34.3
      failureDomain: eu-west-1b
      bootstrap: {configRef: {kind: WindowsBootstrapConfigTemplate, name: config}}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: WindowsMachineTemplate, name: vm}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
kind: WindowsBootstrapConfigTemplate
metadata: {name: config}
spec: {template: {spec: {kubelet: {labels: {team: web}, taints: [{key: os, value: windows, effect: NoSchedule}], config: {maxPods: 30}}}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: WindowsMachineTemplate
metadata: {name: vm}
spec: {template: {spec: {aws: {instanceType: m5a.large}}}}
status:
  capacity: {cpu: "2", memory: 8Gi, ephemeral-storage: 100Gi}
  nodeLabels: {topology.kubernetes.io/region: eu-west-1, topology.kubernetes.io/zone: eu-west-1a}`

type mappedClient struct {
	client.Client

	mapper apimeta.RESTMapper
}

func (c mappedClient) RESTMapper() apimeta.RESTMapper { return c.mapper }

// addScaledPool returns the objects in the order of scaledPool, after replacements in that.
func (w *world) addScaledPool(replacements ...string) (objects []client.Object) {
	for document := range strings.SplitSeq(strings.NewReplacer(replacements...).Replace(scaledPool), "\n---") {
		object := &unstructured.Unstructured{}
		w.Expect(yaml.Unmarshal([]byte(document), object)).To(Succeed())
		object.SetNamespace(namespace)
		w.create(w.management, object)
		objects = append(objects, object)
	}
	return objects
}

// hints makes a pass, and returns the pool's without their prefix.
func (w *world) hints() map[string]string {
	w.t.Helper()
	c := mappedClient{w.management, testrestmapper.TestOnlyStaticRESTMapper(w.management.Scheme())}
	h, key := &hinter{configReconciler: &configReconciler{client: c, live: c, recorder: &events.FakeRecorder{}, clusters: w.clusters}}, client.ObjectKey{Namespace: namespace, Name: "pool"}
	_, err := h.Reconcile(w.t.Context(), ctrl.Request{NamespacedName: key})
	var deployment clusterv1.MachineDeployment
	w.Expect(errors.Join(err, c.Get(w.t.Context(), key, &deployment))).To(Succeed())
	hints := map[string]string{}
	for key, value := range deployment.Annotations {
		if name, isHint := strings.CutPrefix(key, autoscaler.Prefix); isHint {
			hints[name] = value
		}
	}
	return hints
}

func TestHintsDescribeTheNextNodeAndFollowItsTemplates(t *testing.T) {
	inWorld(t, func(w *world) {
		objects := w.addScaledPool()
		w.Expect(w.hints()).To(Equal(map[string]string{
			"labels": "kubernetes.io/arch=amd64,kubernetes.io/os=windows,node-role.kubernetes.io/worker=,node.kubernetes.io/instance-type=m5a.large," +
				"node.kubernetes.io/windows-build=10.0.20348,team=web,topology.kubernetes.io/region=eu-west-1,topology.kubernetes.io/zone=eu-west-1b,windows.cluster.x-k8s.io/pool=pool",
			"taints": "os=windows:NoSchedule", "maxPods": "30", "cpu": "1500m", "memory": "5644Mi", "ephemeral-disk": "89Gi",
		}))

		w.patch(objects[1], `{"spec": {"template": {"spec": {"kubelet": {"labels": {"team": "shop"}, "taints": null, "extraArgs": [{"name": "system-reserved", "value": "memory=3Gi"}]}}}}}`)
		w.Expect(w.hints()).To(And(HaveKeyWithValue("labels", ContainSubstring("team=shop")), Not(HaveKey("taints")), HaveKeyWithValue("memory", "4620Mi"), HaveKeyWithValue("cpu", "2")))

		w.patch(objects[0], `{"metadata": {"annotations": {%q: "7Gi", %q: "added=later,team=lost", %q: "b:NoExecute"}}}`, autoscaler.Prefix+"memory", autoscaler.MoreLabels, autoscaler.MoreTaints)
		w.Expect(w.hints()).To(And(HaveKeyWithValue("memory", "7Gi"), HaveKeyWithValue("labels", MatchRegexp("^added=later,.*team=shop")), HaveKeyWithValue("taints", "b:NoExecute")))

		w.patch(objects[0], `{"metadata": {"annotations": {%q: null}}}`, clusterv1.AutoscalerMaxSizeAnnotation)
		w.Expect(w.hints()).To(Equal(map[string]string{"memory": "7Gi"}), "the user's own stays")
	})
}

func TestHintsLeaveOutWhatTheKubeletKeepsFromPods(t *testing.T) {
	for settings, wanted := range map[string]string{
		"config: {evictionHard: {memory.available: 25%}}":                                     "1500m 4Gi 99Gi 110",
		"config: {evictionHard: {memory.available: 1Gi}, mergeDefaultEvictionSettings: true}": "1500m 5Gi 89Gi 110",
		"config: {evictionHard: {memory.available: 100%, nodefs.available: 0%}}":              "1500m 6Gi 99Gi 110",
		"extraArgs: [{name: eviction-hard, value: 'nodefs.available<9Gi'}]":                   "1500m 6Gi 90Gi 110",
		"extraArgs: [{name: experimental-allocatable-ignore-eviction, value: 'true'}]":        "1500m 6Gi 99Gi 110",
		"config: {reservedSystemCPUs: '0', podsPerCore: 10}":                                  "1 5644Mi 89Gi 20",
	} {
		t.Run(settings, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.addScaledPool("config: {maxPods: 30}", settings)
				hints := w.hints()
				w.Expect([]string{hints["cpu"], hints["memory"], hints["ephemeral-disk"], hints["maxPods"]}).To(Equal(strings.Fields(wanted)))
			})
		})
	}
}

func TestAHintThatIsAppliedAtItsPresentValueIsTheUsers(t *testing.T) {
	inWorld(t, func(w *world) {
		objects := w.addScaledPool()
		applied := `{"metadata": {"annotations": {"` + autoscaler.Prefix + `maxPods": "` + w.hints()["maxPods"] + `"}}}`
		w.patch(objects[0], `{"metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": %q}}}`, applied)
		w.patch(objects[1], `{"spec": {"template": {"spec": {"kubelet": {"config": {"maxPods": 50}}}}}}`)
		w.Expect(w.hints()).To(HaveKeyWithValue("maxPods", "30"))
		w.patch(objects[0], `{"metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "{}"}}}`)
		w.Expect(w.hints()).To(HaveKeyWithValue("maxPods", "50"))
	})
}

func TestHintsForOtherProvidersMachines(t *testing.T) {
	const ours, status = "{aws: {instanceType: m5a.large}}", "  capacity: {cpu: \"2\", memory: 8Gi, ephemeral-storage: 100Gi}\n"
	inWorld(t, func(w *world) {
		w.addScaledPool("WindowsMachineTemplate", "VSphereMachineTemplate", ours, "{numCPUs: 4, memoryMiB: 8192, diskGiB: 80}", status, "")
		w.Expect(w.hints()).To(And(HaveKeyWithValue("cpu", "3500m"), HaveKeyWithValue("memory", "5644Mi"), HaveKeyWithValue("labels", ContainSubstring("zone=eu-west-1b"))))
	})
	inWorld(t, func(w *world) {
		w.addScaledPool("WindowsMachineTemplate", "AWSMachineTemplate", ours, "{instanceType: m6i.large}", ", config: {maxPods: 30}}", "}, distribution: eks")
		w.Expect(w.hints()).To(And(
			HaveKeyWithValue("gpu-type", autoscaler.PodAddresses), HaveKeyWithValue("gpu-count", "110"), HaveKeyWithValue("labels", ContainSubstring("type=m6i.large")),
		))
	})
}

func TestTheBuildOfAnImageOfOnesOwnIsRememberedForItsTemplate(t *testing.T) {
	inWorld(t, func(w *world) {
		objects := w.addScaledPool("m5a.large}", "m5a.large, image: {id: ami-01}}")
		w.Expect(w.hints()["labels"]).NotTo(ContainSubstring("windows-build"))
		w.patch(objects[0], `{"status": {"conditions": [{"type": "RollingOut", "status": "False"}]}}`)
		w.patch(w.machine(), `{"status": {"nodeInfo": {"kernelVersion": "10.0.26100.4061"}, "conditions": [{"type": "UpToDate", "status": "False", "reason": "Updating"}]}}`)
		w.Expect(w.hints()["labels"]).To(ContainSubstring("windows-build=10.0.26100,"))
		w.patch(w.machine(), `{"status": null}`)
		w.Expect(w.hints()["labels"]).To(ContainSubstring("windows-build=10.0.26100,"))

		other := objects[2].DeepCopyObject().(client.Object)
		other.SetName("other")
		other.SetResourceVersion("")
		w.create(w.management, other)
		w.patch(objects[0], `{"spec": {"template": {"spec": {"infrastructureRef": {"name": "other"}}}}}`)
		w.Expect(w.hints()["labels"]).NotTo(ContainSubstring("windows-build"))
	})
}

func TestAPausedPoolGetsNoHints(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addScaledPool("annotations: {", "annotations: {cluster.x-k8s.io/paused: '', ")
		w.Expect(w.hints()).To(BeEmpty())
	})
}
