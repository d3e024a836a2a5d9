package pool

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	managed "sigs.k8s.io/cluster-api/util/labels"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
)

// Request is what capw pool was asked for. Its errors name that command's flags.
type Request struct {
	Name, Namespace, Cluster string
	// Like names an applied pool to start from.
	Like    string
	Version string
	// FailureDomain may list several zones, with commas between them. VM.Subnet may then list a subnet for each.
	FailureDomain string
	// Min and Max are the autoscaler's bounds.
	Replicas, Min, Max *int32
	// Labels and Taints are written as for kubectl, where KEY- removes one.
	Labels, Taints []string
	// Probe is nil for the default: on, or as in the pool of Like.
	Probe *bool
	VM    VM
}

func (r *Request) check() error {
	switch {
	case ptr.Deref(r.Replicas, 0) < 0:
		return errors.New("--replicas: give 0 or more")
	case r.VM.Cloud != "" && !slices.Contains(Clouds, r.VM.Cloud):
		return fmt.Errorf("--cloud: %q is not known; use %s", r.VM.Cloud, strings.Join(Clouds, ", "))
	case (r.Min == nil) != (r.Max == nil):
		return errors.New("the autoscaler needs both bounds; give --min-replicas and --max-replicas")
	case r.Min == nil:
	case *r.Min < 0 || *r.Max < max(*r.Min, 1):
		return errors.New("give --min-replicas 0 or more, and --max-replicas at least 1 and no less than that")
	case r.Replicas != nil:
		return errors.New("--replicas: each apply would undo the autoscaler's work; remove it, and the pool starts at --min-replicas")
	}
	return CheckName(r.Name)
}

func (r *Request) size(p *Pool) {
	if r.Min == nil {
		p.Replicas = new(ptr.Deref(r.Replicas, 1))
		return
	}
	p.Annotations = map[string]string{clusterv1.AutoscalerMinSizeAnnotation: fmt.Sprint(*r.Min), clusterv1.AutoscalerMaxSizeAnnotation: fmt.Sprint(*r.Max)}
}

// setProbe turns it on with every repair that the network has.
func (p *Pool) setProbe(on bool) {
	if p.Config.Health = (bootstrapv1.Health{}); !on {
		return
	}
	p.Config.Health = bootstrapv1.Health{Probe: bootstrapv1.ProbeRequired, Repair: []bootstrapv1.RepairStep{bootstrapv1.RepairRestartNetwork, bootstrapv1.RepairReboot}}
	if p.Config.Network.Plugin == bootstrapv1.NetworkNone {
		p.Config.Health.Repair = p.Config.Health.Repair[1:]
	}
}

func (p *Pool) setLabel(label string) error {
	key, value, hasValue := strings.Cut(label, "=")
	if key, removes := strings.CutSuffix(key, "-"); removes && !hasValue {
		if key == workerLabel {
			return errors.New("every pool gets this label; remove it from the output instead")
		}
		before := len(p.MachineLabels) + len(p.Config.Kubelet.Labels)
		delete(p.MachineLabels, key)
		delete(p.Config.Kubelet.Labels, key)
		if len(p.MachineLabels)+len(p.Config.Kubelet.Labels) == before {
			return errors.New("the pool has no such label to remove; check its key")
		}
		return nil
	}
	if !hasValue {
		return errors.New("write KEY=VALUE, or KEY- to remove one")
	}
	if problems := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...); len(problems) > 0 {
		return errors.New(problems[0])
	}
	// A kubelet may not give itself these. Cluster API copies them from the Machine.
	if one := (labels.Set{key: value}); len(managed.GetManagedLabels(one)) > 0 {
		p.MachineLabels = labels.Merge(p.MachineLabels, one)
	} else {
		p.Config.Kubelet.Labels = labels.Merge(p.Config.Kubelet.Labels, one)
	}
	return nil
}

func (p *Pool) setTaint(text string) error {
	taints := &p.Config.Kubelet.Taints
	pair, effect, hasEffect := strings.Cut(text, ":")
	if key, removes := strings.CutSuffix(pair, "-"); removes && !hasEffect {
		before := len(*taints)
		if *taints = slices.DeleteFunc(*taints, func(taint bootstrapv1.Taint) bool { return taint.Key == key }); len(*taints) == before {
			return errors.New("the pool has no such taint to remove; check its key")
		}
		return nil
	}
	if !slices.Contains([]string{"NoSchedule", "PreferNoSchedule", "NoExecute"}, effect) {
		return errors.New("write KEY=VALUE:EFFECT with the effect NoSchedule, PreferNoSchedule or NoExecute, or KEY- to remove one")
	}
	taint := bootstrapv1.Taint{Effect: corev1.TaintEffect(effect)}
	taint.Key, taint.Value, _ = strings.Cut(pair, "=")
	if problems := append(validation.IsQualifiedName(taint.Key), validation.IsValidLabelValue(taint.Value)...); len(problems) > 0 {
		return errors.New(problems[0])
	}
	*taints = append(slices.DeleteFunc(*taints, func(old bootstrapv1.Taint) bool { return old.Key == taint.Key && old.Effect == taint.Effect }), taint)
	return nil
}
