package change

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/content"
)

// census counts a pool's Machines that are not being deleted, by their MachineSet.
type census struct {
	all, outdated map[string]int
}

func total(counts map[string]int) (sum int) {
	for _, count := range counts {
		sum += count
	}
	return sum
}

func (p *poolChange) count(ctx context.Context) (census, error) {
	counted := census{map[string]int{}, map[string]int{}}
	if p.Management == nil {
		// All the old file's Machines are taken to be up to date.
		set := &clusterv1.MachineSet{Spec: clusterv1.MachineSetSpec{Template: p.before.Spec.Template}}
		set.Name, set.CreationTimestamp, p.sets = "old", p.before.Spec.Rollout.After, []*clusterv1.MachineSet{set}
		if replicas := p.before.Spec.Replicas; replicas != nil {
			counted.all[set.Name], p.Machines = int(*replicas), new(int(*replicas))
		}
		return counted, nil
	}
	var (
		machineSets clusterv1.MachineSetList
		members     clusterv1.MachineList
		configs     bootstrapv1.WindowsBootstrapConfigList
	)
	for _, list := range []client.ObjectList{&machineSets, &members, &configs} {
		if err := p.Management.List(ctx, list, client.InNamespace(p.key.namespace), client.MatchingLabels{clusterv1.MachineDeploymentNameLabel: p.key.name}); err != nil {
			return counted, err
		}
	}
	for i := range machineSets.Items {
		p.sets = append(p.sets, &machineSets.Items[i])
	}
	outdated := sets.New[string]()
	for i := range configs.Items {
		if conditions.IsFalse(&configs.Items[i], bootstrapv1.ContentUpToDateCondition) {
			outdated.Insert(configs.Items[i].Name)
		}
	}
	for i := range members.Items {
		machine := &members.Items[i]
		set := reconciler.OwnerName(machine, "MachineSet")
		// A canary has the pool's labels, and a MachineSet that is not the pool's.
		if machine.DeletionTimestamp.IsZero() && slices.ContainsFunc(p.sets, func(own *clusterv1.MachineSet) bool { return own.Name == set }) {
			config := machine.Spec.Bootstrap.ConfigRef.Name
			isOutdated, err := p.isOutdated(ctx, config, outdated.Has(config))
			if err != nil {
				return counted, err
			}
			if counted.all[set]++; isOutdated {
				counted.outdated[set]++
			}
		}
	}
	p.Machines = new(total(counted.all))
	return counted, nil
}

// isOutdated goes by the fingerprints in a Machine's data Secret, since its condition follows a change only after some
// seconds. The condition speaks for what cannot be compared here.
func (p *poolChange) isOutdated(ctx context.Context, config string, byCondition bool) (bool, error) {
	if len(p.present) == 0 {
		return byCondition, nil
	}
	var data corev1.Secret
	if err := p.Management.Get(ctx, client.ObjectKey{Namespace: p.key.namespace, Name: config}, &data); apierrors.IsForbidden(err) {
		p.note("A change to a Secret or ConfigMap in the last half minute is not seen, since you may not read the Machines' Secrets.")
		p.present = nil
	} else if client.IgnoreNotFound(err) != nil {
		return false, err
	}
	// The condition tells of damaged ones.
	taken, _ := content.FingerprintsIn(&data)
	if taken == nil {
		return byCondition, nil
	}
	changed, isComplete := taken.Changed(p.present)
	return len(changed) > 0 || (byCondition && !isComplete), nil
}
