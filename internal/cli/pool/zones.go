package pool

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

// maxZones is above what any region has. Each zone takes several requests to the cloud.
const maxZones = 16

// Plan returns the pool that was asked for, or one for each of several zones, since a MachineDeployment has only one.
func (pl *Planner) Plan(ctx context.Context, r *Request) (pools []*Pool, err error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	requests, err := r.perZone()
	if err != nil {
		return nil, err
	}
	var facts *workload.Facts
	each := *pl
	each.Progress, each.Warn = sayOnce(pl.Progress), sayOnce(pl.Warn)
	each.Discover = func(ctx context.Context, cluster *clusterv1.Cluster) (_ *workload.Facts, err error) {
		if facts == nil {
			facts, err = pl.Discover(ctx, cluster)
		}
		return facts, err
	}
	for _, request := range requests {
		p, err := each.planOne(ctx, request)
		if err != nil {
			return nil, err
		}
		if len(pools) > 0 && p.Machine.AWS != nil && p.Machine.AWS.SubnetID != "" && p.Machine.AWS.SubnetID == pools[0].Machine.AWS.SubnetID {
			return nil, errors.New("--subnet-id: on AWS a subnet is in one zone; give one for each, in the order of --failure-domain")
		}
		if len(requests) > 1 && ptr.Deref(p.Replicas, 1) == 0 && ptr.Deref(r.Replicas, 1) > 0 {
			each.Warn(fmt.Sprintf("there are fewer replicas than zones, so some pools start empty; give --replicas %d to have a node in each", len(requests)))
		}
		pools = append(pools, p)
	}
	return pools, nil
}

func sayOnce(say func(string)) func(string) {
	said := sets.New[string]()
	return func(line string) {
		if !said.Has(line) {
			said.Insert(line)
			say(line)
		}
	}
}

var notInName = regexp.MustCompile("[^a-z0-9]+")

// perZone shares out each number. The first zones get what does not divide, so no pool's minimum passes its maximum.
func (r *Request) perZone() (requests []*Request, err error) {
	zones, subnets := items(r.FailureDomain), items(r.VM.Subnet)
	switch {
	case len(zones) > maxZones:
		return nil, fmt.Errorf("--failure-domain: give at most %d zones", maxZones)
	case r.FailureDomain != "" && slices.Contains(zones, ""):
		return nil, fmt.Errorf("--failure-domain: %q has an empty name; write the zones as a,b,c", r.FailureDomain)
	case len(subnets) > 1 && (len(subnets) != len(zones) || slices.Contains(subnets, "")):
		return nil, errors.New("--subnet-id: give one subnet, or one for each zone of --failure-domain, in the same order")
	case r.Max != nil && int(*r.Max) < len(zones):
		return nil, fmt.Errorf("--max-replicas: the autoscaler passes over a pool whose maximum is 0; give at least %d, or fewer zones", len(zones))
	}
	count := int32(len(zones)) //nolint:gosec // There are at most maxZones.
	for i := range count {
		share := func(total int32) *int32 {
			if i < total%count {
				return new(total/count + 1)
			}
			return new(total / count)
		}
		one := *r
		one.FailureDomain, one.VM.Subnet = zones[i], subnets[int(i)%len(subnets)]
		if r.Min != nil {
			one.Min, one.Max = share(*r.Min), share(*r.Max)
		} else {
			one.Replicas = share(ptr.Deref(r.Replicas, 1))
		}
		if count > 1 {
			one.Name += "-" + strings.Trim(notInName.ReplaceAllString(strings.ToLower(zones[i]), "-"), "-")
		}
		if err := CheckName(one.Name); err != nil {
			return nil, fmt.Errorf("--failure-domain: each pool is named after its zone, and %w; shorten the name, or make each pool by itself", err)
		}
		if slices.ContainsFunc(requests, func(other *Request) bool { return other.Name == one.Name }) {
			return nil, fmt.Errorf("--failure-domain: two zones would both get the pool %s; name each zone once, or make each pool by itself", one.Name)
		}
		requests = append(requests, &one)
	}
	return requests, nil
}

// items returns one empty item for empty text.
func items(list string) []string {
	all := strings.Split(list, ",")
	for i := range all {
		all[i] = strings.TrimSpace(all[i])
	}
	return all
}
