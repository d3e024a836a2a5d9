//go:build upgrade

package upgrade

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/cloudmarks"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/kube"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/rig"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/tools"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/winhost"
	"github.com/capw-project/cluster-api-provider-windows/test/released"
)

// capture gathers samples by their paths.
type capture struct {
	*installation

	samples map[string][]byte
	marks   map[string]cloudmarks.Marks
}

// TestCapture freezes what the release stores. Samples are never made twice.
func TestCapture(t *testing.T) {
	folder := filepath.Join(tools.Root(), "test", "released", "testdata", filepath.Base(*release))
	NewWithT(t).Expect(folder).NotTo(BeAnExistingFile(), "the release has its samples")
	c := &capture{install(t), map[string][]byte{}, map[string]cloudmarks.Marks{}}
	defer c.save(folder)
	c.repository()
	c.mirror()
	c.hub()
	for _, cloud := range rig.CloudNames {
		c.single(cloud)
	}
	c.makePools()
	for pool, cloud := range vmPools {
		c.keepMarks(cloud, c.machines(pool)[0].Name)
	}
	c.keepYAML("clouds.yaml", c.marks)
	c.keepFromHost("node", c.Hosts("edge-")[0], `C:\k\capw-hub.yaml`)
	c.clusters()
	c.existingHost()
}

// save also keeps what a run that failed has gathered, for a look.
func (c *capture) save(folder string) {
	for name, content := range c.samples {
		path := filepath.Join(folder, name)
		c.Expect(os.MkdirAll(filepath.Dir(path), 0o750)).To(Succeed())
		c.Expect(os.WriteFile(path, content, 0o600)).To(Succeed())
		for _, private := range []string{c.Folder, c.home, tools.Root()} {
			if bytes.Contains(content, []byte(private)) {
				c.t.Errorf("%s names %s, a folder of this machine", name, private)
			}
		}
	}
	if c.t.Failed() {
		c.t.Logf("Do not commit %s; remove it, and capture again", folder)
	}
}

func (c *capture) keepYAML(name string, value any) { c.samples[name] = must(yaml.Marshal(value)) }

func (c *capture) keepFolder(name, folder string) {
	files := os.DirFS(folder)
	c.Expect(fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			c.samples[name+"/"+path], err = fs.ReadFile(files, path)
		}
		return err
	})).To(Succeed())
}

func (c *capture) keepFromHost(folder string, host *winhost.Host, paths ...string) {
	for _, path := range paths {
		c.samples[folder+"/"+filepath.Base(host.Path(path))] = must(os.ReadFile(host.Path(path)))
	}
}

func (c *capture) keepMarks(cloud, machine string) {
	c.marks[machine] = must(cloudmarks.Of(c.t.Context(), c.Clouds[cloud], machine))
}

// onLaptop runs capw where the host's name is laptop and a folder is /mnt, since capw stores both.
func (c *capture) onLaptop(folder string, args ...string) *exec.Cmd {
	const script = `"$1" laptop && "$2" --bind "$3" /mnt && shift 3 && exec "$@"`
	find := func(program string) string { return must(exec.LookPath(program)) }
	return c.command(find("unshare"), slices.Concat([]string{"--map-root-user", "--uts", "--mount", find("sh"), "-c", script, "sh", find("hostname"), find("mount"), folder, must(c.Program("capw"))}, args)...)
}

func (c *capture) single(cloud string) {
	s := c.prepareSingle(cloud)
	var output bytes.Buffer
	create := c.onLaptop(s.folder, append(s.create, "--dir", "/mnt")...)
	create.Stderr = &output
	c.Expect(create.Start()).To(Succeed())
	var unfinished []byte
	c.Eventually(func() []byte {
		unfinished, _ = os.ReadFile(filepath.Join(s.folder, stateFile))
		return unfinished
	}).WithTimeout(time.Minute).WithPolling(time.Millisecond).Should(ContainSubstring("lastAttempt"), output.String)
	c.Expect(create.Wait()).To(Succeed(), output.String)

	c.samples["single/"+cloud+"/unfinished/"+stateFile] = unfinished
	c.keepFolder("single/"+cloud+"/finished", s.folder)
	c.keepMarks(cloud, released.Unfinished(c, unfinished).Name)
}

// clusters keeps the objects of both, with the Machine of late failed, and then what deleting that Machine leaves.
func (c *capture) clusters() {
	late := c.Hosts("late-")[0]
	c.Expect(late.Write(`C:\fail`, nil)).To(Succeed())
	c.releaseLateHost()
	c.Expect(c.Management.ApplyYAML(c.t.Context(), `# This one repairs nothing.
{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineHealthCheck, metadata: {name: late, namespace: default}, spec: {
  clusterName: prod, selector: {matchLabels: {pool: late}}, remediation: {triggerIf: {unhealthyLessThanOrEqualTo: 0}},
  checks: {unhealthyMachineConditions: [{type: BootstrapConfigReady, status: "False", timeoutSeconds: 0}]}}}`)).To(Succeed())
	c.Eventually(func() string {
		return c.kubectl("get", "machines", "-l", "pool=late", "-o", `jsonpath={.items[0].status.conditions[?(@.type=="HealthCheckSucceeded")].status} {..nodeRef.name}`)
	}).Should(HavePrefix("False late"))
	c.keepFromHost("node", late, `C:\ProgramData\capw\access.json`, `C:\ProgramData\capw\state.json`, `C:\ProgramData\capw\plan.json`)

	const access = "serviceaccounts,secrets,configmaps,roles,rolebindings,clusterroles,clusterrolebindings,validatingadmissionpolicies,validatingadmissionpolicybindings"
	c.keepYAML(released.Workload, slices.Concat(objects(c.inWorkload, "nodes,pods"), objects(c.inWorkload, access, "-A", "-l", "app.kubernetes.io/managed-by in (capw,capw-attach)")))
	management := objects(c.kubectl, "clusters,machinesets,machines,secrets,windowsattachedclusters,windowsbootstrapconfigs,windowsbootstrapconfigtemplates,"+
		"windowsedgesites,windowshosts,windowshostmachines,windowshostmachinetemplates,windowsmachines,windowsmachinetemplates")

	// After a move, a VM has the owner that its Cluster was elsewhere.
	const annotation = "infrastructure.cluster.x-k8s.io/capw-vm"
	vm, attempt := objects(c.kubectl, "windowsmachines", "-l", "pool=aws")[0], map[string]any{}
	c.Expect(json.Unmarshal([]byte(vm.GetAnnotations()[annotation]), &attempt)).To(Succeed())
	attempt["owner"] = uuid.NewString()
	c.kubectl("annotate", "--overwrite", "windowsmachine", vm.GetName(), fmt.Sprintf("%s=%s", annotation, must(json.Marshal(attempt))))
	// Without its rights in kube-system, the manager must put the clean-up off.
	c.inWorkload("delete", "rolebinding", "capw", "-n", "kube-system")
	c.kubectl("scale", "machinedeployment", "late", "--replicas=0")
	c.Eventually(func() string { return c.kubectl("get", "configmaps", "-o", "yaml") }).
		Should(And(ContainSubstring("capw-remains-"), ContainSubstring("-capw-failures"), ContainSubstring("adopted")))
	c.keepYAML(released.Management, append(management, objects(c.kubectl, "configmaps", "--field-selector", "metadata.name!=kube-root-ca.crt")...))
}

// objects keeps the keys of a Secret, but not its values.
func objects(kubectl func(...string) string, args ...string) (found []*unstructured.Unstructured) {
	list := must(kube.Decode([]byte(kubectl(append([]string{"get", "-o", "json"}, args...)...))))[0]
	for _, object := range must(list.ToList()).Items {
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
		if data, ok := object.Object["data"].(map[string]any); ok && object.GetKind() == "Secret" {
			for key := range data {
				data[key] = []byte("removed")
			}
		}
		found = append(found, &object)
	}
	return found
}

// existingHost keeps a host that is a node, and then one whose reset has failed after its restart.
func (c *capture) existingHost() {
	keep := func(name string) {
		c.keepFolder(name+"/ProgramData/capw-host", c.server.Path(`C:\ProgramData\capw-host`))
		// The next reset brings its own.
		delete(c.samples, name+"/ProgramData/capw-host/reset.ps1")
		c.keepFromHost(name+"/ProgramData/capw", c.server, `C:\ProgramData\capw\bundle.id`)
		c.keepYAML(name+".yaml", c.server.Inventory())
	}
	c.keepYAML("host/before.yaml", c.serverBefore)
	c.samples["host/trusted.crt"] = c.Workload.CA.Cert
	keep("host/joined")
	c.server.Break("Stop-Service")
	c.kubectl("scale", "machinedeployment", "racks", "--replicas=0")
	c.Eventually(c.server.Read).WithArguments(`C:\ProgramData\capw-host\error`).ShouldNot(BeEmpty())
	keep("host/resetting")
}

func (c *capture) repository() {
	folder := filepath.Dir(c.write("repository/clusterctl.yaml", []byte("# The user's own.\nCLUSTER_TOPOLOGY: \"true\"\n")))
	c.run(c.onLaptop(folder, "repository", "--dir", "/mnt/repository", "--config", "/mnt/clusterctl.yaml"))
	c.keepFolder("clusterctl", folder)
	// Only clusterctl reads the manifests, and only when it installs them.
	for name := range c.samples {
		if strings.HasSuffix(name, "-components.yaml") || strings.HasPrefix(filepath.Base(name), "cluster-template") || strings.HasPrefix(filepath.Base(name), "clusterclass") {
			c.samples[name] = nil
		}
	}
}

func (c *capture) mirror() {
	source := httptest.NewServer(http.HandlerFunc(released.Publish))
	defer source.Close()
	config := []byte("{apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1, kind: WindowsBootstrapConfig, metadata: {name: win}, spec: {network: {plugin: flannel}}}\n")
	c.samples["mirror/config.yaml"] = config
	c.run(c.capw("artifacts", "-f", c.write("config.yaml", config), "--kubernetes-version", "v1.34.3", "--download", "mirror", "--from", source.URL))
	c.keepFolder("mirror/files", filepath.Join(c.home, "mirror"))
}
