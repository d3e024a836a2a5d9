// Package diagnosis tells how a Machine is doing and why, from what the controllers have written of it.
package diagnosis

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

// State is how far a Machine has come.
type State string

// The states.
const (
	// Pending has no VM yet, and Blocked will get none until something is fixed.
	Pending State = "Pending"
	Blocked State = "Blocked"
	// Booting has a VM that has yet to report, and NeverRan one that did not in time.
	Booting  State = "Booting"
	NeverRan State = "NeverRan"
	Running  State = "Running"
	Failed   State = "Failed"
	// Joined and Unhealthy have finished their bootstrap.
	Joined    State = "Joined"
	Unhealthy State = "Unhealthy"
)

// Report is the diagnosis of one Machine. Its JSON is stored and printed, so fields may be added and not changed.
type Report struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Cluster   string `json:"cluster"`
	// Pool names the MachineDeployment, or else the MachineSet.
	Pool    string      `json:"pool,omitempty"`
	Node    string      `json:"node,omitempty"`
	Version string      `json:"version,omitempty"`
	Image   string      `json:"image,omitempty"`
	Created metav1.Time `json:"created"`
	// Deleted is when the deletion began.
	Deleted metav1.Time `json:"deleted,omitzero"`
	// Deletion is what the deletion waits for now, so a record has none. See DeletionOf.
	Deletion string `json:"deletion,omitempty"`

	State State  `json:"state"`
	Step  string `json:"step,omitempty"`
	// Reason and Cause are those of the condition that decides the state.
	Reason  string `json:"reason,omitempty"`
	Cause   string `json:"cause,omitempty"`
	LogTail string `json:"logTail,omitempty"`
	// Deadline is set while the bootstrap may still succeed.
	Deadline metav1.Time `json:"deadline,omitzero"`
	// HealthCheck says why a MachineHealthCheck has failed the Machine.
	HealthCheck string  `json:"healthCheck,omitempty"`
	Timeline    []Entry `json:"timeline,omitempty"`
}

// NeedsAttention is true if the Machine will not become, or stay, a working node by itself.
func (r *Report) NeedsAttention() bool {
	return r.HealthCheck != "" || slices.Contains([]State{Blocked, NeverRan, Failed, Unhealthy}, r.State)
}

// HasOurConfig tells whether a Machine is bootstrapped by a WindowsBootstrapConfig.
func HasOurConfig(machine *clusterv1.Machine) bool {
	return machine.Spec.Bootstrap.ConfigRef.Kind == "WindowsBootstrapConfig"
}

// HasOurInfrastructure tells whether a Machine's infrastructure is of one of CAPW's kinds.
func HasOurInfrastructure(machine *clusterv1.Machine) bool {
	return strings.HasPrefix(machine.Spec.InfrastructureRef.Kind, "Windows")
}

// Of diagnoses a Machine. The config is nil if it has none of ours.
func Of(machine *clusterv1.Machine, config *bootstrapv1.WindowsBootstrapConfig) *Report {
	r := &Report{
		Namespace: machine.Namespace, Name: machine.Name, Cluster: machine.Spec.ClusterName,
		Pool: cmp.Or(machine.Labels[clusterv1.MachineDeploymentNameLabel], reconciler.OwnerName(machine, "MachineSet")),
		Node: machine.Status.NodeRef.Name, Version: machine.Spec.Version, Created: machine.CreationTimestamp,
	}
	if machine.DeletionTimestamp != nil {
		r.Deleted = *machine.DeletionTimestamp
	}
	if info := machine.Status.NodeInfo; info != nil {
		r.Image = oneLine(info.OSImage)
	}
	if health := conditions.Get(machine, clusterv1.MachineHealthCheckSucceededCondition); health != nil && health.Status == metav1.ConditionFalse {
		r.HealthCheck = oneLine(cmp.Or(health.Message, health.Reason))
	}

	state, decisive := classify(machine, config)
	if r.State = state; decisive != nil {
		r.Reason, r.Cause = decisive.Reason, workload.Printable(decisive.Message)
	}
	if config == nil || state == Joined || state == Unhealthy {
		return r
	}
	r.Step, r.LogTail = config.Status.Progress.Step, config.Status.Progress.LogTail
	// The condition repeats the log, after a line that introduces it.
	if before, hasLog := strings.CutSuffix(r.Cause, ":\n"+r.LogTail); hasLog && r.LogTail != "" {
		r.Cause = before[:max(0, strings.LastIndex(before, "\n"))]
	}
	if config.Status.Token != nil {
		r.Deadline = config.Status.Deadline
	}
	return r
}

// DeletionOf tells what a Machine's deletion waits for. Cluster API quotes the API server's refusal of each eviction,
// which names the disruption budget.
func DeletionOf(machine *clusterv1.Machine) string {
	if !conditions.IsTrue(machine, clusterv1.MachineDeletingCondition) {
		return ""
	}
	return workload.Printable(conditions.GetMessage(machine, clusterv1.MachineDeletingCondition))
}

func classify(machine *clusterv1.Machine, config *bootstrapv1.WindowsBootstrapConfig) (State, *metav1.Condition) {
	infrastructure, hasVM := conditions.Get(machine, clusterv1.MachineInfrastructureReadyCondition), machine.Spec.ProviderID != ""
	// Other providers also say False while they are at work, and so does Cluster API of an object that says nothing.
	infrastructureFailed := HasOurInfrastructure(machine) && isFalse(infrastructure) && !slices.Contains([]string{
		clusterv1.NotReadyReason, clusterv1.DeletingReason, clusterv1.ObjectDeletedReason, clusterv1.ObjectDoesNotExistReason,
	}, infrastructure.Reason)

	joined, hasReported, hasData := machine.Status.NodeRef.IsDefined(), false, machine.Spec.Bootstrap.DataSecretName != nil
	bootstrap := conditions.Get(machine, clusterv1.MachineBootstrapConfigReadyCondition)
	if config != nil {
		joined, hasReported = conditions.IsTrue(config, bootstrapv1.NodeBootstrappedCondition), config.Status.Progress.State != ""
		if bootstrap = conditions.Get(config, bootstrapv1.NodeBootstrappedCondition); bootstrap == nil {
			bootstrap = conditions.Get(config, clusterv1.ReadyCondition)
		}
	}
	bootstrapFailed := config != nil && isFalse(bootstrap) && bootstrap.Reason != clusterv1.DeletingReason
	failedHealthCheck := conditions.IsFalse(machine, clusterv1.MachineHealthCheckSucceededCondition)
	node := conditions.Get(machine, clusterv1.MachineNodeReadyCondition)

	switch {
	case joined && infrastructureFailed:
		return Unhealthy, infrastructure
	// A Node that has yet to see its network, or is being removed, is not ailing.
	case joined && config != nil && time.Since(bootstrap.LastTransitionTime.Time) < time.Minute:
		return Joined, nil
	case joined && node != nil && node.Status != metav1.ConditionTrue && (machine.DeletionTimestamp.IsZero() || failedHealthCheck):
		return Unhealthy, node
	case joined:
		return Joined, nil
	case bootstrapFailed && !hasReported && slices.Contains([]string{bootstrapv1.NeverReportedReason, bootstrapv1.TokenExpiredReason}, bootstrap.Reason):
		return NeverRan, bootstrap
	case bootstrapFailed && (hasVM || hasReported):
		return Failed, bootstrap
	case bootstrapFailed:
		return Blocked, bootstrap
	case infrastructureFailed && hasVM:
		return Failed, infrastructure
	case infrastructureFailed:
		return Blocked, infrastructure
	case hasReported:
		return Running, bootstrap
	case hasVM && config == nil:
		return Booting, node
	case hasVM:
		return Booting, bootstrap
	case hasData:
		return Pending, infrastructure
	default:
		return Pending, bootstrap
	}
}

func isFalse(condition *metav1.Condition) bool {
	return condition != nil && condition.Status == metav1.ConditionFalse
}

// oneLine makes text that a node may have written fit for a cell of a table.
func oneLine(text string) string {
	const limit = 300
	text = strings.Join(strings.Fields(workload.Printable(text)), " ")
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "..."
	}
	return text
}
