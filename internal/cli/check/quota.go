package check

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/labels/format"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// account names one quota. Two identities on AWS may lead to one account, and are still counted apart.
type account struct{ owner, region, quota string }

func accountOf(spec *infrav1.WindowsMachineSpec, quota string) account {
	if vm := spec.Azure; vm != nil {
		return account{vm.SubscriptionID, vm.Location, quota}
	}
	return account{fmt.Sprint(spec.IdentityRef), spec.AWS.Region, quota}
}

// demand is the most VMs that a pool has at once, and how that comes about.
func demand(deployment *clusterv1.MachineDeployment) (vms int64, why string) {
	most := int(ptr.Deref(deployment.Spec.Replicas, 1))
	why = fmt.Sprintf("%d replicas", most)
	if limit, err := strconv.ParseInt(deployment.Annotations[clusterv1.AutoscalerMaxSizeAnnotation], 10, 32); err == nil && (int(limit) > most || deployment.Spec.Replicas == nil) {
		most, why = int(limit), fmt.Sprintf("the autoscaler's maximum of %d", limit)
	}
	strategy := deployment.Spec.Rollout.Strategy
	if most == 0 || strategy.Type == clusterv1.OnDeleteMachineDeploymentStrategyType {
		return int64(most), why
	}
	// Cluster API's webhook refuses a value that is neither a number nor a share.
	surge, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(strategy.RollingUpdate.MaxSurge, intstr.FromInt32(1)), most, true)
	if surge > 0 {
		why += fmt.Sprintf(" and a surge of %d", surge)
	}
	return int64(most + surge), why
}

// countQuota gives each size and market as many of the pool's VMs as fit, best first, as the Machines would.
func (p *poolCheck) countQuota(ctx context.Context) error {
	accountant, hasQuotas := p.Drivers.For(&p.machine.Spec).(cloud.Accountant)
	if !hasQuotas {
		p.say(Skipped, "not checked: vSphere has no quota; see the limits of the resource pool")
		return nil
	}
	tally := &tally{poolCheck: p, accountant: accountant, own: map[account]int64{}, taken: map[account]int64{}}
	if err := tally.addOwn(ctx); err != nil {
		p.say(Skipped, "not checked: %v", err)
		return nil
	}
	defer tally.settle()
	needed, why := demand(p.deployment)
	left, first := needed, cloud.CandidateOf(&p.machine.Spec, "")
	var tried, limits []string
	for _, candidate := range append([]cloud.Candidate{first}, p.machine.Candidates...) {
		// A quota is a region's.
		if candidate.Zone = ""; slices.Contains(tried, candidate.String()) || (left == 0 && len(tried) > 0) {
			continue
		}
		taken, limit, err := tally.claim(ctx, candidate, left)
		if err != nil {
			p.say(Skipped, "not checked: %v", err)
			return nil
		}
		left, tried, limits = left-taken, append(tried, candidate.String()), append(limits, limit)
	}
	if detail := strings.Join(limits, "; "); left > 0 {
		p.say(Fail, "it covers %d VMs, and the pool needs %d, for %s: %s; ask the cloud for more, or lower those", needed-left, needed, why, detail)
	} else {
		p.say(Pass, "it covers the %d VMs of %s: %s", needed, why, detail)
	}
	return nil
}

type tally struct {
	*poolCheck

	accountant cloud.Accountant
	// own has the vCPUs of the pool's VMs, which are in the cloud's count already.
	own   map[account]int64
	taken map[account]int64
}

func (t *tally) addOwn(ctx context.Context) error {
	var machines infrav1.WindowsMachineList
	labels := client.MatchingLabels{clusterv1.ClusterNameLabel: t.deployment.Spec.ClusterName, clusterv1.MachineDeploymentNameLabel: format.MustFormatValue(t.deployment.Name)}
	if err := t.Management.List(ctx, &machines, client.InNamespace(t.deployment.Namespace), labels); err != nil {
		return err
	}
	for i := range machines.Items {
		attempt := cloud.AttemptOf(&machines.Items[i])
		if attempt == nil || machines.Items[i].Spec.ProviderID == "" || cloud.PlaceOf(&attempt.Spec) != cloud.PlaceOf(&t.machine.Spec) {
			continue
		}
		machine := *t.machine
		machine.Spec = attempt.Spec
		quotas, err := t.accountant.Quotas(ctx, &machine)
		if err != nil && !errors.Is(err, cloud.ErrReserved) {
			return err
		}
		for _, quota := range quotas {
			t.own[accountOf(&machine.Spec, quota.Name)] += quota.PerVM
		}
	}
	return nil
}

// settle leaves later pools only what this one adds to the cloud's count.
func (t *tally) settle() {
	if t.claimed == nil {
		t.claimed = map[account]int64{}
	}
	for key, taken := range t.taken {
		t.claimed[key] += max(taken-t.own[key], 0)
	}
}

// claim takes what some VMs need, or as many of them as fit. It tells of the tightest quota.
func (t *tally) claim(ctx context.Context, candidate cloud.Candidate, vms int64) (taken int64, limit string, _ error) {
	machine := *t.machine
	machine.Spec = *machine.Spec.DeepCopy()
	candidate.ApplyTo(&machine.Spec)
	quotas, err := t.accountant.Quotas(ctx, &machine)
	if err != nil {
		return 0, "", err
	}
	room := int64(math.MaxInt64)
	for _, quota := range quotas {
		key := accountOf(&machine.Spec, quota.Name)
		free := max(quota.Limit-max(quota.Used-t.own[key], 0)-t.claimed[key]-t.taken[key], 0)
		if fit := free / max(quota.PerVM, 1); fit < room {
			room, limit = fit, fmt.Sprintf("%q leaves it %d of %d vCPUs, and each %v takes %d", quota.Name, free, quota.Limit, candidate, quota.PerVM)
		}
	}
	taken = min(vms, room)
	for _, quota := range quotas {
		t.taken[accountOf(&machine.Spec, quota.Name)] += taken * quota.PerVM
	}
	return taken, limit, nil
}
