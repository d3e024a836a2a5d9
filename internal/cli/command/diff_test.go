package command

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestDiffOfAPoolAtAnEdgeSite(t *testing.T) {
	g := NewWithT(t)
	example, err := os.ReadFile("../../../examples/pool-vsphere.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	old := strings.Replace(string(example), "      files:", "      artifacts: {mirror: 'https://mirror.example'}\n      files:", 1) + `---
apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
kind: WindowsEdgeSite
metadata: {name: shop}
spec: {clusterName: workload, selector: {matchLabels: {pool: win}}, hub: {version: v0.1.0, port: 10261}}
`
	diff := func(from, to string) (string, error) {
		folder := t.TempDir()
		before, after := filepath.Join(folder, "old.yaml"), filepath.Join(folder, "new.yaml")
		g.Expect(errors.Join(os.WriteFile(before, []byte(old), 0o600), os.WriteFile(after, []byte(strings.ReplaceAll(old, from, to)), 0o600))).To(Succeed()) //nolint:gosec // The paths are the test's own.
		return runCapw(t, "diff", before, after)
	}
	g.Expect(diff("10261", "10261")).To(ContainSubstring("No change"))

	shown, err := diff("10261", "10262")
	g.Expect(err).To(BeAssignableToTypeOf(finding{}), "which is exit code 2")
	g.Expect(shown).To(MatchRegexp(`(?s)WindowsEdgeSite shop: changed.*\+ listen: 127.0.0.1:10262.*reaches only new Machines`))
	shown, _ = diff("v1.34.3", "v1.34.4")
	g.Expect(shown).To(MatchRegexp(`(?s)Replaces 3 of 3.*uplink must be up`))
}
