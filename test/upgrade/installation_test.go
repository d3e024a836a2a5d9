//go:build upgrade

// Package upgrade runs the last release on the rig. make test-upgrade builds that release, and runs TestUpgrade.
package upgrade

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/armsim"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/rig"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/tools"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/winhost"
)

var release = flag.String("release", "", "The folder that hack/last-release.sh prints.")

// The Cluster has the name that the docs use.
const namespace, cluster = "default", "prod"

// installation is the release on the rig, with a cluster that it has attached.
type installation struct {
	*WithT
	*rig.Rig

	t *testing.T
	// home is the user's working folder.
	home  string
	began time.Time

	server       *winhost.Host
	ssh          *winhost.SSHServer
	serverBefore []string
}

func install(t *testing.T) *installation {
	t.Helper()
	if *release == "" {
		t.Fatal("-release is not set; run make test-upgrade")
	}
	i := &installation{WithT: NewWithT(t), t: t, home: t.TempDir(), began: time.Now()}
	i.SetDefaultEventuallyTimeout(3 * time.Minute)
	i.SetDefaultEventuallyPollingInterval(500 * time.Millisecond)
	i.Rig = must(rig.StartReleased(t.Context(), filepath.Join(*release, "bin")))
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-interrupted
		i.Stop()
		os.Exit(130)
	}()
	t.Cleanup(i.Stop)
	t.Cleanup(i.explainFailure)
	go wait.UntilWithContext(t.Context(), i.sendHeartbeats, 10*time.Second)

	i.write("workload.kubeconfig", i.Workload.KubeconfigData)
	i.write("azure-ca.crt", i.Clouds["azure"].(*armsim.ARM).CAPEM)
	// In a pod, the release could not connect unless its user granted this.
	i.inWorkload("create", "clusterrole", "by-hand", "--verb=get", "--resource=pods")
	i.inWorkload("create", "clusterrolebinding", "by-hand", "--clusterrole=by-hand", "--serviceaccount=kube-system:capw")
	i.run(i.capw("attach", cluster, "--workload-kubeconfig", "workload.kubeconfig", "--edge"))
	i.step("The release is installed, and has attached a cluster")
	return i
}

func (i *installation) step(done string) {
	i.t.Helper()
	i.t.Logf("%3.0fs %s", time.Since(i.began).Seconds(), done)
}

// sendHeartbeats speaks for the light hosts, which send none.
func (i *installation) sendHeartbeats(ctx context.Context) {
	var nodes corev1.NodeList
	// A beat that is lost is made up for by the next.
	_ = i.Workload.List(ctx, &nodes)
	for _, node := range nodes.Items {
		_, _ = i.Workload.Clients.CoreV1().Nodes().Patch(ctx, node.Name, types.StrategicMergePatchType, fmt.Appendf(nil,
			`{"status":{"conditions":[{"type":"Ready","lastHeartbeatTime":%q}]}}`, time.Now().UTC().Format(time.RFC3339)), metav1.PatchOptions{}, "status")
	}
}

func (i *installation) explainFailure() {
	if !i.t.Failed() {
		return
	}
	const conditions = `jsonpath={range .items[*]}{.kind} {.metadata.name}:{range .status.conditions[?(@.status!="True")]} {.type} {.reason} {.message};{end}{"\n"}{end}`
	objects, _ := i.Management.Kubectl(context.Background(), "", "get", "cluster-api", "-o", conditions)
	i.t.Log(objects)
	for label, provider := range i.Management.Providers {
		text, _ := os.ReadFile(provider.Log)
		i.t.Logf("%s logged:\n%s", label, text[max(0, len(text)-3000):])
	}
	for _, host := range i.World.Hosts() {
		if host.Step() != "" {
			i.t.Log(host.Logs())
		}
	}
}

func (i *installation) write(name string, content []byte) string {
	path := filepath.Join(i.home, name)
	i.Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(Succeed())
	i.Expect(os.WriteFile(path, content, 0o600)).To(Succeed())
	return path
}

// command has nothing of this machine's environment. On its PATH are clusterctl, kubectl and the capw that is installed.
func (i *installation) command(program string, args ...string) *exec.Cmd {
	var path []string
	for _, tool := range []string{must(i.Program("capw")), tools.Path("clusterctl"), tools.Path("kubectl")} {
		path = append(path, filepath.Dir(tool))
	}
	command := exec.CommandContext(i.t.Context(), program, args...)
	command.Dir, command.Env = i.home, append(i.ClusterctlEnv(), "HOME="+i.Folder, "PATH="+strings.Join(path, ":"), "KUBECONFIG="+i.Management.Kubeconfig,
		"SSL_CERT_FILE="+filepath.Join(i.home, "azure-ca.crt"), "AWS_EC2_METADATA_DISABLED=true")
	return command
}

func (i *installation) capw(args ...string) *exec.Cmd {
	return i.command(must(i.Program("capw")), args...)
}

func (i *installation) run(command *exec.Cmd) string {
	i.t.Helper()
	output, err := command.CombinedOutput()
	i.Expect(err).NotTo(HaveOccurred(), "%s\n%s", command, output)
	return string(output)
}

func (i *installation) kubectl(args ...string) string {
	i.t.Helper()
	output, err := i.Management.Kubectl(i.t.Context(), "", args...)
	i.Expect(err).NotTo(HaveOccurred())
	return output
}

func (i *installation) inWorkload(args ...string) string {
	i.t.Helper()
	return i.kubectl(append([]string{"--kubeconfig", i.Workload.Kubeconfig}, args...)...)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
