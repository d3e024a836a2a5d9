package e2e

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/process"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/rig"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/vcenter"
)

func (p *pool) expectNothingCreated() {
	p.t.Helper()
	p.Expect(p.vms()).To(BeEmpty())
	p.Expect(p.leftovers()).To(BeEmpty())
	p.Expect(p.kubectl("get", "secrets", "-o", "name")).NotTo(ContainSubstring(p.name))
}

func TestAPIServerRefusesBadSpecs(t *testing.T) {
	t.Parallel()
	management, g := theRig(t).Management, expect(t)
	const config, machine = "bootstrap.cluster.x-k8s.io/v1alpha1\nkind: WindowsBootstrapConfig", "infrastructure.cluster.x-k8s.io/v1alpha1\nkind: WindowsMachine"
	for _, c := range []struct{ kind, spec, want string }{
		{config, `{kubelet: {labels: {node-role.kubernetes.io/worker: ""}}}`, `kubelet.labels\[node-role.kubernetes.io/worker\].*Machine's labels`},
		{config, `{kubelet: {tains: []}}`, `unknown field ".*kubelet.tains"`},
		{config, `{network: {vxlan: {vni: 1}}}`, `network.vxlan.vni.*4096 or more`},
		{config, `{files: [{path: app.json}]}`, `files\[0\].path.*drive letter`},
		{config, `{files: [{path: 'C:\a', contentFrom: {}}]}`, `contentFrom.*exactly one of secret and configMap`},
		{machine, `{}`, `describe the VM in exactly one of`},
		{machine, `{vsphere: {template: a, server: "https://vcenter/sdk"}}`, `vsphere.server.*host name`},
	} {
		for kind, spec := range map[string]string{c.kind: c.spec, c.kind + "Template": "{template: {spec: " + c.spec + "}}"} {
			output, err := management.Kubectl(t.Context(), fmt.Sprintf("apiVersion: %s\nmetadata: {name: bad}\nspec: %s", kind, spec), "create", "-f", "-")
			g.Expect(err).To(HaveOccurred(), spec)
			g.Expect(output).To(MatchRegexp(c.want))
		}
	}
	g.Expect(management.Kubectl(t.Context(), "", "get", "wbc,wbct,wm,wmt", "-o", "name")).To(BeEmpty())
}

func TestChangesWithoutEffectAreRefused(t *testing.T) {
	t.Parallel()
	p := newPool(t, "frozen", 1)
	p.idleHosts()
	p.create()
	machine := p.awaitBootstrap("WaitingForReport")[0].Name
	patch := func(kind, name, spec string) error {
		_, err := p.Management.Kubectl(t.Context(), "", "patch", kind, name, "--namespace", p.name, "--type=merge", "-p", `{"spec":`+spec+`}`)
		return err
	}
	p.Expect(patch("wbc", machine, `{"deadlineSeconds":5}`)).To(MatchError(ContainSubstring("would have no effect")))
	p.Expect(patch("wm", machine, `{"vsphere":{"cpus":8}}`)).To(MatchError(ContainSubstring("replace the Machine")))
	p.Expect(patch("wm", machine, `{"providerID":"vsphere://other"}`)).To(MatchError(ContainSubstring("cannot change")))
	p.Expect(patch("wbct", p.ConfigTemplate.Name, `{"template":{"spec":{"deadlineSeconds":5}}}`)).To(MatchError(ContainSubstring("create a copy")))
	p.Expect(patch("wmt", p.MachineTemplate.Name, `{"template":{"spec":{"vsphere":{"cpus":8}}}}`)).To(MatchError(ContainSubstring("create a new template")))
	p.Expect(patch("wm", machine, `{"identityRef":{"name":"rotated"}}`)).To(Succeed())
}

func TestClusterIsCheckedBeforeAnyVM(t *testing.T) {
	t.Parallel()
	p := newPool(t, "misfit", 1)
	p.idleHosts()
	p.Expect(p.UseWorkload(t.Context(), must(p.rig.StartWorkload(t.Context(), p.name))(t))).To(Succeed())
	t.Cleanup(p.Workload.Stop)
	p.Expect(p.Workload.ApplyYAML(t.Context(), rig.Flannel(`{"Type": "vxlan"}`))).To(Succeed())
	p.create()

	p.awaitBootstrap(`^False PrerequisitesNotMet: Flannel uses VNI 1 and port 8472.*kube-flannel/kube-flannel-cfg set "VNI": 4096`)
	p.expectNothingCreated()
	p.Expect(p.Workload.ApplyYAML(t.Context(), rig.Flannel(`{"Type": "vxlan", "VNI": 5000, "Port": 4789}`))).To(Succeed())
	p.awaitBootstrap("WaitingForReport")
}

func TestBadPoolCreatesNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*pool)
		want   string
	}{
		"too-new":   {func(p *pool) { p.Deployment.Spec.Template.Spec.Version = "v1.35.0" }, "PrerequisitesNotMet: kubelet v1.35.0 cannot join API server v1.34.3"},
		"too-old":   {func(p *pool) { p.Deployment.Spec.Template.Spec.Version = "v1.30.0" }, "PrerequisitesNotMet: kubelet v1.30.0 cannot join.*from 1.31"},
		"elsewhere": {func(p *pool) { p.config.Platform = bootstrapv1.PlatformAWS }, "Invalid: spec.platform: .*aws.* is on vsphere"},
		"no-content": {func(p *pool) {
			source := bootstrapv1.ContentSource{ConfigMap: bootstrapv1.KeyReference{Name: "absent", Key: "k"}}
			p.config.Files = []bootstrapv1.File{{Path: `C:\a`, Content: bootstrapv1.Content{ContentFrom: source}}}
		}, `ContentUnavailable: spec.files\[0\].contentFrom.*no ConfigMap`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPool(t, name, 1)
			c.change(p)
			p.create()
			p.awaitBootstrap("^False " + c.want)
			p.expectNothingCreated()
		})
	}
}

func TestPoolWithAMistypedServerCanBeDeleted(t *testing.T) {
	t.Parallel()
	p := newPool(t, "mistyped", 1)
	p.machine.VSphere.Server = fmt.Sprint("127.0.0.1:", must(process.FreePort())(t))
	p.create()
	p.awaitInfrastructure("^False CloudError: connecting to")
	p.Expect(p.Scale(t.Context(), 0)).To(Succeed())
	p.Eventually(p.machines).Should(BeEmpty())
}

func TestLinuxTemplateIsNotCloned(t *testing.T) {
	t.Parallel()
	p := newPool(t, "linux", 1)
	p.machine.VSphere.Template = vcenter.LinuxTemplate
	p.create()
	p.awaitInfrastructure("^False ImageUnavailable: .*ubuntu64Guest")
	p.Expect(p.vms()).To(BeEmpty())
}

func TestMachinePoolIsRefused(t *testing.T) {
	t.Parallel()
	p := newPool(t, "machinepool", 0)
	p.create()
	owner := &clusterv1.MachinePool{ObjectMeta: metav1.ObjectMeta{Namespace: p.name, Name: "pool"}}
	owner.Spec = clusterv1.MachinePoolSpec{ClusterName: p.Cluster.Name, Template: *p.Deployment.Spec.Template.DeepCopy()}
	owner.Spec.Template.Spec.Bootstrap.ConfigRef.Kind = "WindowsBootstrapConfig"
	config := &bootstrapv1.WindowsBootstrapConfig{ObjectMeta: metav1.ObjectMeta{Namespace: p.name, Name: p.ConfigTemplate.Name}}
	p.Expect(p.Management.Create(t.Context(), config)).To(Succeed())
	p.Expect(p.Management.Create(t.Context(), owner)).To(Succeed())
	p.Eventually(func() string { return describeCondition(&p.configs()[0], clusterv1.ReadyCondition) }).Should(MatchRegexp("^False UnsupportedOwner.*use a MachineDeployment"))
}

func TestAttachedClusterNeedsASelfContainedKubeconfig(t *testing.T) {
	t.Parallel()
	p := newPool(t, "attached", 0)
	good := p.Kubeconfig.Data["value"]
	p.Kubeconfig.Data["value"] = []byte(`{apiVersion: v1, kind: Config, users: [{name: a, user: {exec: {command: aws}}}]}`)
	p.create()
	ready := func() string {
		p.get(p.Attached.Name, &p.Attached)
		return describeCondition(&p.Attached, clusterv1.ReadyCondition)
	}
	p.Eventually(ready).Should(MatchRegexp("^False InvalidKubeconfig: .*exec"))

	p.Expect(p.Management.Update(t.Context(), &corev1.Secret{ObjectMeta: p.Kubeconfig.ObjectMeta, Data: map[string][]byte{"value": good}})).To(Succeed())
	p.Eventually(ready).Should(HavePrefix("True"))
	p.Expect("https://" + p.Attached.Spec.ControlPlaneEndpoint.String()).To(Equal(p.Workload.Config.Host))
	p.Expect(p.Attached.Status.Version).To(Equal("v1.34.3"))
	moved := mergePatch(`{"spec":{"controlPlaneEndpoint":{"host":"elsewhere"}}}`)
	p.Expect(p.Management.Patch(t.Context(), &p.Attached, moved)).To(MatchError(ContainSubstring("it cannot change")))
	p.kubectl("wait", "cluster", p.Cluster.Name, "--for=condition=Available", "--timeout=2m")
}
