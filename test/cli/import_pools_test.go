package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const windowsGroup = `apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: prod, region: eu-west-1, version: "1.34"}
managedNodeGroups:
  - name: linux
  - name: win
    amiFamily: WindowsServer2022FullContainer
`

func (u *user) importEksctl(text string, args ...string) result {
	u.t.Helper()
	u.write("cluster.yaml", text)
	return u.capw(append([]string{"import", "eksctl", "-f", "cluster.yaml"}, args...)...)
}

func TestImportedPoolsAreValid(t *testing.T) {
	u := newUser(t)
	for name, command := range map[string]string{"eksctl": "eksctl", "aws": "machineset", "azure": "machineset", "vsphere": "machineset"} {
		u.write("in.yaml", u.importSample(name))
		for format, start := range map[string]string{"yaml": "apiVersion:", "json": "{"} {
			got := u.capw(append([]string{"import", command, "-f", "in.yaml", "--kubernetes-version", "v1.34.3", "-o", format, "--cluster", "other", "-n", "team", "--credentials-secret", "cloud"},
				strings.Fields(sampleDrops[name])...)...)
			u.Expect(got).To(And(HaveField("Code", 0), HaveField("Stderr", MatchRegexp(`Warning: in.yaml:\d+: \S+: not carried over: `))), name)
			u.Expect(got.Stdout).To(And(HavePrefix(start), MatchRegexp(`clusterName"?: "?other`), MatchRegexp(`namespace"?: "?team`), ContainSubstring("v1.34.3")))
			u.write("pools", got.Stdout)
			u.Expect(u.capw("validate", "-f", "pools")).To(And(HaveField("Code", 0), HaveField("Stderr", "")), name)
		}
	}
}

func TestImportRefusesGPUsOnStockImages(t *testing.T) {
	u := newUser(t)
	// The good group before it must not be printed either.
	gpu := windowsGroup + "  - name: gpu\n    amiFamily: WindowsServer2022FullContainer\n    instanceType: g4dn.2xlarge\n"
	u.Expect(u.importEksctl(gpu)).To(refusal(`cluster.yaml:10: managedNodeGroups\[2\].instanceType: .*"g4dn.2xlarge".*no GPU drivers`))
	u.Expect(u.importEksctl(gpu + "    ami: ami-0123456789abcdef0\n")).To(And(HaveField("Code", 0),
		HaveField("Stdout", MatchRegexp(`id: ami-0123456789abcdef0\n.*instanceType: g4dn.2xlarge`)),
		HaveField("Stderr", ContainSubstring(`cluster.yaml:5: managedNodeGroups[0]: skipped: "linux"`))))
	u.Expect(u.importEksctl(gpu, "--own-gpu-drivers")).To(And(HaveField("Code", 0), HaveField("Stdout", ContainSubstring("ownGPUDrivers: true"))))
}

func TestImportLosesAScriptOnlyWhenToldTo(t *testing.T) {
	u := newUser(t)
	scripted := windowsGroup + "    overrideBootstrapCommand: harden-and-join.ps1\n"
	u.Expect(u.importEksctl(scripted)).To(refusal(`cluster.yaml:8: managedNodeGroups\[1\].overrideBootstrapCommand: .*pass --drop overrideBootstrapCommand`))
	u.Expect(u.importEksctl(scripted, "--drop", "overrideBootstrapCommand")).To(And(HaveField("Code", 0),
		HaveField("Stdout", ContainSubstring("kind: MachineDeployment")), HaveField("Stderr", ContainSubstring("overrideBootstrapCommand: not carried over"))))
}

func TestImportReadsPublicKeys(t *testing.T) {
	u := newUser(t)
	const key = "AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
	allowed := windowsGroup + "    ssh: {allow: true}\n"
	u.Expect(u.importEksctl(allowed)).To(And(HaveField("Code", 0), HaveField("Stderr", MatchRegexp(`ssh.allow: not carried over: there is no file .*id_rsa.pub`))))
	u.Expect(os.Mkdir(filepath.Join(u.folder, ".ssh"), 0o700)).To(Succeed())
	u.write(".ssh/id_rsa.pub", "ssh-ed25519 "+key+"\r\n")
	u.Expect(u.importEksctl(allowed).Stdout).To(ContainSubstring(key))
	got := u.importEksctl(windowsGroup + "    ssh: {publicKeyPath: token}\n")
	u.Expect(got).To(And(refusal(`publicKeyPath: .*give one public key`), HaveField("Stderr", Not(ContainSubstring(token)))))
}

func TestImportRefusesBadFlags(t *testing.T) {
	u := newUser(t)
	u.write("in.yaml", u.importSample("azure"))
	for args, cause := range map[string]string{
		"--cluster A":                      `--cluster: .*lower-case`,
		"--drop subnets":                   `would lose no protection or script "subnets"`,
		"-n a.b":                           `--namespace: `,
		"--credentials-secret A":           `--credentials-secret: `,
		"--kubernetes-version 1.34":        `--kubernetes-version: .*v1.34.3`,
		"--subscription-id mine":           `--subscription-id: `,
		"--hybrid-overlay-url https://a/b": `hybrid-overlay-sha256`,
		"--hybrid-overlay-url https://a/b --hybrid-overlay-sha256 1": `sha256.*64 hexadecimal`,
		"-f missing.yaml": `missing.yaml: no such file`,
	} {
		u.Expect(u.capw(strings.Fields("import machineset -f in.yaml --kubernetes-version v1.34.3 " + sampleDrops["azure"] + " " + args)...)).To(refusal(cause))
	}
	u.Expect(u.capw("import", "machineset", "-f", "in.yaml")).To(refusal(`kubernetes-version`))
	u.Expect(u.capw("import", "eksctl", "-f", "in.yaml")).To(refusal(`(?s)skipped: it is not ClusterConfig.*in.yaml: holds no ClusterConfig`))
}
