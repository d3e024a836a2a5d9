package faults

import (
	"errors"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/armsim"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/ec2sim"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
)

// turns lets a simulator's fault, which holds for all its callers, hit one call alone.
var turns = map[string]*sync.RWMutex{"aws": {}, "azure": {}, "vsphere": {}}

const faultHeader = "Simulated-Fault"

// proxyCloud has the same certificate as the simulators, as has every server of package httptest.
func (r *run) proxyCloud() string {
	target := "https://" + r.rig.VCenter.Server
	switch simulator := r.Cloud.(type) {
	case *ec2sim.EC2:
		target = simulator.Endpoint
	case *armsim.ARM:
		target = simulator.Endpoint
	}
	transport, turn := r.rig.Clouds["azure"].(*armsim.ARM).Client.Transport, turns[r.cloud]
	server := r.newProxy(cloudAt, target, describeCloudCall, func(c *call) (*http.Response, error) {
		if fault := c.Header.Get(faultHeader); fault == "" {
			turn.RLock()
			defer turn.RUnlock()
		} else {
			turn.Lock()
			defer turn.Unlock()
			defer r.Cloud.Inject(simcloud.Fault(fault))()
		}
		return deliver(c, func(c *call) (*http.Response, error) { return transport.RoundTrip(c.Request) })
	})
	if r.cloud == "aws" {
		server.Start()
	} else {
		server.StartTLS()
	}
	return server.URL
}

var soapMethod = regexp.MustCompile(`Body><(\w+)`)

func describeCloudCall(c *call) {
	c.isManagers = true
	form, _ := url.ParseQuery(string(c.body))
	if method := soapMethod.FindSubmatch(c.body); method != nil {
		c.kind = string(method[1])
		c.isWrite = strings.HasSuffix(c.kind, "_Task")
	} else if c.kind = form.Get("Action"); c.kind != "" {
		c.isWrite = !strings.HasPrefix(c.kind, "Describe") && !strings.HasPrefix(c.kind, "Get")
	} else if strings.HasPrefix(c.URL.Path, "/subscriptions/") {
		c.kind, c.isWrite = c.Method+" "+path.Base(path.Dir(c.URL.Path)), c.Method != http.MethodGet
	} else {
		c.kind = "other"
	}
}

func (c *call) makesVM() bool {
	return slices.Contains([]string{"RunInstances", "PUT virtualMachines", "CloneVM_Task"}, c.kind)
}

var errDropped = errors.New("the connection is dropped")

// spoilCloudCalls has a hook take the first call that makes a VM. On a slow seed it also takes the first of some other
// kinds, but few, since each costs a retry.
func (r *run) spoilCloudCalls(how string, spoil hook) {
	var seen, spoiled tally
	r.hooks = append(r.hooks, func(c *call, next func(*call) (*http.Response, error)) (*http.Response, error) {
		stage, odds := r.stage(), 8
		if c.isWrite {
			odds = 2
		}
		if c.to != cloudAt || seen.add(stage+c.kind) > 1 {
			return next(c)
		}
		if !c.makesVM() && (!r.slow || r.roll(odds, how, stage, c.kind) > 0 || spoiled.add(stage) > 1) {
			return next(c)
		}
		r.strike(how, "%s", c.kind)
		return spoil(c, next)
	})
}

func throttle(r *run) {
	r.spoilCloudCalls("throttling", func(c *call, next func(*call) (*http.Response, error)) (*http.Response, error) {
		c.Header.Set(faultHeader, string(simcloud.Throttling))
		return next(c)
	})
}

func loseReplies(r *run) {
	r.spoilCloudCalls("lost replies", func(c *call, next func(*call) (*http.Response, error)) (*http.Response, error) {
		return nil, errors.Join(discard(deliver(c, next)), errDropped)
	})
}

// timeOut carries a call out at once or only when its sender has given up. The short suite cannot wait for that, and
// has a gateway give up first.
func timeOut(r *run) {
	r.spoilCloudCalls("time-outs", func(c *call, next func(*call) (*http.Response, error)) (*http.Response, error) {
		if !r.slow {
			return answer(http.StatusGatewayTimeout, nil), discard(deliver(c, next))
		}
		gaveUp := c.Context().Done()
		if r.roll(2, "late", c.kind) == 0 {
			<-gaveUp
		}
		err := discard(deliver(c, next))
		<-gaveUp
		return nil, errors.Join(err, errDropped)
	})
}

func discard(response *http.Response, err error) error {
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// tally counts by key.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

// add returns the new count.
func (t *tally) add(key string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[key]++
	return t.counts[key]
}

func (t *tally) of(key string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts[key]
}
