package windowsbootstrapconfig

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/memo"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/autoscaler"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/join"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/machinekind"
)

// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machinedeployments,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=bootstrap.cluster.x-k8s.io,resources=windowsbootstrapconfigtemplates,verbs=get
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=windowsmachinetemplates;awsmachinetemplates;azuremachinetemplates;vspheremachinetemplates,verbs=get

// hintsInterval is for edits of templates and sites, which are not watched: their kinds need not be installed.
const hintsInterval = time.Minute

// hinter keeps the annotations that tell the cluster autoscaler what the nodes of an empty pool would be.
type hinter struct {
	*configReconciler

	options       reconciler.Options
	distributions memo.Map[types.UID, bootstrapv1.Distribution]
}

func setupHints(manager ctrl.Manager, r *configReconciler, options reconciler.Options) error {
	return ctrl.NewControllerManagedBy(manager).Named(controllerName+"-hints").
		WithOptions(controller.Options{MaxConcurrentReconciles: options.Concurrency}).
		For(&clusterv1.MachineDeployment{}, builder.WithPredicates(reconciler.NotOnlyStatusChanged())).
		Complete(&hinter{configReconciler: r, options: options})
}

// Reconcile implements reconcile.Reconciler.
func (h *hinter) Reconcile(ctx context.Context, request ctrl.Request) (result ctrl.Result, err error) {
	var cached, deployment clusterv1.MachineDeployment
	if err := h.client.Get(ctx, request.NamespacedName, &cached); err != nil || !h.options.Selects(&cached) || !cached.DeletionTimestamp.IsZero() {
		return result, client.IgnoreNotFound(err)
	}
	isScaled := cached.Annotations[clusterv1.AutoscalerMaxSizeAnnotation] != "" && cached.Spec.Template.Spec.Bootstrap.ConfigRef.Kind == "WindowsBootstrapConfigTemplate"
	if !isScaled && maps.Equal(autoscaler.Without(&cached), cached.Annotations) {
		return result, nil
	}
	// The cache has no managed fields, which tell whose each hint is.
	if err := h.live.Get(ctx, request.NamespacedName, &deployment); err != nil {
		return result, client.IgnoreNotFound(err)
	}
	wanted := autoscaler.Without(&deployment)
	var cluster clusterv1.Cluster
	if err := h.client.Get(ctx, client.ObjectKey{Namespace: deployment.Namespace, Name: deployment.Spec.ClusterName}, &cluster); client.IgnoreNotFound(err) != nil {
		return result, err
	} else if apierrors.IsNotFound(err) || annotations.IsPaused(&cluster, &deployment) {
		return ctrl.Result{RequeueAfter: recheckAfter}, nil
	}
	if isScaled {
		record, err := h.describe(ctx, &cluster, &deployment)
		if err != nil {
			h.recorder.Eventf(&deployment, nil, corev1.EventTypeWarning, "HintsNotUpdated", "DescribeNodes", "The autoscaler cannot be told of the pool's nodes: %.900v", err)
			return ctrl.Result{RequeueAfter: recheckAfter}, nil
		}
		if wanted, err = autoscaler.With(&deployment, record); err != nil {
			return result, err
		}
		// A new template gets its capacity a moment after its pool does.
		if result.RequeueAfter = hintsInterval; record.Hints["cpu"] == "" {
			result.RequeueAfter = recheckAfter
		}
	}
	if maps.Equal(wanted, deployment.Annotations) {
		return result, nil
	}
	patch := client.MergeFromWithOptions(deployment.DeepCopy(), client.MergeFromWithOptimisticLock{})
	deployment.Annotations = wanted
	if err = h.client.Patch(ctx, &deployment, patch); apierrors.IsConflict(err) {
		return ctrl.Result{RequeueAfter: time.Second}, nil
	} else if err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	return result, nil
}

// machineTemplate is what any provider's template says of its nodes.
type machineTemplate struct {
	Spec struct {
		Template struct {
			Spec map[string]any `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		Capacity   corev1.ResourceList `json:"capacity"`
		NodeLabels map[string]string   `json:"nodeLabels"`
	} `json:"status"`
}

func (h *hinter) describe(ctx context.Context, cluster *clusterv1.Cluster, deployment *clusterv1.MachineDeployment) (record autoscaler.Record, err error) {
	spec := &deployment.Spec.Template.Spec
	var template machineTemplate
	vm := machinekind.Machine{Kind: strings.TrimSuffix(spec.InfrastructureRef.Kind, clusterv1.TemplateSuffix), Path: templateSpec}
	if vm.Kind == "WindowsMachine" || machinekind.Platforms[vm.Kind] != "" {
		object, err := reconciler.GetForeign(ctx, h.client, deployment.Namespace, spec.InfrastructureRef)
		if object == nil {
			return record, cmp.Or(err, fmt.Errorf("there is no %s %s; apply it", spec.InfrastructureRef.Kind, spec.InfrastructureRef.Name))
		}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object, &template); err != nil {
			return record, err
		}
		vm.Spec = template.Spec.Template.Spec
	}
	input, err := h.nextInput(ctx, cluster, deployment, vm)
	if err != nil {
		return record, err
	}
	node := &autoscaler.Node{Deployment: deployment, ExtraArgs: input.Spec.Kubelet.ExtraArgs, VMLabels: vm.NodeLabels(spec.FailureDomain, template.Status.NodeLabels), Capacity: vm.Capacity()}
	maps.Copy(node.Capacity, template.Status.Capacity)
	if node.Sketch, err = windows.SketchOf(input); err != nil {
		return record, err
	}
	if node.VMLabels[corev1.LabelWindowsBuild] == "" {
		if record = h.rememberBuild(ctx, deployment); record.Build != "" {
			node.VMLabels[corev1.LabelWindowsBuild] = record.Build
		}
	}
	record.Hints = node.Hints()
	return record, nil
}

// nextInput is that of the pool's next Machine, as far as its Node's labels, taints and size depend on it.
func (h *hinter) nextInput(ctx context.Context, cluster *clusterv1.Cluster, deployment *clusterv1.MachineDeployment, vm machinekind.Machine) (windows.Input, error) {
	var config bootstrapv1.WindowsBootstrapConfigTemplate
	if err := h.live.Get(ctx, client.ObjectKey{Namespace: deployment.Namespace, Name: deployment.Spec.Template.Spec.Bootstrap.ConfigRef.Name}, &config); err != nil {
		return windows.Input{}, err
	}
	next := &clusterv1.Machine{Spec: *deployment.Spec.Template.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Namespace: deployment.Namespace, Name: deployment.Name,
		Labels: labels.Merge(deployment.Spec.Template.Labels, labels.Set{clusterv1.MachineDeploymentNameLabel: deployment.Name}),
	}}
	next.Spec.Bootstrap.ConfigRef.Kind = "WindowsBootstrapConfig"
	draft := join.For(next, &config.Spec.Template.Spec, field.NewPath("spec"), vm)
	draft.Spec.Platform = cmp.Or(draft.Spec.Platform, vm.Platform())

	found, err := h.distributions.Get(cluster.UID, time.Hour, func() (bootstrapv1.Distribution, error) {
		facts, err := h.factsOf(ctx, client.ObjectKeyFromObject(cluster))
		if err != nil {
			return "", fmt.Errorf("cannot work with the workload cluster: %w", err)
		}
		return facts.Distribution(), nil
	})
	draft.Spec.Distribution = cmp.Or(draft.Spec.Distribution, found)
	if err == nil && h.extender != nil {
		draft.Extension, err = h.extender.ExtensionFor(ctx, next)
	}
	return draft.Input, err
}

var windowsBuild = regexp.MustCompile(`^10\.0\.\d{5}\b`)

// rememberBuild is for an image whose name does not tell it. RuntimeClasses select nodes by their build.
func (h *hinter) rememberBuild(ctx context.Context, deployment *clusterv1.MachineDeployment) autoscaler.Record {
	template := deployment.Spec.Template.Spec.InfrastructureRef.Name
	var machines clusterv1.MachineList
	reconciler.Matching(ctx, h.client, &machines, client.InNamespace(deployment.Namespace), client.MatchingLabels{clusterv1.MachineDeploymentNameLabel: deployment.Name})
	for i := range machines.Items {
		machine := &machines.Items[i]
		// On EKS a Machine is always Updating, since the AMI's kubelet has a version of its own.
		reason := conditions.GetReason(machine, clusterv1.MachineUpToDateCondition)
		isOfTemplate := reason == clusterv1.MachineUpToDateReason || reason == clusterv1.MachineUpToDateUpdatingReason
		// Just after a change of template, a Machine of the old one still says that it is up to date.
		isCurrent := isOfTemplate && deployment.Status.ObservedGeneration == deployment.Generation &&
			conditions.IsFalse(deployment, clusterv1.MachineDeploymentRollingOutCondition)
		if info := machine.Status.NodeInfo; isCurrent && info != nil && windowsBuild.MatchString(info.KernelVersion) {
			return autoscaler.Record{Build: windowsBuild.FindString(info.KernelVersion), BuildOf: template}
		}
	}
	if earlier := autoscaler.RecordIn(deployment.Annotations); earlier.BuildOf == template {
		return earlier
	}
	return autoscaler.Record{}
}
