package change

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// entryIn returns the index of a pool among a Cluster's, or -1.
func entryIn(cluster *clusterv1.Cluster, deployment *clusterv1.MachineDeployment) int {
	return slices.IndexFunc(cluster.Spec.Topology.Workers.MachineDeployments, func(entry clusterv1.MachineDeploymentTopology) bool {
		return entry.Name == deployment.Labels[clusterv1.ClusterTopologyMachineDeploymentNameLabel]
	})
}

// followTopology takes to a ClusterClass's pool what the file changes in its Cluster, its class and the class's templates. A
// class's patches may call other servers, so what they would do is left open.
func (p *poolChange) followTopology(ctx context.Context) error {
	if !p.isOfTopology() || p.cluster == nil {
		return nil
	}
	if p.deployment.difference() != nil || len(p.config.fields)+len(p.vm.fields) > 0 {
		p.problem("the pool belongs to ClusterClass %s, and Cluster API undoes a change to it; change the class's templates or the Cluster's spec.topology with kubectl apply, which rolls the pool",
			p.cluster.Spec.Topology.ClassRef.Name)
	}
	// capw roll applies none of the objects below.
	if p.key == p.rolled {
		return nil
	}
	classKey := p.cluster.GetClassKey()
	for _, t := range p.templates() {
		if err := p.followClassTemplate(ctx, t, classKey.Namespace); err != nil {
			return err
		}
	}
	if k := coreKey("ClusterClass", classKey.Namespace, classKey.Name); p.now.objects[k] != nil {
		class, err := p.get(ctx, k)
		if err != nil {
			return err
		}
		p.isConcerned, p.dependsOnClass = true, p.dependsOnClass || class.difference() != nil
	}
	k := coreKey("Cluster", p.key.namespace, p.cluster.Name)
	cluster, err := p.get(ctx, k)
	if err != nil || p.now.objects[k] == nil || cluster.before == nil {
		return err
	}
	var before clusterv1.Cluster
	if err := convert(cluster.before.Object, &before); err != nil {
		return err
	}
	p.isConcerned = true
	return p.followCluster(&before)
}

func (p *poolChange) followClassTemplate(ctx context.Context, t *template, namespace string) error {
	k := t.keyIn(p.deployment.before)
	k.namespace, k.name = namespace, textAt(t.before, "metadata", "annotations", clusterv1.TemplateClonedFromNameAnnotation)
	if p.now.objects[k] == nil {
		return nil
	}
	p.isConcerned = true
	ofClass, err := p.get(ctx, k)
	if err != nil || ofClass.before == nil || reflect.DeepEqual(specOf(ofClass.before), specOf(ofClass.after)) {
		return err
	}
	old, oldErr := json.Marshal(map[string]any{"spec": specOf(ofClass.before)})
	now, newErr := json.Marshal(map[string]any{"spec": specOf(ofClass.after)})
	edit, err := jsonpatch.CreateMergePatch(old, now)
	if err := errors.Join(oldErr, newErr, err); err != nil {
		return err
	}
	p.dependsOnClass = true
	t.after, err = withPatch(t.before, edit)
	return err
}

func (p *poolChange) followCluster(before *clusterv1.Cluster) error {
	old, now, spec := before.Spec.Topology, p.cluster.Spec.Topology, &p.after.Spec
	i, j := entryIn(before, p.before), entryIn(p.cluster, p.before)
	switch {
	case i < 0:
		return nil
	case j < 0:
		spec.Replicas = new(int32(0))
		p.note("The Cluster no longer lists the pool, so Cluster API deletes it.")
	default:
		was, is := old.Workers.MachineDeployments[i], now.Workers.MachineDeployments[j]
		if old.Version != now.Version {
			spec.Template.Spec.Version = now.Version
			p.note("Cluster API upgrades the control plane first.")
		}
		if was.FailureDomain != is.FailureDomain {
			spec.Template.Spec.FailureDomain = is.FailureDomain
		}
		if is.Replicas != nil {
			spec.Replicas = is.Replicas
		}
		spec.Rollout.After = is.Rollout.After
		p.dependsOnClass = p.dependsOnClass || old.ClassRef != now.ClassRef || was.Class != is.Class ||
			!reflect.DeepEqual(old.Variables, now.Variables) || !reflect.DeepEqual(was.Variables, is.Variables)
	}
	var spelled map[string]any
	err := convert(spec, &spelled)
	if !reflect.DeepEqual(spec, &p.before.Spec) {
		p.deployment.after.Object["spec"] = spelled
	}
	return err
}

// restartInTopology sets rollout.after where the topology controller takes it from. On the MachineDeployment that would be undone.
func (p *poolChange) restartInTopology(ctx context.Context, management client.Client) error {
	i := entryIn(p.cluster, p.before)
	if i < 0 {
		return fmt.Errorf("the topology of Cluster %s no longer lists the pool %s; wait until Cluster API has deleted it", p.cluster.Name, p.key.name)
	}
	entry := p.cluster.Spec.Topology.Workers.MachineDeployments[i]
	// Once an entry has any of rollout, Cluster API ignores all of its class's, and an OnDelete pool would roll at once.
	switch strategy, limits := p.before.Spec.Rollout.Strategy.Type, p.before.Spec.Rollout.Strategy.RollingUpdate; {
	case !reflect.ValueOf(entry.Rollout).IsZero():
	case strategy == clusterv1.OnDeleteMachineDeploymentStrategyType:
		entry.Rollout.Strategy.Type = strategy
	case !reflect.DeepEqual(limits.MaxSurge, new(intstr.FromInt32(1))) || !reflect.DeepEqual(limits.MaxUnavailable, new(intstr.FromInt32(0))):
		entry.Rollout.Strategy.Type = strategy
		entry.Rollout.Strategy.RollingUpdate = clusterv1.MachineDeploymentTopologyRolloutStrategyRollingUpdate{MaxSurge: limits.MaxSurge, MaxUnavailable: limits.MaxUnavailable}
	}
	entry.Rollout.After = p.after.Spec.Rollout.After
	at := fmt.Sprintf("/spec/topology/workers/machineDeployments/%d", i)
	patch, err := json.Marshal([]map[string]any{{"op": "test", "path": at + "/name", "value": entry.Name}, {"op": "add", "path": at + "/rollout", "value": entry.Rollout}})
	if err != nil {
		return err
	}
	return management.Patch(ctx, p.cluster, client.RawPatch(types.JSONPatchType, patch))
}
