package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/lightcloud"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/lighthost"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/rig"
)

// checkInterval is a tenth of the default, so that a whole resync can be watched soon. It adds to the load of the launches.
const checkInterval = 30 * time.Second

// cloudRun is one pool on an EC2 that throttles.
type cloudRun struct {
	*bench

	ec2  *lightcloud.EC2
	pool *rig.Pool
	// bootstrap and infrastructure are our managers.
	bootstrap, infrastructure *rig.Provider
	joined                    atomic.Int64
}

// benchCloud scales a pool up against EC2's documented limits, and then watches it rest for one resync.
func (b *bench) benchCloud(ctx context.Context) (map[string]float64, error) {
	r, err := rig.Start(ctx)
	if err != nil {
		return nil, err
	}
	defer r.Stop()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	run := &cloudRun{bench: b, bootstrap: r.Management.Providers["bootstrap-windows"], infrastructure: r.Management.Providers["infrastructure-windows"]}
	run.ec2 = lightcloud.Start(func(i lightcloud.Instance) {
		if err := lighthost.Join(ctx, lighthost.VM{UserData: i.UserData, NodeName: i.PrivateDNSName, IP: i.IP, ProviderID: i.ProviderID, Brief: true}); err != nil {
			fail(err)
		}
		run.joined.Add(1)
	})
	defer run.ec2.Stop()

	measured := map[string]float64{}
	for _, step := range []func() error{
		func() error { return run.prepare(ctx, r) }, func() error { return run.launch(ctx, measured) }, func() error { return run.rest(ctx, measured) },
	} {
		if err := step(); err != nil {
			return nil, errors.Join(err, context.Cause(ctx))
		}
	}
	return measured, nil
}

func (c *cloudRun) prepare(ctx context.Context, r *rig.Rig) error {
	// Without leader election, the renewals of the Leases are not among the writes.
	var restarts sync.WaitGroup
	var errs [2]error
	restarts.Go(func() { errs[0] = c.bootstrap.Restart(ctx, "--leader-elect=false") })
	restarts.Go(func() { errs[1] = c.restartInfrastructure(ctx) })
	workload, err := r.StartLightWorkload(ctx, "light")
	restarts.Wait()
	if err = errors.Join(err, errs[0], errs[1]); err != nil {
		return err
	}
	if c.pool, err = r.NewPool("aws", "cloud", "cloud"); err != nil {
		return err
	}
	if err := c.pool.UseWorkload(ctx, workload); err != nil {
		return err
	}
	c.pool.Deployment.Spec.Replicas, c.pool.MachineTemplate.Spec.Template.Spec.AWS = new(int32(0)), c.ec2.Spec()
	c.pool.ConfigTemplate.Spec.Template.Spec = bootstrapv1.WindowsBootstrapConfigSpec{}
	if err := errors.Join(workload.ApplyYAML(ctx, rig.Flannel(`{"Type": "vxlan", "VNI": 4096, "Port": 4789}`)), c.pool.Create(ctx)); err != nil {
		return err
	}
	_, err = r.Management.Kubectl(ctx, "", "wait", "cluster", "--all", "--namespace=cloud", "--for=condition="+clusterv1.ClusterRemoteConnectionProbeCondition, "--timeout=2m")
	return err
}

func (c *cloudRun) restartInfrastructure(ctx context.Context, flags ...string) error {
	return c.infrastructure.Restart(ctx, append(flags, "--leader-elect=false", "--aws-endpoint="+c.ec2.Endpoint, "--vm-check-interval="+checkInterval.String())...)
}

// release has every Machine ask for its VM at once, and returns when that was. On a small host, Cluster API makes
// Machines more slowly than EC2 launches them.
func (c *cloudRun) release(ctx context.Context) (time.Time, error) {
	if c.fromScaling {
		return time.Now(), c.pool.Scale(ctx, c.machines)
	}
	// In another namespace the provider serves only its webhooks.
	if err := c.restartInfrastructure(ctx, "--namespace=default"); err != nil {
		return time.Time{}, err
	}
	if err := scaleAndAwaitData(ctx, c.pool, c.machines); err != nil {
		return time.Time{}, err
	}
	return time.Now(), c.restartInfrastructure(ctx)
}

// launch is timed to the last launch. Hosts join meanwhile.
func (c *cloudRun) launch(ctx context.Context, measured map[string]float64) error {
	began, err := c.release(ctx)
	if err != nil {
		return err
	}
	least := lightcloud.LeastTime(c.machines)
	log.Printf("Launching %d instances, which EC2's limits allow in %v", c.machines, least)
	err = wait.PollUntilContextTimeout(ctx, 2*time.Second, 3*least+5*time.Minute, false, func(ctx context.Context) (bool, error) {
		if int(c.joined.Load()) < c.machines {
			return false, nil
		}
		machines, err := c.pool.Machines(ctx)
		return !slices.ContainsFunc(machines, func(m clusterv1.Machine) bool {
			return !m.Status.NodeRef.IsDefined() || !conditions.IsTrue(&m, clusterv1.MachineBootstrapConfigReadyCondition)
		}), err
	})
	instances, names := c.ec2.Instances(), sets.New[string]()
	if err != nil {
		return fmt.Errorf("%d instances were launched, and %d joined: %w", len(instances), c.joined.Load(), err)
	}
	for _, instance := range instances {
		names.Insert(instance.Tags[cloud.MachineTag])
	}
	counts, took := c.ec2.Counts(), instances[len(instances)-1].Launched.Sub(began)
	var since string
	if c.fromScaling {
		since = "_from_scaling"
	}
	measured["cloud_seconds_to_all_launched"+since], measured["cloud_seconds_allowed"] = took.Seconds(), least.Seconds()
	measured["cloud_time_over_allowed"+since], measured["cloud_seconds_to_all_joined"+since] = took.Seconds()/least.Seconds(), time.Since(began).Seconds()
	measured["cloud_vms"], measured["cloud_duplicate_vms"] = float64(len(instances)), float64(len(instances)-names.Len())
	measured["cloud_launch_calls"], measured["cloud_reads_per_vm"] = float64(counts.Calls["RunInstances"]), float64(counts.Reads())/float64(c.machines)
	measured["cloud_throttled_calls"] = 0
	for _, throttled := range counts.Throttled {
		measured["cloud_throttled_calls"] += float64(throttled)
	}
	return nil
}

// activity has the managers' writes to both clusters, events included, and the passes over WindowsMachines.
type activity struct{ writes, checks float64 }

func (c *cloudRun) activity(ctx context.Context) (a activity, err error) {
	for _, provider := range []*rig.Provider{c.bootstrap, c.infrastructure} {
		text, err := download(ctx, provider.Metrics)
		if err != nil {
			return a, err
		}
		for line := range strings.SplitSeq(string(text), "\n") {
			// A line that is no sample counts as zero.
			value, _ := strconv.ParseFloat(line[strings.LastIndex(line, " ")+1:], 64)
			if strings.HasPrefix(line, "rest_client_requests_total{") && !strings.Contains(line, `method="GET"`) {
				a.writes += value
			} else if strings.HasPrefix(line, `controller_runtime_reconcile_total{controller="windowsmachine",`) {
				a.checks += value
			}
		}
	}
	if a.writes == 0 {
		err = errors.New("the managers' metrics show none of their writes")
	}
	return a, err
}

func (c *cloudRun) rest(ctx context.Context, measured map[string]float64) error {
	// The last Machines still have their tokens revoked. Writes that never end are counted below.
	var before activity
	err := wait.PollUntilContextTimeout(ctx, 3*time.Second, time.Minute, true, func(ctx context.Context) (bool, error) {
		now, err := c.activity(ctx)
		isQuiet := now.writes == before.writes
		before = now
		return isQuiet, err
	})
	if err != nil && !wait.Interrupted(err) {
		return err
	}
	log.Print("Watching one resync at rest")
	// The checks come early in each interval, and the window must not cut them in two.
	pause := func(d time.Duration) {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	if phase := time.Since(time.Now().Truncate(checkInterval)); phase < checkInterval/2 {
		pause(checkInterval/2 - phase)
	}
	before, beforeErr := c.activity(ctx)
	reads := c.ec2.Counts().Reads()
	pause(checkInterval)
	after, afterErr := c.activity(ctx)
	reads = c.ec2.Counts().Reads() - reads
	measured["rest_api_writes"], measured["rest_machines_checked"] = after.writes-before.writes, after.checks-before.checks
	measured["rest_cloud_reads"], measured["rest_cloud_reads_per_100_machines"] = float64(reads), float64(reads)*100/float64(c.machines)
	return errors.Join(beforeErr, afterErr)
}
