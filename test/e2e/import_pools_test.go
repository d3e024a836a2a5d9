package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/tools"
)

func TestImportedPoolsAreAdmitted(t *testing.T) {
	t.Parallel()
	g, management := expect(t), theRig(t).Management
	capw := must(tools.BuildOnce("cmd/capw"))(t)
	for sample, command := range map[string]string{
		"eksctl":  "eksctl --drop iam.withAddonPolicies --drop ssh.sourceSecurityGroupIds",
		"aws":     "machineset --drop lifecycleHooks",
		"azure":   "machineset --drop dataDisks.deletionPolicy --drop managedIdentity --drop subnet",
		"vsphere": "machineset",
	} {
		file := filepath.Join(tools.Root(), "internal", "cli", "importer", "testdata", sample+".yaml")
		args := append(strings.Fields("import "+command), "-f", file, "--kubernetes-version", "v1.34.3", "--credentials-secret", "cloud")
		pools := string(must(exec.CommandContext(t.Context(), capw, args...).Output())(t))
		// A dry run passes the schemas and every webhook, Cluster API's too.
		said := must(management.Kubectl(t.Context(), pools, "create", "--validate=strict", "--dry-run=server", "-f", "-"))(t)
		g.Expect(strings.Split(strings.TrimSpace(said), "\n")).To(And(
			HaveLen(strings.Count(pools, "\nkind: ")), HaveEach(HaveSuffix("created (server dry run)")), ContainElement(HavePrefix("machinedeployment."))), sample)
	}
}
