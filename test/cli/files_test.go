package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/tools"
)

// fileReader is a command with a clean file of one document, which has a quoted "2022".
type fileReader struct {
	clean string
	run   func(file string) result
}

func (u *user) importSample(name string) string {
	u.t.Helper()
	text, err := os.ReadFile(filepath.Join(tools.Root(), "internal", "cli", "importer", "testdata", name+".yaml"))
	u.Expect(err).NotTo(HaveOccurred())
	return string(text)
}

// sampleDrops has the flags that accept what each of the importer's samples loses.
var sampleDrops = map[string]string{
	"eksctl": "--drop iam.withAddonPolicies --drop ssh.sourceSecurityGroupIds",
	"aws":    "--drop lifecycleHooks",
	"azure":  "--drop dataDisks.deletionPolicy --drop managedIdentity --drop subnet",
}

func (u *user) fileReaders() map[string]fileReader {
	labelled := config + "      kubelet: {labels: {release: \"2022\"}}\n      preJoin:\n        - name: a\n          script: |\n            'Zürich'\n            'b'\n"
	return map[string]fileReader{
		"validate": {labelled, func(file string) result { return u.capw("validate", "-f", file) }},
		"render":   {labelled, func(file string) result { return u.renderFile(file) }},
		"import eksctl": {strings.Replace(u.importSample("eksctl"), `"2019"`, `"2022"`, 1), func(file string) result {
			return u.capw(append(strings.Fields("import eksctl "+sampleDrops["eksctl"]), "-f", file)...)
		}},
		"import machineset": {u.importSample("aws"), func(file string) result {
			return u.capw(append(strings.Fields("import machineset --kubernetes-version v1.34.3 "+sampleDrops["aws"]), "-f", file)...)
		}},
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	u := newUser(t)
	for command, reader := range u.fileReaders() {
		run := func(text string) result {
			u.write("in.yaml", text)
			return reader.run("in.yaml")
		}
		clean, want := reader.clean, run(reader.clean)
		u.Expect(want).To(And(HaveField("Code", 0), HaveField("Stdout", Not(BeEmpty()))), command)
		asJSON, err := yaml.YAMLToJSON([]byte(clean))
		u.Expect(err).NotTo(HaveOccurred())
		crlf := strings.ReplaceAll(clean, "\n", "\r\n")
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		u.Expect(err).NotTo(HaveOccurred())
		for form, text := range map[string]string{
			"byte order mark": "\ufeff" + clean,
			"UTF-16":          utf16,
			"CRLF":            crlf,
			"empty documents": "---\n# nothing\n---\n---\n" + clean + "---\n",
			"anchors":         strings.Replace(clean, `release: "2022"`, `<<: [&a {release: &b "2022"}, *a], release: *b`, 1),
			"JSON":            string(asJSON),
			"List":            `{"apiVersion": "v1", "kind": "List", "items": [` + string(asJSON) + `]}`,
		} {
			u.Expect(text).NotTo(Equal(clean))
			u.Expect(run(text)).To(And(HaveField("Code", 0), HaveField("Stdout", want.Stdout)), "%s: %s", command, form)
		}

		// An import writes the value anew, but a pool goes to kubectl as it is.
		if unquoted := run(strings.Replace(clean, `"2022"`, "2022", 1)); strings.HasPrefix(command, "import") {
			u.Expect(unquoted).To(Equal(want), command)
		} else {
			u.Expect(unquoted).To(refusal(`in.yaml:9: .*release.*in quotes`), command)
		}

		bomb := "a0: &a0 [x, x]\n"
		for i := range 60 {
			bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		}
		for text, cause := range map[string]string{
			clean + "kind: Other\n":                `in.yaml:\d+: duplicate key "kind", which is also on line 2`,
			`{"kind": "A", ` + string(asJSON[1:]):  `in.yaml:1: duplicate field "kind"`,
			clean + strings.Repeat("#", 10<<20):    `in.yaml: is larger than 10 MB`,
			clean + bomb:                           `in.yaml:1: its aliases expand to more than 10 MB`,
			strings.Replace(clean, "ü", "\xfc", 1): `in.yaml:\d+: is not UTF-8`,
		} {
			u.Expect(run(text)).To(refusal(cause), command)
		}
	}
}

func refusal(cause string) OmegaMatcher {
	return And(HaveField("Code", 1), HaveField("Stdout", ""), HaveField("Stderr", MatchRegexp(cause)))
}
