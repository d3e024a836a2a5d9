package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/kube"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/tools"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/vcenter"
)

func TestCheckNamesEachFaultAndCreatesNothing(t *testing.T) {
	t.Parallel()
	p, o := newPool(t, "checked", 0), newOperator(t, "checked")
	p.create()
	p.kubectl("wait", "cluster/workload", "--for=jsonpath={.status.initialization.controlPlaneInitialized}=true", "--timeout=3m")
	example := strings.NewReplacer("name: win", "name: next", "vcenter.example.com", p.rig.VCenter.Server+"\n        thumbprint: "+p.rig.VCenter.Thumbprint).
		Replace(string(must(os.ReadFile(filepath.Join(tools.Root(), "examples", "pool-vsphere.yaml")))(t)))
	check := func(more string, changes ...string) operatorResult {
		return o.capw("check", "-f", o.write("pool.yaml", strings.NewReplacer(changes...).Replace(example)+more))
	}
	inventory := func() string { return p.kubectl("get", "cluster-api,secrets,configmaps", "-o", "name") }
	p.Eventually(inventory).Should(ContainSubstring("machineset"))
	before := inventory()

	o.Expect(check("")).To(exitsWith(0, `dry-run +pass`, `cluster +pass`, `connection +pass`, `prerequisites +pass .*flannel`, `user-data +pass`, `downloads +skipped .*not checked`, `cloud +pass .*4 CPUs`))
	const (
		content   = `content: '{"environment": "example"}'`
		reference = `contentFrom: {secret: {name: app, key: k}}`
		site      = "---\n{apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1, kind: WindowsEdgeSite, metadata: {name: shop}, spec: {clusterName: workload, selector: {}}}\n"
	)
	o.Expect(check("---\n{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {k: v}}\n", content, reference)).To(exitsWith(0, `content +pass`))
	for pattern, changes := range map[string][]string{
		`file +fail +\S+pool.yaml:\d+.*cpus`:                                        {"cpus: 4", "cpus: 1"},
		`dry-run +fail .*replica\b`:                                                 {"replicas: 3", "replica: 3"},
		`(?s)cluster +fail .*capw attach.*connection +skipped.*cloud +skipped`:      {"clusterName: workload", "clusterName: absent"},
		`templates +fail .*no WindowsMachineTemplate "typo"`:                        {"WindowsMachineTemplate, name: next", "WindowsMachineTemplate, name: typo"},
		`(?s)content +fail .*no Secret.*user-data +skipped.*cloud +pass`:            {content, reference},
		`prerequisites +fail +kubelet v1.35.0 cannot join.*use a version`:           {"v1.34.3", "v1.35.0"},
		`prerequisites +fail .*plugin is calico, but the cluster runs flannel`:      {"      kubelet:", "      network: {plugin: calico}\n      kubelet:"},
		`cloud +fail +Invalid: .*needs 10752`:                                       {"      kubelet:\n", "      kubelet:\n        config: {kubeReserved: {memory: 8Gi}}\n"},
		`cloud +fail +ImageUnavailable: .*ubuntu64Guest`:                            {"win2022", vcenter.LinuxTemplate},
		`cloud +fail +CredentialsUnavailable: there is no Secret absent.*create it`: {"name: vcenter}", "name: absent}"},
	} {
		o.Expect(check("", changes...)).To(exitsWith(2, pattern))
	}
	o.Expect(check(site)).To(exitsWith(2, `user-data +fail .*capw-hub has no public download`))
	wrongLogin := check("---\n{apiVersion: v1, kind: Secret, metadata: {name: vcenter}, stringData: {username: u, password: marker-wrong}}\n")
	o.Expect(wrongLogin).To(exitsWith(2, `cloud +fail +CredentialsRejected`))
	o.Expect(wrongLogin.Stdout + wrongLogin.Stderr).NotTo(ContainSubstring("marker-wrong"))
	o.Expect(check("", "  name: next\n", "  name: next\n  namespace: other\n")).To(isRefusedWith("remove one of the two"))
	o.Expect(check("", "cpus: 4", "cpus: 4\n        cpus: 8")).To(isRefusedWith(`pool.yaml:\d+: duplicate key`))
	o.Expect(check("", "  name: next\nspec:\n  clusterName", "  name:\nspec:\n  clusterName")).To(isRefusedWith("MachineDeployment has no name"))
	o.Expect(o.capw("check", "absent")).To(isRefusedWith("no MachineDeployment absent"))
	o.Expect(o.capw("check")).To(isRefusedWith("give either"))

	var applied struct {
		Items []struct{ Pool, Check, Outcome string }
	}
	o.decode(o.capw("check", p.name, "-o", "json"), &applied)
	o.Expect(applied.Items).To(And(HaveEach(HaveField("Pool", p.name)), ContainElement(And(HaveField("Check", "cloud"), HaveField("Outcome", "pass")))))
	o.Expect(o.completions("check", "")).To(Equal([]string{p.name}))
	o.Expect(inventory()).To(Equal(before))
	o.Expect(p.Cloud.Inventory("next-")).To(BeEmpty())
	o.Expect(p.leftovers()).To(BeEmpty())

	t.Log("What a reader may not do is skipped, and does not fail")
	o.Expect(p.Management.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: p.name, Name: "reader"}})).To(Succeed())
	p.kubectl("create", "role", "reader", "--verb=get,list", "--resource=clusters.cluster.x-k8s.io")
	p.kubectl("create", "rolebinding", "reader", "--role=reader", "--serviceaccount="+p.name+":reader")
	reader := filepath.Join(o.folder, "reader.kubeconfig")
	o.Expect(kube.WriteKubeconfig(reader, map[string]*rest.Config{"reader": must(p.Management.AsServiceAccount(t.Context(), p.name, "reader"))(t)}, "reader")).To(Succeed())
	o.Eventually(func() operatorResult {
		return o.capw("check", "-f", o.write("pool.yaml", example), "--kubeconfig", reader)
	}).Should(exitsWith(0, `dry-run +skipped`, `cluster +pass`, `connection +skipped .*forbidden`, `cloud +skipped .*forbidden`))
}

func TestCheckUsesTheCallersIdentityOnlyIfAsked(t *testing.T) {
	t.Parallel()
	p, o := newPoolOn(t, "aws", "ownidentity", 0), newOperator(t, "ownidentity")
	p.machine.IdentityRef.Kind, p.machine.IdentityRef.Name = "", ""
	p.create()
	p.kubectl("wait", "cluster/workload", "--for=jsonpath={.status.initialization.controlPlaneInitialized}=true", "--timeout=3m")
	keys := p.Cloud.Credentials()
	o.env = append(o.env, "AWS_ACCESS_KEY_ID="+string(keys["AccessKeyID"]), "AWS_SECRET_ACCESS_KEY="+string(keys["SecretAccessKey"]))
	o.Expect(o.capw("check", p.name)).To(exitsWith(0, `cloud +skipped .*--own-identity`))
	o.Expect(o.capw("check", p.name, "--own-identity")).To(exitsWith(0, `cloud +pass .*image ami-`, `quota +pass .*L-1216C47A`))
}
