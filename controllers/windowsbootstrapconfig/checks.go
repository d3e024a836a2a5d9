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
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/join"
)

func invalid(format string, args ...any) *reconciler.Blocked {
	return reconciler.Failed(bootstrapv1.ConfigValidCondition, bootstrapv1.InvalidReason, format, args...)
}

// checkConfig returns the renderer's input, as far as the management cluster knows it.
func (s *scope) checkConfig(ctx context.Context) (*join.Draft, error) {
	if s.machine.Spec.Version == "" {
		return nil, invalid("The Machine has no Kubernetes version; set spec.template.spec.version in its MachineDeployment")
	}
	machine, err := s.infrastructure(ctx)
	if err != nil {
		return nil, err
	}
	input := new(join.For(s.machine, &s.config.Spec, field.NewPath("spec"), machine))
	if err := s.refuse(input.Fit()); err != nil {
		return nil, err
	}
	err = input.LoadContent(ctx, versionNoter{s}, s.config.Namespace)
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
func (s *scope) checkCluster(ctx context.Context, input *join.Draft) error {
	const condition = bootstrapv1.ClusterPrerequisitesMetCondition
	initialization := s.cluster.Status.Initialization
	if !ptr.Deref(initialization.InfrastructureProvisioned, false) || !ptr.Deref(initialization.ControlPlaneInitialized, false) {
		return reconciler.Waiting(condition, bootstrapv1.WaitingForClusterReason, "Waiting for the control plane of Cluster %s", s.cluster.Name)
	}
	facts, err := s.factsOf(ctx, client.ObjectKeyFromObject(s.cluster))
	if err != nil {
		return unreachable(condition, err)
	}

	told, err := workload.Declared(ctx, s.client, s.cluster)
	if err != nil {
		return err
	}
	verdict, misfit := input.Meet(ctx, facts, told)
	if len(verdict.Problems) > 0 {
		return reconciler.Failed(condition, bootstrapv1.PrerequisitesNotMetReason, "%s", strings.Join(verdict.Problems, "\n")).RetryAfter(recheckAfter)
	}
	if len(verdict.Unchecked) > 0 {
		reconciler.Set(s.config, condition, metav1.ConditionUnknown, bootstrapv1.NotCheckedReason, "Not checked: "+strings.Join(verdict.Unchecked, "\nNot checked: "))
	} else {
		reconciler.Set(s.config, condition, metav1.ConditionTrue, bootstrapv1.PrerequisitesMetReason, "")
	}
	s.config.Status.APIServer = verdict.Server()
	return s.refuse(misfit)
}

// refuse blocks a config that its machine would never run.
func (s *scope) refuse(misfit join.Misfit) error {
	switch ref := s.machine.Spec.InfrastructureRef; {
	case len(misfit.OfConfig) > 0:
		return invalid("%v", misfit.OfConfig.ToAggregate())
	case len(misfit.OfMachine) > 0:
		return invalid("%s %s: %v", ref.Kind, ref.Name, misfit.OfMachine.ToAggregate()).RetryAfter(recheckAfter)
	default:
		return nil
	}
}

func (r *configReconciler) factsOf(ctx context.Context, cluster client.ObjectKey) (*workload.Facts, error) {
	return r.facts.Get(cluster, 10*time.Second, func() (*workload.Facts, error) { return r.discover(ctx, cluster) })
}

func (r *configReconciler) discover(ctx context.Context, key client.ObjectKey) (*workload.Facts, error) {
	live, err := r.clusters.GetUncachedClient(ctx, key)
	if err != nil {
		return nil, err
	}
	config, err := r.clusters.GetRESTConfig(ctx, key)
	if err != nil {
		return nil, err
	}
	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	return workload.Discover(ctx, live, server)
}
