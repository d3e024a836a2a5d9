package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capw-project/cluster-api-provider-windows/internal/workload/autoscaler"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/ec2sim"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/lighthost"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/rig"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/tools"
)

// awaitSuccessor waits until a pool of one has another Machine than the given one, and returns it.
func (p *pool) awaitSuccessor(of string) clusterv1.Machine {
	p.t.Helper()
	p.Eventually(p.machines, "3m").Should(ConsistOf(And(HaveField("Name", Not(Equal(of))), HaveField("Status.NodeRef.Name", Not(BeEmpty())))))
	return p.awaitBootstrap("^True")[0]
}

func TestAChangeIsShownAndRolled(t *testing.T) {
	t.Parallel()
	p, o := newPool(t, "changed", 1), newOperator(t, "changed")
	p.SetDefaultEventuallyTimeout(3 * time.Minute)
	p.prepareHosts(lighthost.Prepare(false, func(err error) { t.Error(err) }))
	p.kubectl("create", "namespace", p.name)
	for _, object := range []client.Object{&p.Kubeconfig, &p.Credentials, &p.Attached, &p.Cluster} {
		p.Expect(p.Management.Create(t.Context(), object)).To(Succeed())
	}
	text := string(must(os.ReadFile(filepath.Join(tools.Root(), "examples", "pool-vsphere.yaml")))(t)) +
		"---\n{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {k: marker-1}}\n"
	edit := func(changes ...string) string {
		for i := 0; i < len(changes); i += 2 {
			p.Expect(text).To(ContainSubstring(changes[i]))
		}
		text = strings.NewReplacer(changes...).Replace(text)
		return o.write("pool.yaml", text)
	}
	capw := func(command string, args ...string) operatorResult {
		result := o.capw(command, args...)
		p.Expect(result.Stdout + result.Stderr).NotTo(ContainSubstring("marker"))
		return result
	}
	file := edit("name: win", "name: changed", "vcenter.example.com", p.rig.VCenter.Server+"\n        thumbprint: "+p.rig.VCenter.Thumbprint,
		`content: '{"environment": "example"}'`, "contentFrom: {secret: {name: app, key: k}}", "spec:\n  clusterName: workload\n  replicas: 3",
		"  annotations: {"+clusterv1.AutoscalerMinSizeAnnotation+": '1', "+clusterv1.AutoscalerMaxSizeAnnotation+": '3'}\nspec:\n  clusterName: workload\n  deletion: {order: Oldest}")
	o.Expect(capw("diff", "-f", file)).To(exitsWith(2, "A new pool of 1 Machine"))
	p.kubectl("apply", "--server-side", "-f", file)
	first := p.awaitSuccessor("")
	hint := func(name string) string {
		p.get(p.name, &p.Deployment)
		return p.Deployment.Annotations[autoscaler.Prefix+name]
	}
	p.Eventually(hint).WithArguments("cpu").Should(Equal("3500m"))

	t.Log("Neither defaults nor what the controllers write are a change")
	o.Expect(capw("diff", "-f", file)).To(exitsWith(0, "No change"))
	o.Expect(capw("diff", "-f", o.write("dump.yaml", p.kubectl("get", "md,wbct,wmt", "-o", "yaml")))).To(exitsWith(0, "No change"))
	o.Expect(capw("roll", p.name, "-f", file)).To(exitsWith(0, "No change"))
	o.Expect(capw("diff", "-f", edit("\n  deletion: {order: Oldest}", ""))).To(exitsWith(2, "- spec.deletion.order: Oldest", `Replaces no Machine\.\n`))
	o.Expect(capw("roll", p.name, "-f", file)).To(exitsWith(0, `Replaces no Machine\.\n`))

	o.Expect(capw("diff", "-f", o.write("typo.yaml", strings.Replace(text, "  selector:", "  replica: 1\n  selector:", 1)))).To(isRefusedWith(`typo.yaml:\d+: MachineDeployment changed: unknown field "spec.replica"; correct`))

	t.Log("A changed Secret outdates the Machine, and a roll replaces it")
	o.Expect(capw("diff", "-f", edit("marker-1", "marker-2"))).To(exitsWith(2, `settings.json: changed\s+\[hidden\]`, "reaches only new Machines"))
	p.kubectl("patch", "secret", "app", "-p", `{"stringData": {"k": "marker-2"}}`)
	p.kubectl("wait", "wbc", "--all", "--for=condition=ContentUpToDate=False", "--timeout=1m")
	o.Expect(capw("status")).To(And(exitsWith(0, first.Name+" .* Joined,Outdated "), HaveField("Stderr", ContainSubstring("Secret app (key k); to replace it, run capw roll changed"))))
	p.kubectl("patch", "md", p.name, "--type=merge", "-p", `{"spec": {"paused": true}}`)
	o.Expect(capw("roll", p.name)).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("the pool is paused"))))
	p.kubectl("patch", "md", p.name, "--type=merge", "-p", `{"spec": {"paused": null}}`)
	o.Expect(capw("roll", p.name)).To(exitsWith(0, "Replaces 1 of 1 Machine", "no newer one"))
	second := p.awaitSuccessor(first.Name)
	o.Expect(capw("status")).To(And(exitsWith(0, " Joined "), HaveField("Stderr", "")))
	o.Expect(capw("diff", "-f", file)).To(exitsWith(0, "No change"))

	t.Log("What could not join is not rolled out")
	o.Expect(capw("roll", p.name, "-f", edit("v1.34.3", "v1.35.0"))).To(And(HaveField("Code", 1), HaveField("Stderr", MatchRegexp("nothing was changed.*cannot join"))))

	t.Log("Edited templates get new names")
	edit("v1.35.0", "v1.34.3", "cpus: 4", "cpus: 6", "      kubelet:\n", "      kubelet:\n        labels: {team: shop}\n", "marker-2", "marker-3")
	o.Expect(capw("diff", "-f", file)).To(exitsWith(2, "cpus: 4 -> 6", "Step kubelet: changed", "Replaces 1 of 1 Machine", "the edit is refused"))
	o.Expect(capw("roll", p.name, "-f", file, "--dry-run")).To(exitsWith(0, "Replaces 1 of 1 Machine"))
	p.Expect(strings.Fields(p.kubectl("get", "wbct,wmt", "-o", "name"))).To(HaveLen(2))
	o.Expect(capw("roll", p.name, "-f", file)).To(And(exitsWith(0, "Replaces 1 of 1 Machine"), HaveField("Stderr", MatchRegexp(`Stored WindowsMachineTemplate changed as changed-\w{6}`))))
	third := p.awaitSuccessor(second.Name)
	o.Expect(capw("diff", "-f", file)).To(exitsWith(0, "No change", "kubectl apply would roll the pool back"))
	p.Expect(p.configs()[0].Status.Conditions).To(ContainElement(HaveField("Reason", "UpToDate")))

	t.Log("The autoscaler's hints have followed, and the Node is as they say")
	p.Eventually(hint).WithArguments("cpu").Should(Equal("5500m"))
	p.Expect(hint("taints")).To(Equal("os=windows:NoSchedule"))
	p.Expect(hint("labels")).To(And(ContainSubstring("team=shop"), ContainSubstring("kubernetes.io/os=windows")))
	p.Expect(p.node(third.Status.NodeRef.Name).Labels).To(And(HaveKeyWithValue("team", "shop"), HaveKeyWithValue("windows.cluster.x-k8s.io/pool", p.name)))
	p.Expect(p.Management.ApplyYAML(t.Context(), string(must(os.ReadFile(filepath.Join(tools.Root(), "examples", "autoscaler", "rbac.yaml")))(t)))).To(Succeed())
	p.Eventually(p.Management.Kubectl).WithArguments(t.Context(), "", "get", "wmt", "-A", "--as=system:serviceaccount:kube-system:cluster-autoscaler").Should(ContainSubstring("changed-"))

	p.Expect(p.Scale(t.Context(), 0)).To(Succeed())
	p.Eventually(p.machines).Should(BeEmpty())
}

func TestAPoolIsSpreadOverZonesAndDescribedWhileEmpty(t *testing.T) {
	t.Parallel()
	p, o := newPoolOn(t, "aws", "spread", 0), newOperator(t, "spread")
	p.SetDefaultEventuallyTimeout(2 * time.Minute)
	p.create()
	p.kubectl("wait", "cluster/workload", "--for=jsonpath={.status.initialization.controlPlaneInitialized}=true", "--timeout=3m")
	subnets := p.Cloud.(*ec2sim.EC2).Subnets
	zones := []string{"web", "--like", p.name, "--failure-domain", ec2sim.Zone, "--failure-domain", ec2sim.OtherZone, "--label", "team=web", "--min-replicas", "0", "--max-replicas", "5"}
	o.Expect(o.capw("pool", zones...)).To(isRefusedWith("--subnet-id takes a subnet for each zone"))
	printed := o.capw("pool", append(zones, "--subnet-id", subnets[ec2sim.Zone]+","+subnets[ec2sim.OtherZone])...)
	o.Expect(printed).To(exitsWith(0))
	file := o.write("web.yaml", printed.Stdout)
	p.kubectl("apply", "-f", file)
	for zone, most := range map[string]string{ec2sim.Zone: "3", ec2sim.OtherZone: "2"} {
		p.Eventually(func() map[string]string {
			var deployment clusterv1.MachineDeployment
			p.get("web-"+zone, &deployment)
			return deployment.Annotations
		}).Should(And(
			HaveKeyWithValue(clusterv1.AutoscalerMaxSizeAnnotation, most), HaveKeyWithValue(autoscaler.Prefix+"memory", "5644Mi"),
			HaveKeyWithValue(autoscaler.Prefix+"labels", MatchRegexp("windows-build=10.0.20348,team=web,.*zone="+zone)),
		))
	}
	o.Expect(o.capw("diff", "-f", file)).To(exitsWith(0, "(?s)No change.*No change"))

	o.write("web.yaml", strings.ReplaceAll(printed.Stdout, "team: web", "team: shop"))
	o.Expect(o.capw("roll", "web-"+ec2sim.Zone, "-f", file)).To(exitsWith(0, "Neither compared nor applied.*web-"+ec2sim.OtherZone))
	o.Expect(o.capw("diff", "-f", file)).To(exitsWith(2, "(?s)No change.*team: web -> shop"))
	p.Expect(p.machines()).To(BeEmpty())
}

// testChangingAPoolOfAClass takes the Cluster that testTopology leaves, whose class has the template two-taints.
func testChangingAPoolOfAClass(t *testing.T, m *rig.Management, name string) {
	t.Helper()
	o := newOperator(t, name)
	o.SetDefaultEventuallyTimeout(time.Minute)
	kubectl := func(args ...string) string {
		return must(m.Kubectl(t.Context(), "", append(args, "--namespace", name)...))(t)
	}
	capw := func(command string, args ...string) operatorResult {
		return o.capw(command, append(args, "--kubeconfig", m.Kubeconfig)...)
	}
	edited := func(object, from, to string) string {
		text := kubectl("get", object, "-o", "yaml")
		o.Expect(text).To(ContainSubstring(from))
		return o.write("edited.yaml", strings.ReplaceAll(text, from, to))
	}
	ofPool := func(kind, path string) string {
		return kubectl("get", kind, "-l", clusterv1.ClusterTopologyMachineDeploymentNameLabel+"=win", "-o", "jsonpath={.items[*]."+path+"}")
	}
	kubectl("patch", "clusterclass", "windows-aws", "--type=json", "-p", `[{"op": "add", "path": "/spec/workers/machineDeployments/1/rollout", "value": {"strategy": {"type": "OnDelete"}}}]`)
	o.Eventually(ofPool).WithArguments("md", "spec.rollout.strategy.type").Should(Equal("OnDelete"))
	pool := ofPool("md", "metadata.name")

	o.Expect(capw("diff", "-f", edited("cluster/"+name, "m6a.xlarge", "m6a.xlarge"))).To(exitsWith(0, "Pool "+pool, "No change"))
	o.Expect(capw("diff", "-f", edited("cluster/"+name, "m6a.xlarge", "m6a.2xlarge"))).To(exitsWith(2, "Pool "+pool, "Replaces up to"))
	o.Expect(capw("diff", "-f", edited("wbct/two-taints", "key: edited", "key: again"))).To(exitsWith(2, `\+ +key: again`, "Replaces up to"))
	o.Expect(capw("roll", pool, "-f", filepath.Join(o.folder, "edited.yaml"))).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("belongs to ClusterClass windows-aws"))))

	const revision = `metadata.annotations.machinedeployment\.clusters\.x-k8s\.io/revision`
	before := ofPool("md", revision)
	o.Expect(capw("roll", pool)).To(exitsWith(0, "OnDelete"))
	o.Eventually(ofPool).WithArguments("md", revision).ShouldNot(Equal(before))
	o.Expect(ofPool("md", "spec.rollout.after")).NotTo(BeEmpty())
	o.Expect(ofPool("md", "spec.rollout.strategy.type")).To(Equal("OnDelete"), "the class's strategy must outlive the roll")

	t.Log("The topology controller leaves the roll alone when it next writes the MachineDeployment")
	after := ofPool("md", "spec.rollout.after")
	kubectl("patch", "clusterclass", "windows-aws", "--type=json", "-p", `[{"op": "add", "path": "/spec/workers/machineDeployments/1/minReadySeconds", "value": 7}]`)
	o.Eventually(ofPool).WithArguments("md", "spec.template.spec.minReadySeconds").Should(Equal("7"))
	o.Expect(ofPool("md", "spec.rollout.after")).To(Equal(after))
	o.Expect(capw("diff", "-f", edited("cluster/"+name, "m6a.xlarge", "m6a.xlarge"))).To(exitsWith(0, "No change"))
}
