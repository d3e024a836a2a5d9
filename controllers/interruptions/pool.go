package interruptions

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

// poolKey names a MachineDeployment, or a MachineSet that has none. It is empty for a Machine by itself.
type poolKey struct{ deployment, set string }

func poolOf(machine *clusterv1.Machine) poolKey {
	if name := machine.Labels[clusterv1.MachineDeploymentNameLabel]; name != "" {
		return poolKey{deployment: name}
	}
	return poolKey{set: reconciler.OwnerName(machine, "MachineSet")}
}

type pool struct {
	// replicas is the wanted number, since a replacement exists only some time after its forerunner.
	replicas  int
	inService sets.Set[string]
}

// readPool asks the API server, since the cache may lack the last pass's writes.
func (s *scope) readPool(ctx context.Context, key poolKey) (*pool, error) {
	if known := s.pools[key]; known != nil {
		return known, nil
	}
	var (
		deployment clusterv1.MachineDeployment
		set        clusterv1.MachineSet
		machines   clusterv1.MachineList
	)
	owner := client.Object(&deployment)
	if key.deployment == "" {
		owner = &set
	}
	if err := s.live.Get(ctx, client.ObjectKey{Namespace: s.cluster.Namespace, Name: key.deployment + key.set}, owner); err != nil {
		return nil, err
	}
	if err := s.live.List(ctx, &machines, client.InNamespace(s.cluster.Namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: s.cluster.Name}); err != nil {
		return nil, err
	}
	p := &pool{replicas: int(ptr.Deref(deployment.Spec.Replicas, ptr.Deref(set.Spec.Replicas, 1))), inService: sets.New[string]()}
	for i := range machines.Items {
		machine := &machines.Items[i]
		// A canary may yet be rejected, and a spare stands in for a Machine that a patch has deleted.
		if poolOf(machine) == key && !reconciler.IsSpare(machine) && machine.DeletionTimestamp.IsZero() && !isDrained(machine) && conditions.IsTrue(machine, clusterv1.MachineReadyCondition) {
			p.inService.Insert(machine.Name)
		}
	}
	s.pools[key] = p
	return p, nil
}

// takeTurn counts a node as out of service, or says why its pool cannot spare it now.
func (s *scope) takeTurn(ctx context.Context, m *member) (obstacle string, err error) {
	key := poolOf(m.machine)
	if key == (poolKey{}) || m.isCertain() {
		if known := s.pools[key]; known != nil {
			known.inService.Delete(m.machine.Name)
		}
		return "", nil
	}
	p, err := s.readPool(ctx, key)
	if err != nil {
		return "", err
	}
	spare := max(1, p.replicas/5)
	if m.isNear() {
		spare = p.replicas / 2
	}
	needed := max(1, p.replicas-spare)
	if p.inService.Clone().Delete(m.machine.Name).Len() < needed {
		return fmt.Sprintf("pool %s must keep %d of its other nodes in service", key.deployment+key.set, needed), nil
	}
	p.inService.Delete(m.machine.Name)
	return "", nil
}
