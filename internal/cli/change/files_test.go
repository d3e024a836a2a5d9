package change

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows"
	"github.com/capw-project/cluster-api-provider-windows/internal/cli/manifest"
)

const inline = `content: '{"environment": "example"}'`

func example(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("../../../examples/" + name + ".yaml")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(text)
}

// edit fails for a replacement that finds nothing to replace.
func edit(t *testing.T, text string, replacements ...string) string {
	t.Helper()
	for i := 0; i+1 < len(replacements); i += 2 {
		NewWithT(t).Expect(text).To(ContainSubstring(replacements[i]))
		text = strings.ReplaceAll(text, replacements[i], replacements[i+1])
	}
	return text
}

func read(t *testing.T, text string) *manifest.File {
	t.Helper()
	file, err := manifest.Read("-", strings.NewReader(text))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return file
}

func noExtension() Extension {
	return func(context.Context, *manifest.File, client.Reader, *clusterv1.Machine) (windows.Extension, error) {
		return nil, nil
	}
}

func printed(t *testing.T, report *Report) string {
	t.Helper()
	var out strings.Builder
	NewWithT(t).Expect(report.Write(&out)).To(Succeed())
	return out.String()
}

func diff(t *testing.T, old, now string) (*Report, string) {
	t.Helper()
	report, err := (&Comparer{NewExtension: noExtension}).Files(t.Context(), read(t, old), read(t, now))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return report, printed(t, report)
}

func TestWhatOnlyLooksDifferentIsNoChange(t *testing.T) {
	old := example(t, "pool-aws")
	for _, now := range []string{
		old, strings.ReplaceAll(old, "\n", "\r\n"), edit(t, old, "      files:", "      proxy: {}\n      files:"),
		edit(t, old, "metadata:\n  name: win\n", "status: {}\nmetadata:\n  name: win\n  namespace: prod\n  uid: a\n  resourceVersion: '7'\n  annotations: {}\n"),
	} {
		report, text := diff(t, old, now)
		NewWithT(t).Expect(text).To(Equal("Pool win\n  No change.\n"))
		NewWithT(t).Expect(report.Changed).To(BeFalse())
	}
}

func TestEachChangeHasItsEffect(t *testing.T) {
	const version, replicas = "version: v1.34.3", "replicas: 3"
	for name, c := range map[string]struct {
		edits, wanted []string
		replaced      int
		onlyNew       bool
	}{
		"size":      {[]string{replicas, "replicas: 5"}, []string{"~ spec.replicas: 3 -> 5", "Replaces no Machine.\n", "from 3 to 5 Machines"}, 0, false},
		"in place":  {[]string{version, version + "\n      minReadySeconds: 5"}, []string{"+ spec.template.spec.minReadySeconds: 5", "Replaces no Machine.\n"}, 0, false},
		"version":   {[]string{version, "version: v1.34.4"}, []string{"Step download: changed", "v1.34.4/bin/windows/amd64/kubelet.exe", "Replaces 3 of 3", "newest version of the image"}, 3, false},
		"shrinking": {[]string{version, "version: v1.34.4", replicas, "replicas: 1"}, []string{"Replaces 1 of 3"}, 1, false},
		"zone":      {[]string{version, version + "\n      failureDomain: eu-west-1b"}, nil, 3, false},
		"restart":   {[]string{replicas, replicas + "\n  rollout: {after: '2099-01-01T00:00:00Z'}"}, []string{"start at 2099-01-01"}, 3, false},
		"file":      {[]string{`"example"`, `"prod"`}, []string{`File C:\app\settings.json: changed`, `+ {"environment": "prod"}`, "capw roll win -f FILE", "edit is refused."}, 3, false},
		"hook":      {[]string{"name: greet", "name: wave"}, []string{"Step postJoin/wave: added", "Step postJoin/greet: removed"}, 3, false},
		"label":     {[]string{"      kubelet:\n", "      kubelet:\n        labels: {example.com/team: shop}\n"}, []string{"+ spec.template.spec.kubelet.labels[example.com/team]: shop", "Step kubelet: changed"}, 3, false},
		"spot":      {[]string{"m5a.large", "m5a.large\n        spot: {}"}, []string{"+ spec.template.spec.aws.spot: {}"}, 3, false},
		"fixed AMI": {[]string{`{release: "2022", installation: Core}`, "{id: ami-01}"}, []string{"and no newer one"}, 3, false},
		"login":     {[]string{"name: aws}", "name: other}"}, []string{"reaches only new Machines"}, 0, true},
		"paused":    {[]string{version, "version: v1.34.4", replicas, replicas + "\n  paused: true"}, []string{"until you run clusterctl alpha rollout resume"}, 3, false},
		"on delete": {[]string{version, "version: v1.34.4", replicas, replicas + "\n  rollout: {strategy: {type: OnDelete}}"}, []string{"only when you delete it"}, 3, false},
		"new names": {[]string{"WindowsMachineTemplate, name: win", "WindowsMachineTemplate, name: big", "WindowsMachineTemplate\nmetadata:\n  name: win", "WindowsMachineTemplate\nmetadata:\n  name: big", "m5a.large", "m5a.xlarge"}, []string{"WindowsMachineTemplate big: changed\n    ~ spec.template.spec.aws.instanceType: m5a.large -> m5a.xlarge\n  Replaces 3 of 3 Machines.\n  The new"}, 3, false},
	} {
		t.Run(name, func(t *testing.T) {
			g, old := NewWithT(t), example(t, "pool-aws")
			report, text := diff(t, old, edit(t, old, c.edits...))
			for _, wanted := range c.wanted {
				g.Expect(text).To(ContainSubstring(wanted))
			}
			g.Expect(report.Changed).To(BeTrue())
			g.Expect(report.Pools).To(ConsistOf(And(HaveField("Replaced", c.replaced), HaveField("OnlyNewMachines", c.onlyNew), HaveField("Problems", BeEmpty()))), text)
		})
	}
}

func TestPoolsOfOtherMachines(t *testing.T) {
	for name, remark := range map[string]string{
		"pool-hosts": "keeps its Windows", "pool-vsphere": "no newer one", "pool-azure": "newest version",
		"bootstrap-only-aws": "provider of the AWSMachineTemplate", "bootstrap-only-azure": "AzureMachineTemplate", "bootstrap-only-vsphere": "VSphereMachineTemplate",
	} {
		old := example(t, name)
		_, text := diff(t, old, edit(t, old, "v1.34.3", "v1.34.4"))
		NewWithT(t).Expect(text).To(And(ContainSubstring(remark), MatchRegexp(`Replaces (\d) of \d`), ContainSubstring("Step download: changed")), name)
	}
}

func TestNoSecretIsShownInAnyForm(t *testing.T) {
	g := NewWithT(t)
	pool := edit(t, example(t, "pool-aws"), inline, "encoding: base64\n          contentFrom: {secret: {name: login, key: file}}", "      files:", `      proxy: {https: "http://proxy.example:3128", secretRef: {name: login}}
      domain: {name: corp.example, secretRef: {name: login}}
      runtime: {registries: [{host: registry.example, secretRef: {name: login}}]}
      files:`)
	with := func(password string) string {
		return pool + "---\n{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {username: someone, password: " + password + ", file: " + base64.StdEncoding.EncodeToString([]byte(password)) + "}}"
	}
	report, text := diff(t, with("marker-one"), with("marker-two"))
	g.Expect(text).To(ContainSubstring("~ data.password: [hidden] -> [hidden]"))
	g.Expect(report.Pools[0].Files).To(And(HaveLen(3), HaveEach(HaveField("Lines", []string{hidden}))), text)
	g.Expect(report.Pools[0]).To(And(HaveField("OnlyNewMachines", true), HaveField("Steps", ConsistOf(HaveField("Name", "proxy-login")))))

	// So the output says nothing of the values but that they differ.
	for _, old := range []string{with("marker-one"), example(t, "pool-aws")} {
		first, _ := diff(t, old, with("marker-two"))
		second, _ := diff(t, old, with("quite-another-and-longer"))
		wanted, err := json.Marshal(first)
		g.Expect(json.Marshal(second)).To(Equal(wanted), "%v", err)
	}
	_, text = diff(t, edit(t, with("marker-one"), "kind: Secret, metadata", "kind: secret, metadata"), edit(t, with("marker-two"), "kind: Secret, metadata", "kind: secret, metadata"))
	g.Expect(text).To(And(ContainSubstring(hidden), Not(ContainSubstring("marker"))))
	report, _ = diff(t, with("same"), edit(t, with("same"), "stringData: {username: someone,", "data: {username: c29tZW9uZQ==}, stringData: {"))
	g.Expect(report.Changed).To(BeFalse())
}

func TestWhatLooksSecretInATemplateIsHidden(t *testing.T) {
	old := example(t, "pool-aws")
	for _, script := range []string{`$password = 'marker'`, `ConvertTo-SecureString "marker" -AsPlainText`, "curl.exe https://files.example/a?code=marker", "git clone https://me:marker@git.example"} {
		_, text := diff(t, old, edit(t, old, `Write-Output "$env:CAPW_NODE_NAME has joined"`, script))
		NewWithT(t).Expect(text).To(And(ContainSubstring(hidden), Not(ContainSubstring("marker"))))
	}
}

func TestAConfigMapShowsItsLinesAndReachesOnlyNewMachines(t *testing.T) {
	pool := edit(t, example(t, "pool-aws"), inline, "contentFrom: {configMap: {name: app, key: k}}")
	with := func(value string) string {
		return pool + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {k: \"a\\nb\\n" + value + "\\n\"}}"
	}
	g := NewWithT(t)
	_, text := diff(t, with("c"), with(`d\e[2J`))
	g.Expect(text).To(And(ContainSubstring("      b\n    - c\n    + d\n"), ContainSubstring("only new Machines. To bring it to all, apply it and run: capw roll win")))
	_, text = diff(t, with("c"), with(strings.Repeat(`x\n`, 5000)))
	g.Expect(text).To(ContainSubstring("more than 3000 lines"))
	_, text = diff(t, pool, with("c"))
	g.Expect(text).To(ContainSubstring("ConfigMap app is not compared"))
}

func TestFilesThatLackAPartOfThePool(t *testing.T) {
	g, whole := NewWithT(t), example(t, "pool-aws")
	_, templates, _ := strings.Cut(whole, "---\n")
	_, text := diff(t, templates, edit(t, templates, `"example"`, `"prod"`))
	g.Expect(text).To(And(ContainSubstring(`+ {"environment": "prod"}`), ContainSubstring("Replaces every Machine.")))
	_, text = diff(t, templates, whole)
	g.Expect(text).To(ContainSubstring("A new pool of 3 Machines"))
	_, text = diff(t, whole, templates)
	g.Expect(text).To(ContainSubstring("The new file has no such pool"))
}

func TestTheOrderOfHooksCounts(t *testing.T) {
	with := func(hooks string) string {
		return edit(t, example(t, "pool-aws"), "      postJoin:\n", "      postJoin:\n"+hooks)
	}
	const a, b = "        - {name: a, script: a}\n", "        - {name: b, script: b}\n"
	_, text := diff(t, with(a+b), with(b+a))
	NewWithT(t).Expect(text).To(And(ContainSubstring("postJoin (order): [a][b][greet] -> [b][a][greet]"), ContainSubstring("now runs after postJoin/b")))
}

func TestBadFilesNameTheFix(t *testing.T) {
	old := example(t, "pool-aws")
	for wanted, now := range map[string]string{
		"holds no object":     "# nothing",
		"unknown field":       edit(t, old, "postJoin", "afterJoin"),
		"write one zone":      edit(t, old, "version: v1.34.3", "version: v1.34.3\n      failureDomain: a,b"),
		"a pool for each":     edit(t, old, "version: v1.34.3", "version: v1.34.3\n      failureDomain: [a, b]"),
		"a pool has no more":  edit(t, old, "version: v1.34.3", "version: v1.34.3\n      failureDomain: a b"),
		"write a whole":       edit(t, old, "replicas: 3", "replicas: three"),
		"a metadata.name":     old + "---\n{apiVersion: v1, kind: Secret}",
		"Secret s is malform": old + "---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: 'not base64'}}",
	} {
		_, err := (&Comparer{NewExtension: noExtension}).Files(t.Context(), read(t, old), read(t, now))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(wanted)))
	}
}
