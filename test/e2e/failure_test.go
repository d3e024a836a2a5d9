package e2e

import (
	"os"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/winhost"
)

func TestFailedStepIsExplainedOnTheMachine(t *testing.T) {
	t.Parallel()
	const password = "marker-licence-key"
	p, o := newPool(t, "failing", 1), newOperator(t, "failing")
	p.prepareHosts(func(host *winhost.Host) {
		host.LogEvent(time.Now().Add(-time.Hour), "System", "Agent", "Before the bootstrap")
		host.LogEvent(time.Now().Add(time.Hour), "System", "Agent", "")
		host.LogEvent(time.Now().Add(time.Hour), "System", "Agent", "Saw "+password)
	})
	p.Credentials.StringData["licence"] = password
	source := bootstrapv1.ContentSource{Secret: bootstrapv1.KeyReference{Name: p.Credentials.Name, Key: "licence"}}
	p.config.Files = []bootstrapv1.File{{Path: `C:\agent\licence`, Content: bootstrapv1.Content{ContentFrom: source}}}
	p.config.PreJoin = []bootstrapv1.PreJoinHook{{Hook: bootstrapv1.Hook{Name: "count", Script: `Add-Content C:\agent\runs x
"Waiting with $(Get-Content C:\agent\licence)"
while (-not (Test-Path C:\go-on)) { Start-Sleep -Seconds 1 }`}}}
	p.config.PostJoin = []bootstrapv1.Hook{{Name: "agent", Script: `1..300 | ForEach-Object { "Line of output $_" }
Write-Output "Activating with $(Get-Content C:\agent\licence) and $(Get-Content C:\ProgramData\capw\token)"
if (-not (Test-Path C:\agent\fixed)) { throw 'The licence server said no' }`}}
	p.create()

	t.Log("The log comes while a hook hangs")
	hanging := p.awaitBootstrap("Step preJoin/count is running")[0].Name
	p.Eventually(p.hosts()[0].Logs).Should(ContainSubstring("Waiting with"))
	p.Eventually(func() operatorResult {
		p.hosts()[0].PassMinute()
		return o.capw("logs", hanging, "--workload-kubeconfig", p.Workload.Kubeconfig)
	}).WithPolling(5 * time.Second).WithTimeout(2 * time.Minute).Should(exitsWith(0, `(?s)Step preJoin/count\n.*Waiting with \[hidden\]`))
	p.Expect(p.hosts()[0].Write(`C:\go-on`, nil)).To(Succeed())

	machine := p.awaitBootstrap("^False StepFailed")[0]
	p.Expect(p.kubectl("describe", "machine", machine.Name)).To(And(
		ContainSubstring("Step postJoin/agent failed: The hook exited with code 1. Line 3: The licence server said no"),
		ContainSubstring("Activating with [hidden] and [hidden]"),
		MatchRegexp(`Warning +StepFailed`),
	))
	host, token := p.hosts()[0], p.token(machine.Name)
	life := p.configs()[0].Status.Token
	p.Expect(life.ExpirationTime.Sub(life.IssueTime.Time).Hours()).To(BeNumerically("~", 24, 0.1))
	taints := func() []corev1.Taint { return p.node(host.ComputerName()).Spec.Taints }
	p.Consistently(taints).Should(ContainElement(corev1.Taint{Key: bootstrapv1.StartupTaintKey, Effect: corev1.TaintEffectNoSchedule}))
	p.Expect(host.Has(successMarker)).To(BeFalse())
	p.Expect(string(host.Read(`C:\agent\licence`))).To(Equal(password))
	p.Expect(host.IsPrivate(`C:\agent\licence`)).To(BeTrue())
	p.Expect(must(winhost.Unbundle(host.UserData))(t)).NotTo(HaveKey("plan.json"), "content from a Secret stays out of user data")
	p.expectHidden(password, token)

	t.Log("Its logs follow the report")
	const wholeLog = `(?s)Step host\n.*Line of output 1\n.*Line of output 300\n.*Activating with \[hidden\]`
	p.Eventually(func() map[string]string { return o.bundle(machine.Name) }).Should(HaveKey("node/hns-networks.txt"))
	p.Expect(o.capw("logs", machine.Name)).To(exitsWith(0, wholeLog))
	files := o.bundle(machine.Name)
	p.Expect(files).To(And(HaveKeyWithValue("node/events-system.log", ContainSubstring("Saw [hidden]")), HaveKeyWithValue("node/hns-networks.txt", MatchRegexp("(?i)overlay")), HaveKey("node/kubelet.log")))
	expectClean(p, files, password, token, "Before the bootstrap")

	t.Log("The token still works, so a restart tries again")
	p.Expect(host.Write(`C:\agent\fixed`, nil)).To(Succeed())
	host.Reboot()
	p.awaitBootstrap("^True")
	p.Expect(host.Has(`C:\var\log\capw\snapshot.gz`)).To(BeTrue(), "the log is there from the moment of the join")
	p.Eventually(taints).Should(BeEmpty())
	p.Expect(string(host.Read(`C:\agent\runs`))).To(Equal("x\n"))
	p.Expect(os.ReadDir(host.Path(`C:\agent`))).To(HaveLen(3))

	checkLogsOfJoinedNode(p, o, machine.Name, host, password, wholeLog)
	checkLogsOfDeadKubelet(p, o, machine.Name, host, password)

	t.Log("A namespace goes, though its WindowsMachine cannot be deleted before its Machine")
	p.kubectl("delete", "namespace", p.Namespace(), "--timeout=3m")
	p.Expect(p.vms()).To(BeEmpty())
	p.Eventually(func() []string { return p.leftovers(host.ComputerName()) }).Should(BeEmpty())
}
