package azure

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/capw-project/cluster-api-provider-windows/internal/base/memo"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// Quotas implements cloud.Accountant. A VM counts against its family's and the region's, and a spot VM against one apart.
func (d *Driver) Quotas(ctx context.Context, machine *cloud.Machine) (quotas []cloud.Quota, err error) {
	defer func() { err = Explain(err) }()
	spec := machine.Spec.Azure
	if spec.CapacityReservationGroupID != "" {
		return nil, cloud.ErrReserved
	}
	a, err := d.account(machine)
	if err != nil {
		return nil, err
	}
	size, err := a.size(ctx, spec)
	if err != nil {
		return nil, err
	}
	usages, err := memo.Of(&a.known, "usages "+spec.Location, factLife, func() (all []*armcompute.Usage, _ error) {
		err := EachPage(ctx, a.Compute.NewUsageClient().NewListPager(spec.Location, nil), func(page armcompute.UsageClientListResponse) { all = append(all, page.Value...) })
		return all, err
	})
	if isForbidden(err) {
		return nil, cloud.CredentialsRejected.Errorf("the credentials lack the right Microsoft.Compute/locations/usages/read")
	} else if err != nil {
		return nil, err
	}
	names := []string{size.family, "cores"}
	if spec.Spot != nil {
		names = []string{"lowPriorityCores"}
	}
	for _, name := range names {
		at := slices.IndexFunc(usages, func(usage *armcompute.Usage) bool { return strings.EqualFold(Value(Value(usage.Name).Value), name) })
		if at < 0 {
			return nil, fmt.Errorf("%s lists no quota %q for %s", spec.Location, name, spec.VMSize)
		}
		// A size with some of its vCPUs turned off counts with all of them.
		quotas = append(quotas, cloud.Quota{
			Name: Value(usages[at].Name.LocalizedValue), Limit: Value(usages[at].Limit), Used: int64(Value(usages[at].CurrentValue)), PerVM: int64(size.number("vCPUs")),
		})
	}
	return quotas, nil
}
