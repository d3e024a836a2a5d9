package windows

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	kubeletv1 "k8s.io/kubelet/config/v1beta1"
	"sigs.k8s.io/yaml"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/layout"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/compat"
)

func readsNotices(g Gomega, input Input) bool {
	return strings.Contains(string(render(g, input).Plan), `"name": "notices"`)
}

func TestOnlyANodeInACloudWithAControllerReadsNotices(t *testing.T) {
	g := NewWithT(t)
	for _, row := range compat.Combinations {
		g.Expect(readsNotices(g, inputFor(g, row, "{}"))).To(Equal(row.Plugin != bootstrapv1.NetworkNone), "%+v", row)
		g.Expect(readsNotices(g, inputFor(g, row, "interruptions: {spot: Drain}"))).To(BeTrue(), "%+v", row)
		g.Expect(readsNotices(g, inputFor(g, row, "interruptions: {spot: Ignore, maintenance: Ignore}"))).To(BeFalse(), "%+v", row)
	}
	g.Expect(readsNotices(g, inputFor(g, compat.Combinations[0], "platform: azure"))).To(BeTrue())
	for want, change := range map[string]func(*Input){
		"vSphere: only AWS and Azure":   func(i *Input) { i.Spec.Platform = bootstrapv1.PlatformVSphere },
		"a host: only AWS and Azure":    func(i *Input) { i.Spec.Platform, i.ExistingHost = bootstrapv1.PlatformNone, true },
		"render: no controller watches": func(i *Input) { i.Controller, i.PayloadURL = nil, "https://files.example.com/payload" },
	} {
		input := inputFor(g, compat.Combinations[0], "{}")
		change(&input)
		g.Expect(string(render(g, input).Script)).NotTo(ContainSubstring("Get-Notice"), want)
		input.Spec.Interruptions.Spot = bootstrapv1.InterruptionDrain
		_, cause, _ := strings.Cut(want, ": ")
		g.Expect(Render(input)).Error().To(MatchError(ContainSubstring("spec.interruptions: Forbidden: "+cause)), want)
	}
	g.Expect(Render(inputFor(g, compat.Combinations[0], "interruptions: {maintenance: Replace}"))).Error().To(MatchError(ContainSubstring("maintenance: Unsupported")))
}

func TestGracefulShutdownIsOnWhereTheKubeletHasItAndTheUserIsSilent(t *testing.T) {
	const ours, none = "30s 10s", "0s 0s"
	for _, c := range []struct{ version, kubelet, want string }{
		{"v1.31.0", "{}", none},
		{"v1.33.0", "{}", none},
		{"v1.33.0", "{config: {featureGates: {WindowsGracefulNodeShutdown: true}}}", ours},
		{"v1.34.3", "{}", ours},
		{"v1.36.0", "{}", ours},
		{"v1.34.3", "{config: {shutdownGracePeriod: 5s}}", "5s 0s"},
		{"v1.34.3", "{config: {shutdownGracePeriod: 0s}}", none},
		{"v1.34.3", "{config: {shutdownGracePeriodByPodPriority: [{priority: 0, shutdownGracePeriodSeconds: 5}]}}", none},
		{"v1.34.3", "{config: {featureGates: {GracefulNodeShutdown: false}}}", none},
		{"v1.34.3", "{extraArgs: [{name: feature-gates, value: GracefulNodeShutdown=false}]}", none},
		{"v1.34.3", `{extraArgs: [{name: config-dir, value: 'C:\more'}]}`, none},
	} {
		g := NewWithT(t)
		input := inputFor(g, compat.Combinations[0], "kubelet: "+c.kubelet)
		input.KubernetesVersion = c.version
		output := render(g, input)
		var config kubeletv1.KubeletConfiguration
		g.Expect(yaml.UnmarshalStrict(output.Files[layout.KubeletConfig], &config)).To(Succeed())
		g.Expect(config.ShutdownGracePeriod.Duration.String()+" "+config.ShutdownGracePeriodCriticalPods.Duration.String()).To(Equal(c.want), "%+v", c)
		// The kubelet hears of a shutdown only as the service of this name.
		g.Expect(string(output.Plan)).To(MatchRegexp(`"name": "kubelet",[^}]*kubelet.exe --windows-service`))
	}
}
