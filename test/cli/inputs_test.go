package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/tools"
)

func inputs(u *user, kind string) []string {
	files, err := filepath.Glob(filepath.Join(tools.Root(), "test", "cli", "testdata", kind, "*.yaml"))
	u.Expect(files, err).NotTo(BeEmpty())
	return files
}

func TestGoodInputsRender(t *testing.T) {
	u := newUser(t)
	for _, file := range inputs(u, "good") {
		u.Expect(u.renderFile(file)).To(And(HaveField("Code", 0), HaveField("Stdout", ContainSubstring("$Bundle"))), file)
	}
}

func TestBadInputsAreRefusedByName(t *testing.T) {
	u := newUser(t)
	for _, file := range inputs(u, "bad") {
		text, err := os.ReadFile(file)
		u.Expect(err).NotTo(HaveOccurred())
		name, _, _ := strings.Cut(strings.TrimPrefix(string(text), "# names: "), "\n")
		got := u.capw("validate", "-f", file, "--kubernetes-version", "v1.34.3")
		u.Expect(got).To(And(HaveField("Code", 1), HaveField("Stdout", "")), file)
		u.Expect(strings.ReplaceAll(got.Stderr, file, "")).To(ContainSubstring(name))
	}
}
