package azure

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/memo"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

const sizeField = "spec.azure.vmSize"

// cannotNest has the series A and N, the first B and F, and D before v3. No capability of a size tells this.
var cannotNest = regexp.MustCompile(`(?i)^Standard_(A\d|N|B\d+[lm]?s$|F\d+s?$|DS?\d+(-\d)?(_v2.*)?$)`)

// size is what a subscription is offered of one size in one location.
type size struct {
	capabilities map[string]string
	zones        []string
	// family is the name of its quota.
	family string
	// restriction is the reason for which the subscription cannot have it at all.
	restriction string
}

// number is zero for a capability that the size lacks.
func (s size) number(name string) float64 {
	parsed, _ := strconv.ParseFloat(s.capabilities[name], 64)
	return parsed
}

// hasAMDGPUs has the series whose GPUs are not NVIDIA's.
var hasAMDGPUs = regexp.MustCompile(`(?i)^Standard_(NV\d+as_v4|N\w+_(V620|V710|MI\d+X)_)`)

func (s size) capacity(machine *cloud.Machine) *cloud.Capacity {
	spec := machine.Spec.Azure
	capacity := &cloud.Capacity{
		CPUs: int64(cmp.Or(s.number("vCPUsAvailable"), s.number("vCPUs"))), MemoryMiB: int64(s.number("MemoryGB") * 1024), GPUs: int64(math.Ceil(s.number("GPUs"))),
		Size: spec.VMSize, Region: strings.ToLower(strings.ReplaceAll(spec.Location, " ", "")),
	}
	if hasAMDGPUs.MatchString(spec.VMSize) {
		capacity.GPUMaker = "amd"
	} else if capacity.GPUs > 0 {
		capacity.GPUMaker = "nvidia"
	}
	if machine.FailureDomain != "" {
		capacity.Zone = capacity.Region + "-" + machine.FailureDomain
	}
	return capacity
}

func (a *account) size(ctx context.Context, spec *infrav1.AzureMachine) (size, error) {
	sizes, err := memo.Of(&a.known, "sizes "+spec.Location, time.Hour, func() (map[string]size, error) { return a.sizes(ctx, spec.Location) })
	found, isOffered := sizes[strings.ToLower(spec.VMSize)]
	if err == nil && !isOffered {
		err = cloud.InvalidSpec.At(sizeField, "%s: there is no such size in %s", spec.VMSize, spec.Location).Advise("choose another")
	}
	return found, err
}

func (a *account) checkSize(ctx context.Context, machine *cloud.Machine) (*cloud.Capacity, error) {
	spec := machine.Spec.Azure
	size, err := a.size(ctx, spec)
	if err != nil {
		return nil, err
	}
	var why, fix string
	switch zone := machine.FailureDomain; {
	case size.restriction != "":
		return size.capacity(machine), cloud.InvalidSpec.At(sizeField, "%s: this subscription cannot have it in %s (%s)", spec.VMSize, spec.Location, size.restriction).
			NotHere().Advise("choose another, such as a newer series")
	case zone != "" && !slices.Contains(size.zones, zone):
		return size.capacity(machine), cloud.InvalidSpec.At(sizeField, "%s: in %s this subscription can have it not in zone %s, only in %v", spec.VMSize, spec.Location, zone, size.zones).
			NotHere().Advise("choose another size or failure domain")
	case cmp.Or(size.capabilities["CpuArchitectureType"], "x64") != "x64":
		why = cloud.NotForArm
	case size.number("GPUs") > 0 && cloud.IsStockAzureImage(spec.Image) && !spec.OwnGPUDrivers:
		return nil, cloud.LacksGPUDrivers(sizeField, spec.VMSize)
	case spec.AcceleratedNetworking && size.capabilities["AcceleratedNetworkingEnabled"] == "False":
		why, fix = "it has no accelerated networking", "choose another, or turn that off"
	case machine.Needs.HyperV && cannotNest.MatchString(spec.VMSize):
		why, fix = "it "+cloud.NoNesting, "choose a size with nested virtualization, such as Standard_D4s_v5"
	default:
		return size.capacity(machine), nil
	}
	return nil, cloud.InvalidSpec.At(sizeField, "%s: %s", spec.VMSize, why).Advise("%s", fix)
}

// sizes has them by their names, in lower case.
func (a *account) sizes(ctx context.Context, location string) (map[string]size, error) {
	sizes := map[string]size{}
	pages := a.Compute.NewResourceSKUsClient().NewListPager(&armcompute.ResourceSKUsClientListOptions{Filter: new("location eq '" + location + "'")})
	return sizes, EachPage(ctx, pages, func(page armcompute.ResourceSKUsClientListResponse) {
		for _, sku := range page.Value {
			if Value(sku.ResourceType) == "virtualMachines" {
				sizes[strings.ToLower(Value(sku.Name))] = sizeOf(sku)
			}
		}
	})
}

func sizeOf(sku *armcompute.ResourceSKU) size {
	s := size{capabilities: map[string]string{}, family: Value(sku.Family)}
	for _, capability := range sku.Capabilities {
		s.capabilities[Value(capability.Name)] = Value(capability.Value)
	}
	for _, location := range sku.LocationInfo {
		for _, zone := range location.Zones {
			s.zones = append(s.zones, Value(zone))
		}
	}
	slices.Sort(s.zones)
	for _, restriction := range sku.Restrictions {
		if Value(restriction.Type) == armcompute.ResourceSKURestrictionsTypeLocation {
			s.restriction = cmp.Or(string(Value(restriction.ReasonCode)), "restricted")
		}
		for _, closed := range Value(restriction.RestrictionInfo).Zones {
			s.zones = slices.DeleteFunc(s.zones, func(zone string) bool { return zone == Value(closed) })
		}
	}
	return s
}
