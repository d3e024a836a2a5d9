package logs

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/diagnosis"
)

var win = metav1.ObjectMeta{Namespace: "team", Name: "win"}

// refused is the API server's answer for a kubelet that is down.
const refused = "connection refused"

// newCollector has a Machine whose config refers to the Secret win, and a workload cluster that serves some paths.
func newCollector(t *testing.T, state diagnosis.State, served map[string]string, more ...client.Object) *Collector {
	t.Helper()
	scheme := runtime.NewScheme()
	NewWithT(t).Expect(errors.Join(corev1.AddToScheme(scheme), clusterv1.AddToScheme(scheme), bootstrapv1.AddToScheme(scheme))).To(Succeed())
	machine, config := &clusterv1.Machine{ObjectMeta: win}, &bootstrapv1.WindowsBootstrapConfig{ObjectMeta: win}
	machine.Spec.ProviderID, machine.Status.NodeRef.Name = "vm", "win"
	machine.Spec.Bootstrap.ConfigRef = clusterv1.ContractVersionedObjectReference{Kind: "WindowsBootstrapConfig", Name: "win"}
	config.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: "marker"}
	config.Spec.Proxy.SecretRef.Name, config.Spec.Artifacts.Mirror = "win", "https://mirror.example.com/?sig=marker"
	config.Spec.Files = []bootstrapv1.File{{Content: bootstrapv1.Content{Content: "inline marker"}}}

	served["/api"], served["/apis"] = `{"versions": ["v1"]}`, "{}"
	served["/api/v1"] = `{"groupVersion": "v1", "resources": [{"name": "nodes", "kind": "Node"}, {"name": "secrets", "kind": "Secret", "namespaced": true}]}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text, exists := served[r.URL.Path]
		if w.Header().Set("Content-Type", "application/json"); !exists {
			w.WriteHeader(http.StatusNotFound)
		} else if text == refused {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = w.Write([]byte(text))
	}))
	t.Cleanup(server.Close)
	return &Collector{
		Management: fake.NewClientBuilder().WithScheme(scheme).WithObjects(append(more, machine, config)...).Build(), Workload: &rest.Config{Host: server.URL},
		Report: &diagnosis.Report{Namespace: "team", Name: "win", State: state}, Warn: func(string) {},
	}
}

func joinedNode(providerID string) map[string]string {
	const node = "/api/v1/nodes/win"
	return map[string]string{
		node: `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "win"}, "spec": {"providerID": "` + providerID + `"}}`,
		node + "/proxy/logs/flanneld/flanneld.log": "admin has marker", node + "/proxy/logs/kube-proxy/kube-proxy.log": "Syncing",
	}
}

func printed(t *testing.T, c *Collector, service string) (string, error) {
	t.Helper()
	var out strings.Builder
	err := c.Print(t.Context(), &out, service)
	return out.String(), err
}

func TestANodeOfTheLastReleaseGivesItsProgramsLogs(t *testing.T) {
	g := NewWithT(t)
	login := &corev1.Secret{ObjectMeta: win, Data: map[string][]byte{"username": []byte("admin"), "password": []byte("marker")}}
	c := newCollector(t, diagnosis.Joined, joinedNode("vm"), login)
	g.Expect(printed(t, c, "network")).To(Equal("==> flanneld <==\nadmin has [hidden]\n==> kube-proxy <==\nSyncing\n"))
	g.Expect(printed(t, c, Bootstrap)).Error().To(MatchError(ContainSubstring("an older CAPW made it")))
	g.Expect(printed(t, newCollector(t, diagnosis.Joined, joinedNode("another")), "network")).Error().To(MatchError(ContainSubstring("is another VM's")))
}

func TestABundleLeavesOutWhatItCannotMask(t *testing.T) {
	g, out := NewWithT(t), &bytes.Buffer{}
	names, err := newCollector(t, diagnosis.Joined, joinedNode("vm")).Bundle(t.Context(), out, "")
	g.Expect(names, err).To(ContainElement("objects/windowsbootstrapconfig.yaml"))
	archive, err := zip.NewReader(bytes.NewReader(out.Bytes()), int64(out.Len()))
	g.Expect(err).NotTo(HaveOccurred())
	for _, name := range names {
		g.Expect(fs.ReadFile(archive, name)).NotTo(ContainSubstring("marker"), name)
	}
	g.Expect(fs.ReadFile(archive, "missing.txt")).To(ContainSubstring("cannot be masked"))
}

func TestANodeThatHasNotJoinedGivesWhatItSent(t *testing.T) {
	g := NewWithT(t)
	c := newCollector(t, diagnosis.Running, map[string]string{secretPath: secretWith(g, packed(g, "kubelet.log", "waiting", "time.txt", "2026-01-02T03:04:05Z"))})
	g.Expect(printed(t, c, "kubelet")).To(Equal("waiting\n"))
	g.Expect(c.notes).To(ConsistOf(ContainSubstring("took at 2026-01-02T03:04:05Z")))

	c.Workload = nil
	g.Expect(printed(t, c, "kubelet")).Error().To(MatchError(ContainSubstring("--workload-kubeconfig")))
	// This is all that the last release kept.
	c.Report.State, c.Report.LogTail = diagnosis.Failed, "the end"
	g.Expect(printed(t, c, Bootstrap)).To(Equal("the end\n"))
}

func packed(g Gomega, parts ...string) []byte {
	var snapshot bytes.Buffer
	writer := gzip.NewWriter(&snapshot)
	_, err := writer.Write([]byte(strings.Join(parts, "\x00")))
	g.Expect(errors.Join(err, writer.Close())).To(Succeed())
	return snapshot.Bytes()
}

const secretPath = "/api/v1/namespaces/kube-system/secrets/capw-team.win"

func secretWith(g Gomega, snapshot []byte) string {
	text, err := json.Marshal(corev1.Secret{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, Data: map[string][]byte{"snapshot": snapshot}})
	g.Expect(err).NotTo(HaveOccurred())
	return string(text)
}

func TestANodeThatWaitsForTheProbeGivesItsLog(t *testing.T) {
	g, served := NewWithT(t), joinedNode("vm")
	served["/api/v1/nodes/win/proxy/logs/capw/snapshot.gz"] = string(packed(g, "bootstrap.log", "done"))
	c := newCollector(t, diagnosis.Running, served)
	management, config := c.Management.(client.Client), &bootstrapv1.WindowsBootstrapConfig{}
	g.Expect(management.Get(t.Context(), client.ObjectKey{Namespace: win.Namespace, Name: win.Name}, config)).To(Succeed())
	config.Status.Conditions = []metav1.Condition{{Type: bootstrapv1.NodeBootstrappedCondition, Status: metav1.ConditionTrue}}
	g.Expect(management.Update(t.Context(), config)).To(Succeed())
	g.Expect(printed(t, c, Bootstrap)).To(Equal("done\n"))
}

func TestANodeWhoseKubeletIsDownGivesWhatItSent(t *testing.T) {
	g, served := NewWithT(t), joinedNode("vm")
	served["/api/v1/nodes/win/proxy/logs/kubelet/kubelet.log"] = refused
	c := newCollector(t, diagnosis.Unhealthy, served)
	g.Expect(printed(t, c, "kubelet")).Error().To(MatchError(ContainSubstring("check that the kubelet runs")))

	served[secretPath] = secretWith(g, packed(g, "kubelet.log", "panic", "time.txt", "2026-01-02T03:04:05Z"))
	g.Expect(printed(t, c, "kubelet")).To(Equal("panic\n"))
	g.Expect(c.notes).To(ContainElements(ContainSubstring("connection refused"), ContainSubstring("took at 2026-01-02T03:04:05Z")))

	another := joinedNode("another")
	another[secretPath] = served[secretPath]
	g.Expect(printed(t, newCollector(t, diagnosis.Unhealthy, another), "kubelet")).Error().To(MatchError(ContainSubstring("is another VM's")))
}
