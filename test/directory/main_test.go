// Package directory tests the product on the rig, beside a real domain controller.
package directory

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/lighthost"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/rig"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/suite"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/winhost"
	"github.com/capw-project/cluster-api-provider-windows/test/samba"
)

var shared = suite.Shared[*rig.Rig]{Start: rig.StartShared}

func TestMain(m *testing.M) { shared.Main(m, 3) }

// pool is one test's, in a namespace of the same name. Its config has a directory.
type pool struct {
	*rig.Pool
	*WithT

	t      *testing.T
	rig    *rig.Rig
	samba  *samba.Server
	name   string
	folder string
	config *bootstrapv1.WindowsBootstrapConfigSpec
}

// newPool has as many hosts with PowerShell as asked for, and then light ones.
func newPool(t *testing.T, cloud, name string, fullHosts int) *pool {
	t.Helper()
	p := &pool{WithT: NewWithT(t), t: t, samba: samba.For(t), rig: shared.For(t), name: name, folder: t.TempDir()}
	p.SetDefaultEventuallyTimeout(3 * time.Minute)
	p.SetDefaultEventuallyPollingInterval(300 * time.Millisecond)
	var err error
	p.Pool, err = p.rig.NewPool(cloud, name, name)
	p.Expect(err).NotTo(HaveOccurred())
	p.Deployment.Spec.Replicas, p.config = new(int32(0)), &p.ConfigTemplate.Spec.Template.Spec
	*p.config = bootstrapv1.WindowsBootstrapConfigSpec{Domain: bootstrapv1.Domain{
		Name: samba.Domain, OU: samba.Unit, Groups: []string{samba.Hosts}, Directory: bootstrapv1.Directory{
			URL: samba.URL, SecretRef: bootstrapv1.SecretReference{Name: "directory"},
			CA: bootstrapv1.Content{ContentFrom: bootstrapv1.ContentSource{Secret: bootstrapv1.KeyReference{Name: "directory", Key: "ca.crt"}}},
		},
	}}
	p.rig.PrepareHosts(name+"-", func(host *winhost.Host) {
		if host.DomainController, fullHosts = p.samba, fullHosts-1; fullHosts < 0 {
			lighthost.Prepare(true, func(err error) { t.Error(err) })(host)
		} else if cloud == "azure" {
			host.Build = "26100"
		}
	})
	t.Cleanup(func() {
		for _, host := range p.hosts() {
			if host.PowerOff(); t.Failed() {
				t.Log(host.Logs())
			}
		}
	})
	return p
}

func (p *pool) create(password string) {
	p.Expect(p.Create(p.t.Context())).To(Succeed())
	p.Expect(p.Management.Create(p.t.Context(), p.login(password))).To(Succeed())
}

func (p *pool) login(password string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.name, Name: "directory"},
		StringData: map[string]string{"username": samba.Delegate, "password": password, "ca.crt": string(p.samba.CA)},
	}
}

func (p *pool) hosts() []*winhost.Host { return p.rig.Hosts(p.name + "-") }

func (p *pool) accounts() ([]samba.Account, error) { return p.samba.Computers(p.name + "-") }

// scale returns when each Machine's bootstrap, as "Status Reason: message", matches a pattern.
func (p *pool) scale(replicas int, pattern string) {
	p.t.Helper()
	p.Expect(p.Scale(p.t.Context(), replicas)).To(Succeed())
	p.await(replicas, pattern)
}

func (p *pool) await(replicas int, pattern string) {
	p.t.Helper()
	p.Eventually(func(g Gomega) {
		machines, err := p.Machines(p.t.Context())
		g.Expect(len(machines), err).To(Equal(replicas))
		for _, machine := range machines {
			c := conditions.Get(&machine, clusterv1.MachineBootstrapConfigReadyCondition)
			g.Expect(c).NotTo(BeNil())
			if c.Reason == bootstrapv1.StepFailedReason && !strings.Contains(pattern, c.Reason) {
				StopTrying(c.Message).Now()
			}
			g.Expect(fmt.Sprintf("%s %s: %s", c.Status, c.Reason, c.Message)).To(MatchRegexp(pattern))
		}
	}).Should(Succeed())
}

// expectHidden looks in all that an operator can see.
func (p *pool) expectHidden(secret string) {
	p.t.Helper()
	visible, err := p.Management.Kubectl(p.t.Context(), "", "get", "cluster-api,events,configmaps", "-n", p.name, "-o", "json")
	p.Expect(err).NotTo(HaveOccurred())
	log, err := os.ReadFile(p.Management.Providers["bootstrap-windows"].Log)
	p.Expect(err).NotTo(HaveOccurred())
	for _, host := range p.hosts() {
		visible += host.Logs()
	}
	p.Expect(strings.Contains(visible+string(log), secret)).To(BeFalse())
}

type result struct {
	Code           int
	Stdout, Stderr string
}

func (p *pool) capw(args ...string) result {
	p.t.Helper()
	program, err := p.rig.Program("capw")
	p.Expect(err).NotTo(HaveOccurred())
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(p.t.Context(), program, append(args, "-n", p.name)...)
	command.Dir, command.Env, command.Stdout, command.Stderr = p.folder, []string{"KUBECONFIG=" + p.Management.Kubeconfig, "HOME=" + p.folder}, &stdout, &stderr
	// The exit code tells.
	_ = command.Run()
	p.t.Logf("capw %s\n%s%s", strings.Join(args, " "), &stdout, &stderr)
	return result{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// asStranger returns the flags that name the directory, for a user without rights.
func (p *pool) asStranger(args ...string) []string { return p.as(samba.Stranger, args...) }

func (p *pool) as(user string, args ...string) []string {
	p.Expect(os.WriteFile(filepath.Join(p.folder, "ca.pem"), p.samba.CA, 0o600)).To(Succeed())
	p.Expect(os.WriteFile(filepath.Join(p.folder, "password"), []byte("\ufeff"+samba.Password+"\r\n"), 0o600)).To(Succeed())
	return append(args, "--url", samba.URL, "--ca-file", "ca.pem", "--username", user, "--password-file", "password")
}

// ends matches a result by its exit code, and by a pattern for each of some lines.
func ends(code int, lines ...string) OmegaMatcher {
	matchers := []OmegaMatcher{HaveField("Code", code)}
	for _, line := range lines {
		matchers = append(matchers, Or(HaveField("Stdout", MatchRegexp("(?m)"+line)), HaveField("Stderr", MatchRegexp("(?m)"+line))))
	}
	return And(matchers...)
}
