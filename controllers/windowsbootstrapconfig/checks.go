package windowsbootstrapconfig

import (
	"context"
	"errors"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/discovery"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows"
	"github.com/capw-project/cluster-api-provider-windows/internal/content"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

func invalid(format string, args ...any) *reconciler.Blocked {
	return reconciler.Failed(bootstrapv1.ConfigValidCondition, bootstrapv1.InvalidReason, format, args...)
}

// checkConfig returns the renderer's input, as far as the management cluster knows it.
func (s *scope) checkConfig(ctx context.Context) (*windows.Input, error) {
	input := &windows.Input{Spec: *s.config.Spec.DeepCopy(), MachineName: s.machine.Name, KubernetesVersion: s.machine.Spec.Version}
	if input.KubernetesVersion == "" {
		return nil, invalid("The Machine has no Kubernetes version; set spec.template.spec.version in its MachineDeployment")
	}
	err := s.fitMachine(ctx, &input.Spec)
	if err != nil {
		return nil, err
	}
	// Which versions will do depends on the distribution, which is not known yet.
	if _, errs := windows.Validate(&input.Spec, "", field.NewPath("spec")); len(errs) > 0 {
		return nil, invalid("%v", errs.ToAggregate())
	}

	input.Content, err = content.Load(ctx, s.live, s.config.Namespace, &input.Spec, field.NewPath("spec"))
	if missing, ok := errors.AsType[*field.Error](err); ok {
		return nil, reconciler.Failed(bootstrapv1.ConfigValidCondition, bootstrapv1.ContentUnavailableReason, "%v", missing).RetryAfter(recheckAfter)
	} else if err != nil {
		return nil, err
	}
	// An earlier failure to render stands until the next try.
	if conditions.GetReason(s.config, bootstrapv1.ConfigValidCondition) != bootstrapv1.InvalidReason || s.config.Generation != s.config.Status.ObservedGeneration {
		reconciler.Set(s.config, bootstrapv1.ConfigValidCondition, metav1.ConditionTrue, bootstrapv1.ValidReason, "")
	}
	return input, nil
}

// checkCluster completes the input with the cluster's facts.
func (s *scope) checkCluster(ctx context.Context, input *windows.Input) error {
	const condition = bootstrapv1.ClusterPrerequisitesMetCondition
	initialization := s.cluster.Status.Initialization
	if !ptr.Deref(initialization.InfrastructureProvisioned, false) || !ptr.Deref(initialization.ControlPlaneInitialized, false) {
		return reconciler.Waiting(condition, bootstrapv1.WaitingForClusterReason, "Waiting for the control plane of Cluster %s", s.cluster.Name)
	}
	facts, err := s.facts.Get(client.ObjectKeyFromObject(s.cluster), 10*time.Second, func() (*workload.Facts, error) { return s.discover(ctx) })
	if err != nil {
		return unreachable(condition, err)
	}

	told, err := workload.Declared(ctx, s.client, s.cluster)
	if err != nil {
		return err
	}
	verdict := facts.Check(&input.Spec, input.KubernetesVersion, told)
	facts.CheckServer(ctx, verdict)
	if len(verdict.Problems) > 0 {
		return reconciler.Failed(condition, bootstrapv1.PrerequisitesNotMetReason, "%s", strings.Join(verdict.Problems, "\n")).RetryAfter(recheckAfter)
	}
	if len(verdict.Unchecked) > 0 {
		reconciler.Set(s.config, condition, metav1.ConditionUnknown, bootstrapv1.NotCheckedReason, "Not checked: "+strings.Join(verdict.Unchecked, "\nNot checked: "))
	} else {
		reconciler.Set(s.config, condition, metav1.ConditionTrue, bootstrapv1.PrerequisitesMetReason, "")
	}
	input.Spec, input.CACert = verdict.Spec, facts.CACert
	// Some machines do not go with the network that has now been found.
	return s.fitMachine(ctx, &input.Spec)
}

func (s *scope) discover(ctx context.Context) (*workload.Facts, error) {
	key := client.ObjectKeyFromObject(s.cluster)
	live, err := s.clusters.GetUncachedClient(ctx, key)
	if err != nil {
		return nil, err
	}
	config, err := s.clusters.GetRESTConfig(ctx, key)
	if err != nil {
		return nil, err
	}
	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	return workload.Discover(ctx, live, server)
}
