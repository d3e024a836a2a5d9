package e2e

import (
	"archive/zip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/kube"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/link"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/winhost"
)

// bundle returns the files that capw logs --bundle wrote.
func (o *operator) bundle(machine string, args ...string) map[string]string {
	o.t.Helper()
	path, files := filepath.Join(o.t.TempDir(), "win.zip"), map[string]string{}
	o.Expect(o.capw("logs", append(args, machine, "--bundle", path)...)).To(exitsWith(0, "Wrote"))
	o.Expect(must(os.Stat(path))(o.t).Mode().Perm()).To(BeEquivalentTo(0o600))
	archive := must(zip.OpenReader(path))(o.t)
	for _, file := range archive.File {
		files[file.Name] = string(must(io.ReadAll(must(file.Open())(o.t)))(o.t))
	}
	o.Expect(archive.Close()).To(Succeed())
	return files
}

func expectClean(g Gomega, files map[string]string, secrets ...string) {
	for name, text := range files {
		for _, secret := range append(secrets, "\x1b") {
			g.Expect(strings.Contains(text, secret) && !strings.Contains(name, "screenshot")).To(BeFalse(), "%s has %.12q", name, secret)
		}
	}
}

// checkLogsOfJoinedNode takes a host whose config has a secret, and whose bootstrap log has a line.
func checkLogsOfJoinedNode(p *pool, o *operator, machine string, host *winhost.Host, secret, line string) {
	const snapshot, kubeletLog = `C:\var\log\capw\snapshot.gz`, `C:\var\log\kubelet\kubelet.log`
	own := []string{"--workload-kubeconfig", p.Workload.Kubeconfig}
	logs := func(args ...string) operatorResult { return o.capw("logs", append(append(args, own...), machine)...) }
	p.Eventually(func() operatorResult { return logs() }).WithPolling(2 * time.Second).Should(exitsWith(0, line, "The bootstrap is done"))
	p.Expect(host.IsPrivate(snapshot)).To(BeTrue())
	p.Expect(o.capw("logs", machine)).To(isRefusedWith("has joined.*--workload-kubeconfig"), "the Cluster's stored kubeconfig would do, and is not the user's")

	p.Expect(host.Write(kubeletLog, []byte("\x1b[2Jnow with "+secret+"\n"))).To(Succeed())
	p.Expect(logs("--service", "kubelet")).To(exitsWith(0, `now with \[hidden\]`))
	p.Expect(host.Write(`C:\var\log\kube-proxy\kube-proxy.log`, []byte("Syncing\n"))).To(Succeed())
	p.Expect(logs("--service", "network")).To(exitsWith(0, "Syncing"))
	p.Expect(logs("--service", "csi-proxy")).To(isRefusedWith("does not run that"))

	files := o.bundle(machine, own...)
	p.Expect(files).To(And(
		HaveKeyWithValue("node/events-system.log", ContainSubstring("Saw [hidden]")), HaveKeyWithValue("node/hns-networks.txt", MatchRegexp("(?i)overlay")),
		HaveKeyWithValue("node/kubelet.log", ContainSubstring("now with")), HaveKeyWithValue("why.txt", MatchRegexp("Node .* registered")),
		HaveKeyWithValue("objects/windowsbootstrapconfig.yaml", ContainSubstring("script: '[hidden]'")),
		HaveKey("objects/node.yaml"), HaveKey("objects/machine.yaml"), HaveKey("objects/windowsmachine.yaml"), Not(HaveKey("missing.txt")),
	))
	expectClean(p, files, secret)
	p.Expect(logs("--bundle", o.write("exists.zip", "mine"))).To(isRefusedWith("exists"))

	p.t.Log("The right to see Nodes is not enough")
	name := p.name + "-viewer"
	for _, args := range [][]string{
		{"serviceaccount", name, "-n", "default"}, {"clusterrole", name, "--verb=get", "--resource=nodes"},
		{"clusterrolebinding", name, "--clusterrole", name, "--serviceaccount", "default:" + name},
	} {
		must(p.Workload.Kubectl(p.t.Context(), "", append([]string{"create"}, args...)...))(p.t)
	}
	both := map[string]*rest.Config{"management": p.Management.Config, "viewer": must(p.Workload.AsServiceAccount(p.t.Context(), "default", name))(p.t)}
	viewer := []string{"--kubeconfig", o.write("both", string(must(kube.Kubeconfig(both, "management"))(p.t))), "--workload-context", "viewer"}
	p.Expect(o.capw("logs", append(viewer, machine)...)).To(isRefusedWith("you need the right to get nodes/proxy"))
	p.Expect(o.bundle(machine, viewer...)).To(And(HaveKeyWithValue("missing.txt", ContainSubstring("nodes/proxy")), HaveKey("objects/node.yaml")))
}

func checkLogsOfDeadKubelet(p *pool, o *operator, machine string, host *winhost.Host, secret string) {
	p.t.Log("A node whose kubelet is down sends its logs")
	host.Break("kubelet")
	// This spares the wait for the node controller.
	silent := mergePatch(`{"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}`)
	p.Eventually(host.Arguments).WithArguments("kubelet").Should(BeNil())
	p.Expect(p.Workload.Status().Patch(p.t.Context(), p.node(host.ComputerName()), silent)).To(Succeed())
	logs := func() operatorResult {
		return o.capw("logs", machine, "--workload-kubeconfig", p.Workload.Kubeconfig, "--service", "kubelet")
	}
	p.Eventually(logs).WithPolling(5 * time.Second).WithTimeout(3 * time.Minute).Should(exitsWith(0, `now with \[hidden\]`))
	p.Expect(logs().Stderr).To(ContainSubstring("from a snapshot"))
	expectClean(p, o.bundle(machine, "--workload-kubeconfig", p.Workload.Kubeconfig), secret)
}

func TestANodeThatCannotReachItsServerSaysSoOnTheConsole(t *testing.T) {
	t.Parallel()
	for cloud, screenshot := range map[string]string{"aws": "cloud/screenshot.jpg", "azure": "cloud/screenshot.bmp", "vsphere": "cloud/screenshot.png"} {
		t.Run(cloud, func(t *testing.T) {
			t.Parallel()
			// The name of an Azure VM keeps only the start of its pool's.
			name := "off" + cloud[:2]
			p, o := newPoolOn(t, cloud, name, 1), newOperator(t, name)
			uplink := must(link.Start(strings.TrimPrefix(p.Workload.Config.Host, "https://")))(t)
			t.Cleanup(uplink.Close)
			p.config.Cluster.APIServer = "https://" + uplink.Address()
			p.prepareHosts(func(*winhost.Host) { uplink.Cut() })
			p.create()
			machine := p.awaitInfrastructure("^True")[0].Name
			p.awaitBootstrap("WaitingForReport")
			p.Eventually(p.hosts).Should(HaveLen(1))
			p.Eventually(func() string {
				p.hosts()[0].RunOutWaits()
				return p.hosts()[0].Logs()
			}).Should(ContainSubstring("Waited"))
			p.Eventually(p.hosts()[0].TaskIsRunning).Should(BeFalse())
			p.Expect(p.Management.Status().Patch(t.Context(), &p.configs()[0], mergePatch(`{"status": {"deadline": %q}}`, time.Now().Format(time.RFC3339)))).To(Succeed())

			cause := "No report reaches " + p.config.Cluster.APIServer + ` \(.+\)\. Step (host|payload): Failed: Waited`
			p.awaitBootstrap("^False NeverReported: .*The script says on the console: " + cause)
			token := p.token(machine)
			p.Expect(p.Scale(t.Context(), 0)).To(Succeed())
			p.Eventually(p.machines).Should(BeEmpty())
			o.Expect(o.capw("why", machine)).To(exitsWith(2, "State: +NeverRan", "Kept: +console, screenshot", cause))
			o.Expect(o.capw("logs", machine)).To(isRefusedWith("--service can be console"))
			o.Expect(o.capw("logs", machine, "--service", "console")).To(exitsWith(0, cause))
			files := o.bundle(machine)
			o.Expect(files).To(And(HaveKey(screenshot), HaveKey("cloud/console.log")))
			expectClean(o, files, token)
		})
	}
}
