package change

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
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
		if is.Replicas != nil && !ptr.Equal(was.Replicas, is.Replicas) {
			spec.Replicas = is.Replicas
		}
		if !was.Rollout.After.Equal(&is.Rollout.After) {
			spec.Rollout.After = is.Rollout.After
		}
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

// checkRestartInTopology refuses what would be undone. The topology controller applies on the server only the fields that
// it has a value for, so it leaves a MachineDeployment's rollout.after alone unless the Cluster has one. And what is written
// into the Cluster's list of pools is lost when its file is next applied.
func (p *poolChange) checkRestartInTopology() {
	if !p.isOfTopology() || p.cluster == nil {
		return
	}
	if i := entryIn(p.cluster, p.before); i >= 0 && !p.cluster.Spec.Topology.Workers.MachineDeployments[i].Rollout.After.IsZero() {
		p.problem("Cluster %s sets the pool's rollout.after, and Cluster API would put that back; in the Cluster's spec.topology, set it to %s, which rolls the pool, or remove it",
			p.cluster.Name, p.after.Spec.Rollout.After.UTC().Format(time.RFC3339))
	}
}
