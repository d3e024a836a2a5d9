package directory

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/go-ldap/ldap/v3"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/validate"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/tools"
	"github.com/capw-project/cluster-api-provider-windows/test/samba"
)

func TestThePagesConfigsAreValid(t *testing.T) {
	g := NewWithT(t)
	page, err := os.ReadFile(filepath.Join(tools.Root(), "docs", "gmsa.md"))
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1)
	g.Expect(blocks, err).To(HaveLen(3))
	var logins []bootstrapv1.SecretReference
	for _, block := range blocks {
		var spec bootstrapv1.WindowsBootstrapConfigSpec
		g.Expect(yaml.UnmarshalStrict(block[1], &spec)).To(Succeed())
		_, errs := validate.Spec(&spec, "", nil)
		g.Expect(errs).To(BeEmpty())
		g.Expect(logins).NotTo(ContainElement(spec.Domain.SecretRef), "nodes would get the directory user's password")
		if login := spec.Domain.Directory.SecretRef; login.Name != "" {
			logins = append(logins, login)
		}
	}
}

func (p *pool) check(more ...string) result {
	p.t.Helper()
	return p.capw(append([]string{"gmsa", "check", p.name, "--account", samba.GMSA, "--service-account", "shop/web", "--workload-kubeconfig", p.Workload.Kubeconfig}, more...)...)
}

func (p *pool) applySpec(more ...string) {
	p.t.Helper()
	printed := p.capw(append([]string{"gmsa", "spec", samba.GMSA}, more...)...)
	p.Expect(printed).To(ends(0))
	p.apply(printed.Stdout)
}

func (p *pool) awaitCheck(want OmegaMatcher, more ...string) {
	p.t.Helper()
	p.Eventually(func() result { return p.check(more...) }).WithTimeout(20 * time.Second).WithPolling(time.Second).Should(want)
}

// podsSpec is the credential spec with which the example's pod would reach its node.
func (p *pool) podsSpec() (spec struct{ DomainJoinConfig, ActiveDirectoryConfig map[string]any }) {
	var template corev1.PodTemplateSpec
	p.Expect(json.Unmarshal([]byte(p.inWorkload("", "get", "deployment", "web", "-n", "shop", "-o", "jsonpath={.spec.template}")), &template)).To(Succeed())
	pod := &corev1.Pod{Spec: template.Spec}
	pod.Namespace, pod.Name = "shop", "trial"
	p.Expect(p.Workload.Create(p.t.Context(), pod, client.DryRunAll)).To(Succeed())
	p.Expect(json.Unmarshal([]byte(*pod.Spec.SecurityContext.WindowsOptions.GMSACredentialSpec), &spec)).To(Succeed())
	return spec
}

// It takes the steps of docs/gmsa.md, and checks after each what is still missing.
func TestDirectoryPageLeadsToAPodWithItsCredentialSpec(t *testing.T) {
	t.Parallel()
	p := newPool(t, "vsphere", "page", 0)
	p.Expect(p.Create(t.Context())).To(Succeed())
	p.Expect(p.capw("check", p.name)).To(ends(2, "content +fail .*domain.directory.secretRef.*add it"))
	p.Expect(p.Management.Create(t.Context(), p.login(samba.Password))).To(Succeed())
	p.scale(1, "^True")
	p.Expect(p.check()).To(ends(2, "^crd +fail .*install the chart", "^webhook +fail .*no mutating", "^use +fail .*--service-account shop/web", "^password +pass +new nodes"))

	p.apply(crd)
	p.installWebhooks("Mutating")
	p.awaitCheck(ends(2, "^crd +pass", "^spec +fail .*capw gmsa spec WebApp01", "^webhook +fail .*any pod may use"))
	stopWebhooks := p.installWebhooks("Mutating", "Validating")
	p.inWorkload("", "apply", "--validate=strict", "-f", filepath.Join(tools.Root(), "examples", "workload", "iis-gmsa.yaml"))
	p.applySpec("--service-account", "shop/web")
	p.awaitCheck(ends(0, `^password +pass .*running nodes .*\(1\)`, "^pod +pass", " 0 failed, 0 skipped"))

	spec := p.podsSpec()
	p.Expect(spec.ActiveDirectoryConfig).NotTo(HaveKey("HostAccountConfig"))
	p.Expect(spec.DomainJoinConfig).To(And(
		HaveKeyWithValue("DnsName", samba.Domain), HaveKeyWithValue("DnsTreeName", samba.Domain), HaveKeyWithValue("NetBiosName", "CORP"), HaveKeyWithValue("MachineAccountName", samba.GMSA)))
	for _, name := range []string{"<SID=" + spec.DomainJoinConfig["Sid"].(string) + ">", "<GUID=" + spec.DomainJoinConfig["Guid"].(string) + ">"} {
		p.Expect(p.samba.AsAdministrator(func(conn *ldap.Conn) error {
			found, err := conn.Search(&ldap.SearchRequest{BaseDN: name, Filter: "(objectClass=domain)"})
			p.Expect(found, err).To(HaveField("Entries", HaveLen(1)), name)
			return nil
		})).To(Succeed())
	}

	t.Log("Each mistake names its fix")
	p.Expect(p.capw("gmsa", "check", p.name, "--account", samba.GMSA)).To(ends(0, "^webhook +skipped .*--workload-kubeconfig"))
	p.Expect(p.capw("gmsa", "spec", "Web*", "--name", "web")).To(ends(1, `has no gMSA "Web\*"`))
	p.Expect(p.capw("gmsa", "spec", "dc1")).To(ends(1, "is not a gMSA"))
	accounts, err := p.accounts()
	p.Expect(accounts, err).To(HaveLen(1))
	p.Expect(p.samba.AsAdministrator(func(conn *ldap.Conn) error {
		leave := ldap.NewModifyRequest(samba.Hosts, nil)
		leave.Delete("member", []string{accounts[0].DN})
		return conn.Modify(leave)
	})).To(Succeed())
	p.inWorkload("", "label", "namespace", "shop", "windows.k8s.io/disabled=true")
	p.awaitCheck(ends(2, "^password +fail +the computer page-.* may not read", "^pod +fail .*windows.k8s.io/disabled=true.*the chart's own"))
	p.inWorkload("", "label", "namespace", "shop", "windows.k8s.io/disabled-")
	p.scale(0, "")

	t.Log("Without a domain join")
	configure := func(spec string) {
		p.Eventually(p.Management.Kubectl).WithArguments(t.Context(), "", "patch", "windowsbootstrapconfigtemplate", p.ConfigTemplate.Name, "-n", p.name, "--type=merge",
			"-p", `{"spec": {"template": {"spec": `+spec+`}}}`).WithTimeout(10 * time.Second).Should(ContainSubstring("patched"))
	}
	configure(`{"domain": {"groups": null}}`)
	p.Expect(p.check()).To(ends(2, "^password +fail +new nodes may not read .*domain.groups"))
	configure(`{"domain": null}`)
	p.Expect(p.check()).To(ends(2, "^nodes +fail .*names no plugin", "^directory +skipped .*--url"))
	p.Expect(p.capw("gmsa", "spec", samba.GMSA)).To(ends(1, "no pool in namespace page has a domain.directory; give --url"))

	const secret, identity, arn = "https://shop.vault.azure.net/secrets/gmsa", "11111111-2222-3333-4444-555555555555", "arn:aws:secretsmanager:eu-west-1:111122223333:secret:gmsa-AbCdEf"
	asUser := func(user string) []string { return p.asStranger("--plugin-user", user) }
	for _, way := range []struct {
		flags               []string
		plugin, input, lack string
		config              string
	}{
		{[]string{"--key-vault-secret", secret, "--key-vault-identity", identity}, "{CCC2A336-D7F3-4818-A213-272B7924213E}", "ObjectId=" + identity + ";SecretUri=" + secret,
			"add ccg-azure-key-vault", `{"addons": [{"name": "ccg-azure-key-vault"}]}`},
		{[]string{"--aws-secret", arn}, "{859E1386-BDB4-49E8-85C7-3070B13920E1}", `{"credentialArn":"` + arn + `"}`, "the cluster is not EKS", `{"addons": null, "distribution": "eks"}`},
	} {
		p.applySpec(p.asStranger(slices.Concat(way.flags, []string{"--service-account", "shop/web"})...)...)
		p.Expect(p.podsSpec().ActiveDirectoryConfig).To(HaveKeyWithValue("HostAccountConfig", map[string]any{"PortableCcgVersion": "1", "PluginGUID": way.plugin, "PluginInput": way.input}))
		p.Expect(p.check(asUser(samba.Stranger)...)).To(ends(2, "^nodes +fail .*"+way.lack, "^password +fail +stranger may not read"))
		configure(way.config)
		p.Expect(p.check(asUser(`CORP\` + samba.PluginUser)...)).To(ends(0, "^nodes +pass", "^password +pass +ccg may read"))
	}
	p.Expect(p.samba.ManagedPassword(`CORP\`+samba.PluginUser, samba.Password)).NotTo(BeEmpty())

	stopWebhooks()
	p.Expect(p.check()).To(ends(2, "^pod +fail .*check the webhook's pods"))
}
