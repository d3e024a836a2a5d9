package windowsbootstrapconfig

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
)

var (
	stepDuration = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "capw_bootstrap_step_duration_seconds", Help: "How long the steps took that a node finished, recorded when its bootstrap ends.",
		Buckets: []float64{1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800},
	}, []string{"step"})
	joinDuration = prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "capw_bootstrap_join_duration_seconds", Help: "The time from a Machine's creation until its script is done and it has a Node.",
		Buckets: []float64{30, 60, 120, 180, 240, 300, 420, 600, 900, 1200, 1800, 2700, 3600, 7200},
	})
	failures = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "capw_bootstrap_failures_total", Help: "Times that NodeBootstrapped became False, by the last reported step and the condition's reason.",
	}, []string{"step", "reason"})

	knownSteps = strings.Fields(`payload host record adapters disk vmware-tools proxy proxy-login trust time features ssh download install firewall
		rename domain domain-password reboot files runtime pull identity preJoin address switch route eks iam service-proxy addresses capw-hub client-ca kubelet network watch kube-proxy
		cni pod-rules ports repair addon postJoin snapshot notices`)
)

func registerMetrics() error {
	// Prometheus sees no increase in a series that begins with its first failure.
	for _, step := range append([]string{"none", "other"}, knownSteps...) {
		for _, reason := range []string{
			bootstrapv1.StepFailedReason, bootstrapv1.NodeNameInUseReason, bootstrapv1.InvalidReportReason, bootstrapv1.NeverReportedReason,
			bootstrapv1.DeadlineExceededReason, bootstrapv1.TokenExpiredReason, bootstrapv1.TokenRevokedReason, bootstrapv1.VMLostReason,
		} {
			failures.WithLabelValues(step, reason)
		}
	}
	return errors.Join(metrics.Registry.Register(stepDuration), metrics.Registry.Register(joinDuration), metrics.Registry.Register(failures))
}

// stepLabel bounds the number of series: users name hooks, and a node can report any name.
func stepLabel(step string) string {
	switch kind, _, _ := strings.Cut(step, "/"); {
	case step == "":
		return "none"
	case slices.Contains(knownSteps, kind):
		return kind
	default:
		return "other"
	}
}

// measureOutcome is called once in a Machine's life, when its outcome has been stored.
func (s *scope) measureOutcome() {
	for _, step := range s.config.Status.Progress.Steps {
		stepDuration.WithLabelValues(stepLabel(step.Name)).Observe(float64(step.Seconds))
	}
	if s.outcome() == bootstrapv1.BootstrappedReason {
		joinDuration.Observe(time.Since(s.machine.CreationTimestamp.Time).Seconds())
	}
}
