package validate

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"
	logsv1 "k8s.io/component-base/logs/api/v1"
	kubeletv1 "k8s.io/kubelet/config/v1beta1"

	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/compat"
)

// checkGates leaves all gates that are set in the config. The kubelet judges those of its flags by themselves first.
func (s *kubeletSettings) checkGates() {
	own, path := settings.OwnGates(s.spec, compat.ForMinor(s.release)), s.path.Child("config", "featureGates")
	s.checkGateNames(path, s.config.FeatureGates, own)
	if i, isFlag := s.flagOf["featureGates"]; isFlag {
		path = s.path.Child("extraArgs").Index(i).Child("value")
		s.checkGateNames(path, s.flagGates, own)
	}
	maps.Copy(own, s.config.FeatureGates)
	maps.Copy(own, s.flagGates)
	s.config.FeatureGates = own

	for _, set := range []map[string]bool{s.flagGates, s.config.FeatureGates} {
		if gate, need := s.unmetNeed(set); gate != "" {
			s.invalid(path, field.OmitValueType{}, "the gate %s is on and needs %s, so the kubelet would exit; turn both on, or both off", gate, need)
			return
		}
	}
}

func (s *kubeletSettings) checkGateNames(path *field.Path, set, own map[string]bool) {
	for _, name := range slices.Sorted(maps.Keys(set)) {
		history := compat.KubeletGates[name]
		gate, exists := history.In(s.release)
		switch _, isOwn := own[name]; {
		case name == "AllAlpha" || name == "AllBeta":
		case len(history) == 0:
			s.unheardOf(path, field.OmitValueType{}, "gate "+name)
		case !exists:
			s.invalid(path, field.OmitValueType{}, "the kubelet %s and would exit; remove it", whyAbsent(history, s.release, "the gate "+name))
		case gate.Locked && set[name] != gate.Default:
			s.invalid(path, field.OmitValueType{}, "the gate %s is locked to %t in kubelet 1.%d, which would exit; remove it", name, gate.Default, s.release)
		case isOwn && set[name]:
			s.invalid(path, field.OmitValueType{}, "cri-dockerd does not work with the gate %s; remove it, or use containerd", name)
		}
	}
}

func (s *kubeletSettings) unmetNeed(set map[string]bool) (name, need string) {
	if len(set) == 0 {
		return "", ""
	}
	for _, name := range slices.Sorted(maps.Keys(compat.KubeletGates)) {
		gate, _ := compat.KubeletGates[name].In(s.release)
		for _, need := range gate.Needs {
			if !s.isOffIn(set, name) && s.isOffIn(set, need) {
				return name, need
			}
		}
	}
	return "", ""
}

// isOffIn is false for a gate that the release lacks, since its feature has most likely become permanent.
func (s *kubeletSettings) isOffIn(set map[string]bool, name string) bool {
	gate, exists := compat.KubeletGates[name].In(s.release)
	return exists && !gate.IsOn(name, set)
}

func (s *kubeletSettings) isOff(gate string) bool { return s.isOffIn(s.config.FeatureGates, gate) }

func (s *kubeletSettings) checkGatedFields() {
	c := &s.config
	needs := func(isUsed bool, fields, gate string) {
		s.refuseIf(isUsed && s.isOff(gate), fields, "needs the feature gate %s, which is off in this kubelet 1.%d; turn it on, or remove the setting", gate, s.release)
	}
	needs(c.CPUCFSQuotaPeriod != nil && c.CPUCFSQuotaPeriod.Duration != 100*time.Millisecond, "cpuCFSQuotaPeriod", "CustomCPUCFSQuotaPeriod")
	needs(c.ImageMaximumGCAge.Duration != 0, "imageMaximumGCAge", "ImageMaximumGCAge")
	needs(c.ShutdownGracePeriod.Duration > 0, "shutdownGracePeriod", "GracefulNodeShutdown")
	needs(len(c.ShutdownGracePeriodByPodPriority) > 0, "shutdownGracePeriodByPodPriority", "GracefulNodeShutdownBasedOnPodPriority")
	needs(c.MemorySwap.SwapBehavior != "", "memorySwap.swapBehavior", "NodeSwap")
	needs(c.CrashLoopBackOff.MaxContainerRestartPeriod != nil, "crashLoopBackOff.maxContainerRestartPeriod", "KubeletCrashLoopBackOffMax")
	needs(c.ImagePullCredentialsVerificationPolicy != "", "imagePullCredentialsVerificationPolicy", "KubeletEnsureSecretPulledImages")
	needs(c.EnableSystemLogQuery != nil && *c.EnableSystemLogQuery, "enableSystemLogQuery", "NodeLogQuery")
	needs(c.Tracing != nil, "tracing", "KubeletTracing")
	needs(c.TopologyManagerPolicyOptions != nil, "topologyManagerPolicyOptions", "TopologyManagerPolicyOptions")
	needs(c.MemoryReservationPolicy == kubeletv1.TieredReservationMemoryReservationPolicy, "memoryReservationPolicy", "MemoryQoS")
	needs(s.release >= 37 && c.MemoryThrottlingFactor != nil && *c.MemoryThrottlingFactor != 0.9, "memoryThrottlingFactor", "MemoryQoS")
	needs(c.Logging.Format == "json", "logging.format", "LoggingBetaOptions")
	routing := func(format string, options *logsv1.OutputRoutingOptions) {
		needs(options.SplitStream, "logging.options."+format+".splitStream", "LoggingAlphaOptions")
		needs(!options.InfoBufferSize.IsZero(), "logging.options."+format+".infoBufferSize", "LoggingAlphaOptions")
	}
	routing("text", &c.Logging.Options.Text.OutputRoutingOptions)
	routing("json", &c.Logging.Options.JSON.OutputRoutingOptions)
	s.refuseIf(c.ServerTLSBootstrap && s.isOff("RotateKubeletServerCertificate"), "featureGates",
		"turns off RotateKubeletServerCertificate, which the node needs to ask for a serving certificate; leave it on, or set serverTLSBootstrap to false")
}
