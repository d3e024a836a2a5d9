package faults

import (
	"context"
	"net/http"
	"sync"
	"time"

	. "github.com/onsi/gomega"
)

// link is the way to the workload cluster, for the management cluster and the hosts alike.
type link struct {
	mu sync.Mutex
	// cuts counts the outages that hold. hangs makes them swallow calls, not refuse them.
	cuts  int
	hangs bool
	open  map[*call]context.CancelFunc
}

func (l *link) pass(c *call, next func(*call) (*http.Response, error)) (*http.Response, error) {
	if c.to != workloadAt {
		return next(c)
	}
	ctx, cancel := context.WithCancel(c.Context()) //nolint:gosec // A cut of the link cancels it, or the end of the request.
	c.Request = c.WithContext(ctx)
	l.mu.Lock()
	l.open[c] = cancel
	isCut, hangs := l.cuts > 0, l.hangs
	l.mu.Unlock()
	context.AfterFunc(ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.open, c)
	})
	if !isCut {
		return next(c)
	}
	if hangs {
		<-ctx.Done()
	}
	return nil, errDropped
}

// change also breaks the calls that are open, watches among them.
func (l *link) change(cuts int, hangs bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cuts, l.hangs = l.cuts+cuts, hangs
	for _, cancel := range l.open {
		cancel()
	}
}

func (r *run) cutOff(fault string) (restore func()) {
	hangs := r.slow && r.roll(2, "hangs") == 0
	r.strike(fault, "calls hang: %t", hangs)
	r.counts.add("outages")
	r.link.change(1, hangs)
	return func() { r.link.change(-1, hangs) }
}

// cutOffAWhile may last long enough for ClusterCache to disconnect, which takes 50 seconds.
func cutOffAWhile(r *run) {
	length := 3 * time.Second
	if r.slow {
		length = time.Duration([]int{3, 10, 20, 60}[r.roll(4, "length")]) * time.Second
	}
	var writes tally
	due := 1 + r.roll(12, "outage")
	r.hooks = append(r.hooks, func(c *call, next func(*call) (*http.Response, error)) (*http.Response, error) {
		if !c.isWrite || c.to != workloadAt || writes.add("") != due {
			return next(c)
		}
		_ = discard(deliver(c, next))
		time.AfterFunc(length, r.cutOff("outage"))
		return nil, errDropped
	})
}

// scaleDownCutOff leaves one Machine, whose objects the sweeper must spare. A slow seed may have it race a namesake of
// the deleted Machine.
func scaleDownCutOff(r *run) {
	before := r.machineNames()
	restore := r.cutOff("outage while scaling down")
	r.scale(1)
	r.Eventually(r.machineNames).Should(HaveLen(1))
	r.Expect(r.records()).To(HaveLen(1))
	gone := before.Difference(r.machineNames()).UnsortedList()[0]
	hasNamesake := r.slow && r.roll(2, "namesake") == 0
	if hasNamesake {
		r.addMachine(gone)
	}
	restore()
	r.Eventually(r.records).Should(BeEmpty())
	if r.has("kills") {
		r.Expect(r.counts.of(sweepersRecord)).NotTo(BeZero(), "no kill met the sweeper's record")
	}
	r.awaitJoined()
	if !hasNamesake {
		r.Expect(r.leftovers(nil)).NotTo(ContainElement(ContainSubstring(gone)))
	}
}

// detachCutOff deletes everything while the cluster is away, which takes two minutes. Most seeds have it
// return sooner.
func detachCutOff(r *run) {
	restore := r.cutOff("outage while deleting the Cluster")
	r.deleteAll()
	if !r.slow || r.roll(3, "for good") > 0 {
		r.Eventually(r.Cloud.Instances).WithArguments(r.prefix).Should(BeEmpty())
		restore()
		return
	}
	r.Eventually(r.stuckObjects).Should(BeEmpty())
	r.Expect(r.records()).To(HaveLen(int(r.replicas)))
	restore()
}

// attachAgain brings the kubeconfig back for as long as the sweeper needs it.
func (r *run) attachAgain() {
	r.note("Bringing the kubeconfig back")
	r.Kubeconfig.ResourceVersion, r.Kubeconfig.UID = "", ""
	r.grantAccess()
	r.Expect(r.Management.Create(r.t.Context(), &r.Kubeconfig)).To(Succeed())
	r.Eventually(r.records).Should(BeEmpty())
	r.Expect(r.Management.Delete(r.t.Context(), &r.Kubeconfig)).To(Succeed())
}
