package windowsbootstrapconfig

import (
	"context"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/evidence"
)

// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;create;update;delete

const (
	keepLimit = 5 * time.Second
	// consoleWait is how long after the deadline the infrastructure provider may take to read the console.
	consoleWait = 10 * time.Minute
)

// keepSnapshot copies the logs that a failed node has put into its Secret, which goes with the token. Once the node
// has bootstrapped, they are out of date, and those of a later outage are copied as its Machine goes. It never fails its caller.
func (s *scope) keepSnapshot(ctx context.Context) {
	hasToken, hasJoined := s.config.Status.Token != nil, s.outcome() == bootstrapv1.BootstrappedReason
	if !hasToken && (!hasJoined || !s.machineIsGoing()) {
		return
	}
	if hasToken && hasJoined {
		if err := evidence.Forget(ctx, s.live, s.client, client.ObjectKeyFromObject(s.machine), workload.ID(s.config)); err != nil {
			ctrl.LoggerFrom(ctx).Info("Could not delete the logs of an earlier failure", "error", err.Error())
		}
		return
	}
	// The watches that this starts must outlive the time limit.
	objects, err := s.workload(ctx)
	ctx, cancel := context.WithTimeout(ctx, keepLimit)
	defer cancel()
	var snapshot []byte
	if err == nil {
		snapshot, err = objects.Snapshot(ctx)
	}
	if err == nil {
		err = evidence.Keep(ctx, s.live, s.client, s.cluster, s.machine, workload.ID(s.config), evidence.OfNode(snapshot))
	}
	if err != nil {
		ctrl.LoggerFrom(ctx).Info("Could not keep the logs of a failed node", "error", err.Error())
	}
}

// readConsole looks for the script's own word on why no report came.
func (s *scope) readConsole(ctx context.Context) {
	if s.outcome() != bootstrapv1.NeverReportedReason || s.isOnHost() {
		return
	}
	kept, err := evidence.Read(ctx, s.live, client.ObjectKeyFromObject(s.machine), workload.ID(s.config))
	if err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not read the console of a VM that never reported")
	}
	if s.scriptSays = kept.ScriptSays(); err != nil || (kept == nil && time.Since(s.config.Status.Deadline.Time) < consoleWait) {
		s.RequeueAfter(recheckAfter)
	}
}
