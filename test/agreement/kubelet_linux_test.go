package agreement

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/compat"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/tools"
)

// kubelet runs the real one as far as its checks of flags and config go. Next it reads its kubeconfig, which is missing.
// It would set the machine up only after that, and after reaching a runtime, which is missing too. It is never root.
type kubelet struct {
	folder, version string
	user            *syscall.Credential
	// config is CAPW's.
	config []byte
}

func newKubelet(t *testing.T) *kubelet {
	t.Helper()
	g := NewWithT(t)
	// The parents of t.TempDir and of the tools may be closed to another user.
	folder, err := os.MkdirTemp("", "kubelet")
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(os.RemoveAll(folder)).To(Succeed()) })
	k := &kubelet{folder: folder}
	g.Expect(exec.CommandContext(t.Context(), "install", "-m", "755", tools.Path("kubelet"), folder).Run()).To(Succeed())
	if os.Geteuid() == 0 {
		const nobody = 65534
		k.user = &syscall.Credential{Uid: nobody, Gid: nobody}
		g.Expect(os.Chown(folder, nobody, nobody)).To(Succeed())
	}
	k.version = strings.TrimPrefix(strings.TrimSpace(k.run(t.Context(), "--version")), "Kubernetes ")
	k.config, err = yaml.YAMLToJSON(filesOf(g, k.version, bootstrapv1.Runtime{})[`C:\k\kubelet-config.yaml`])
	g.Expect(err).NotTo(HaveOccurred())
	return k
}

func (k *kubelet) run(ctx context.Context, arguments ...string) string {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, filepath.Join(k.folder, "kubelet"), arguments...)
	command.Dir, command.Env, command.SysProcAttr = k.folder, []string{}, &syscall.SysProcAttr{Credential: k.user}
	output, err := command.CombinedOutput()
	if command.ProcessState == nil {
		return err.Error()
	}
	return string(output)
}

// configWith is the file that a node would get. For settings that CAPW refuses, they are merged over its own.
func (k *kubelet) configWith(theirs []byte, args []bootstrapv1.Arg) ([]byte, error) {
	if output, err := render(k.version, bootstrapv1.Runtime{}, bootstrapv1.Kubelet{Config: &runtime.RawExtension{Raw: theirs}, ExtraArgs: args}); err == nil {
		return yaml.YAMLToJSON(output.Files[`C:\k\kubelet-config.yaml`])
	}
	// CAPW's periods yield to any of the user's.
	ours, err := jsonpatch.MergePatch(k.config, []byte(`{"shutdownGracePeriod": null, "shutdownGracePeriodCriticalPods": null}`))
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch(ours, theirs)
}

// refusal is what the kubelet says, or nothing if it got as far as the kubeconfig.
func (k *kubelet) refusal(ctx context.Context, name string, s settings) (string, error) {
	theirs, err := json.Marshal(s.config)
	if err != nil {
		return "", err
	}
	config, err := k.configWith(theirs, s.args)
	if err != nil {
		return "", err
	}
	at := filepath.Join(k.folder, name)
	if err := os.WriteFile(at+".json", config, 0o644); err != nil { //nolint:gosec // The kubelet may be another user.
		return "", err
	}
	var arguments []string
	for _, arg := range s.args {
		arguments = append(arguments, "--"+arg.Name+"="+arg.Value)
	}
	// These come last, so that no setting can undo them.
	output := k.run(ctx, append(arguments, "--config="+at+".json", "--kubeconfig="+at+".missing", "--bootstrap-kubeconfig=", "--client-ca-file=",
		"--container-runtime-endpoint=unix://"+at+".missing", "--root-dir="+at, "--cert-dir="+at, "--volume-plugin-dir="+at, "--lock-file=")...)
	if strings.Contains(output, "stat "+at+".missing: no such file") {
		return "", nil
	}
	return "refused: " + output[:min(len(output), 1500)], nil
}

var complaint = regexp.MustCompile(`(?m)pool\.yaml:(\d+)\b.*$`)

// refusalsOfCAPW gives one file with a config on every other line to capw validate.
func refusalsOfCAPW(t *testing.T, kubernetes string, batch []settings) map[int]string {
	t.Helper()
	g, folder := NewWithT(t), t.TempDir()
	var documents []string
	for i, s := range batch {
		document, err := json.Marshal(map[string]any{
			"apiVersion": bootstrapv1.GroupVersion.String(), "kind": "WindowsBootstrapConfig", "metadata": map[string]any{"name": fmt.Sprint("case-", i)},
			"spec": map[string]any{"kubelet": map[string]any{"config": s.config, "extraArgs": s.args}},
		})
		g.Expect(err).NotTo(HaveOccurred())
		documents = append(documents, "---\n"+string(document)+"\n")
	}
	g.Expect(os.WriteFile(filepath.Join(folder, "pool.yaml"), []byte(strings.Join(documents, "")), 0o600)).To(Succeed())
	capw, err := tools.BuildOnce("cmd/capw")
	g.Expect(err).NotTo(HaveOccurred())
	command := exec.CommandContext(t.Context(), capw, "validate", "-f", "pool.yaml", "--kubernetes-version", kubernetes)
	command.Dir, command.Env = folder, []string{"HOME=" + folder}
	output, err := command.CombinedOutput()
	refusals := map[int]string{}
	for _, match := range complaint.FindAllStringSubmatch(string(output), -1) {
		line, _ := strconv.Atoi(match[1])
		refusals[(line-1)/2] += match[0] + "\n"
	}
	g.Expect(err != nil).To(Equal(len(refusals) > 0), string(output))
	return refusals
}

func TestValidateAgreesWithTheKubelet(t *testing.T) {
	tools.Require(t)
	k, random := newKubelet(t), seeded(t)
	minor := version.MustParse(k.version).Minor()
	cases := append(generateSettings(t, random, minor), everyGate(minor))

	byKubelet, group := make([]string, len(cases)), errgroup.Group{}
	group.SetLimit(4)
	for i, s := range cases {
		group.Go(func() (err error) {
			byKubelet[i], err = k.refusal(t.Context(), strconv.Itoa(i), s)
			return err
		})
	}
	NewWithT(t).Expect(group.Wait()).To(Succeed())

	const batchSize = 25
	refused := 0
	for first := 0; first < len(cases); first += batchSize {
		batch := cases[first:min(first+batchSize, len(cases))]
		byCAPW := refusalsOfCAPW(t, k.version, batch)
		refused += len(byCAPW)
		for i, s := range batch {
			if (byCAPW[i] == "") != (byKubelet[first+i] == "") {
				t.Errorf("config %v with flags %v\ncapw: %s\nkubelet: %s", s.config, s.args, byCAPW[i], byKubelet[first+i])
			}
		}
	}
	t.Logf("kubelet %s: %d cases, of which %d are refused", k.version, len(cases), refused)
	NewWithT(t).Expect(min(refused, len(cases)-refused)).To(BeNumerically(">", len(cases)/5), "both verdicts must be common")
}

// everyGate sets each gate of the table to its default.
func everyGate(minor uint) settings {
	gates := map[string]bool{}
	for name, history := range compat.KubeletGates {
		if gate, exists := history.In(minor); exists {
			gates[name] = gate.Default
		}
	}
	return settings{config: map[string]any{"featureGates": gates}, args: []bootstrapv1.Arg{}}
}

func TestTablesHaveTheKubeletsGatesAndFlags(t *testing.T) {
	tools.Require(t)
	g, k := NewWithT(t), newKubelet(t)
	help, minor := k.run(t.Context(), "--help"), version.MustParse(k.version).Minor()

	listed := regexp.MustCompile(`(\w+)=true\|false \((ALPHA|BETA) - default=(\w+)\)`).FindAllStringSubmatch(help, -1)
	g.Expect(len(listed)).To(BeNumerically(">", 100))
	for _, match := range listed {
		if gate, _ := compat.KubeletGates[match[1]].In(minor); !strings.HasPrefix(match[1], "AllAlpha") && match[1] != "AllBeta" {
			g.Expect([]string{strings.ToUpper(gate.Stage), strconv.FormatBool(gate.Default)}).To(Equal(match[2:]), match[1])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(compat.KubeletFlags)) {
		_, exists := compat.KubeletFlags[name].In(minor)
		if isListed := regexp.MustCompile(`(?m)^\s+--` + name + `\s`).MatchString(help); !strings.HasPrefix(name, "windows-") && name != "logging-format" {
			g.Expect(exists).To(Equal(isListed), name)
		}
	}
}
