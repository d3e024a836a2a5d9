package simcloud

import (
	"cmp"
	"strings"
	"sync"
)

// Market is how a VM is bought.
type Market string

// The markets.
const (
	Spot     Market = "spot"
	OnDemand Market = "on-demand"
)

// MarketOf is Spot or OnDemand.
func MarketOf(isSpot bool) Market {
	if isSpot {
		return Spot
	}
	return OnDemand
}

// Offer is a kind of VM. In a limit, an empty field stands for all.
type Offer struct {
	Size, Zone string
	Market     Market
}

func (o Offer) covers(vm Offer) bool {
	return strings.EqualFold(cmp.Or(o.Size, vm.Size), vm.Size) && cmp.Or(o.Zone, vm.Zone) == vm.Zone && cmp.Or(o.Market, vm.Market) == vm.Market
}

// Disallowing is a policy of the company's that forbids one size.
func Disallowing(size string) Fault { return Fault("disallowing " + size) }

// Stocked is a Cloud with sizes, zones and markets.
type Stocked interface {
	// Limit leaves room for a number of VMs, counting those that run, until the result is called.
	Limit(offer Offer, vms int) (undo func())
	// LimitQuota sets the account's vCPUs in one market until the result is called.
	LimitQuota(market Market, vCPUs int64) (undo func())
	// Restock ends every Limit.
	Restock()
}

// DefaultQuota is more vCPUs than any test uses.
const DefaultQuota = 100_000

// Stock implements Stocked. A simulator embeds it.
type Stock struct{ limits, quotas sync.Map }

// Limit implements Stocked.
func (s *Stock) Limit(offer Offer, vms int) (undo func()) {
	s.limits.Store(offer, vms)
	return func() { s.limits.Delete(offer) }
}

// LimitQuota implements Stocked.
func (s *Stock) LimitQuota(market Market, vCPUs int64) (undo func()) {
	s.quotas.Store(market, vCPUs)
	return func() { s.quotas.Delete(market) }
}

// Restock implements Stocked.
func (s *Stock) Restock() { s.limits.Clear() }

// Quota is in vCPUs.
func (s *Stock) Quota(market Market) int64 {
	if limit, isSet := s.quotas.Load(market); isSet {
		return limit.(int64)
	}
	return DefaultQuota
}

// HasRoom tells whether one more VM fits beside those that run.
func (s *Stock) HasRoom(wanted Offer, running []Offer) bool {
	for key, limit := range s.limits.Range {
		offer, left := key.(Offer), limit.(int)
		for _, vm := range running {
			if offer.covers(vm) {
				left--
			}
		}
		if left <= 0 && offer.covers(wanted) {
			return false
		}
	}
	return true
}
