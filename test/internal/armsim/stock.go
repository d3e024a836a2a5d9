package armsim

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	azfake "github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	compute "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9/fake"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
)

var (
	_ simcloud.Stocked = (*ARM)(nil)

	sizeParts = regexp.MustCompile(`^Standard_([A-Z]+)\d+([a-z]*)_?`)
)

func familyOf(size string) string {
	return sizeParts.ReplaceAllString(size, "standard${1}${2}") + "Family"
}

func vCPUs(size string) int64 {
	count, _ := strconv.ParseInt(sizes[size]["vCPUs"], 10, 64)
	return count
}

func (a *ARM) running() (offers []simcloud.Offer) {
	for _, r := range a.resources {
		if r.offer.Size != "" && !r.unallocated {
			offers = append(offers, r.offer)
		}
	}
	return offers
}

// usage is that of all families, unless it is given one.
func (a *ARM) usage(market simcloud.Market, family string) (used int64) {
	for _, offer := range a.running() {
		if offer.Market == market && (family == "" || family == familyOf(offer.Size)) {
			used += vCPUs(offer.Size)
		}
	}
	return used
}

// usageServer has LimitQuota set the region's quota, and leaves the families' alone.
func (c *call) usageServer() policy.Transporter {
	usage := func(name, shown string, limit, used int64) *compute.Usage {
		return &compute.Usage{Name: &compute.UsageName{Value: &name, LocalizedValue: &shown}, Limit: &limit, CurrentValue: new(int32(used))} //nolint:gosec // It is within the quota.
	}
	all := []*compute.Usage{
		usage("cores", "Total Regional vCPUs", c.Quota(simcloud.OnDemand), c.usage(simcloud.OnDemand, "")),
		usage("lowPriorityCores", "Total Regional Low-priority vCPUs", c.Quota(simcloud.Spot), c.usage(simcloud.Spot, "")),
	}
	for _, size := range slices.Sorted(maps.Keys(sizes)) {
		all = append(all, usage(familyOf(size), familyOf(size)+" vCPUs", simcloud.DefaultQuota, c.usage(simcloud.OnDemand, familyOf(size))))
	}
	return fake.NewUsageServerTransport(&fake.UsageServer{
		NewListPager: func(string, *compute.UsageClientListOptions) azfake.PagerResponder[compute.UsageClientListResponse] {
			return page(c, all, func(items []*compute.Usage, next *string) (r compute.UsageClientListResponse) {
				r.Value, r.NextLink = items, next
				return r
			})
		},
	})
}
