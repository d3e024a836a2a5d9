package ec2sim

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
)

const quotaService = "servicequotas"

var _ simcloud.Stocked = (*EC2)(nil)

func (e *EC2) offerOf(launch url.Values) simcloud.Offer {
	return simcloud.Offer{
		Size: launch.Get("InstanceType"), Zone: e.zones[launch.Get("NetworkInterface.1.SubnetId")], Market: simcloud.MarketOf(launch.Has("InstanceMarketOptions.MarketType")),
	}
}

func (e *EC2) running() (offers []simcloud.Offer) {
	for _, i := range e.instances {
		if !i.gone {
			offers = append(offers, i.Offer)
		}
	}
	return offers
}

// exceedsQuota counts every type as a standard one.
func (e *EC2) exceedsQuota(ctx context.Context, wanted simcloud.Offer) bool {
	left := e.Quota(wanted.Market)
	if left == simcloud.DefaultQuota {
		return false
	}
	for _, offer := range append(e.running(), wanted) {
		found, err := e.Client.DescribeInstanceTypes(ctx, &ec2.DescribeInstanceTypesInput{InstanceTypes: []types.InstanceType{types.InstanceType(offer.Size)}})
		if err == nil && offer.Market == wanted.Market {
			left -= int64(*found.InstanceTypes[0].VCpuInfo.DefaultVCpus)
		}
	}
	return left < 0
}

func (e *EC2) getServiceQuota(body []byte) reply {
	const action = quotaService + ":GetServiceQuota"
	var request struct{ ServiceCode, QuotaCode string }
	if err := json.Unmarshal(body, &request); err != nil {
		return refuse(quotaService, http.StatusBadRequest, "SerializationException", err.Error())
	}
	name, market := "Running On-Demand Standard (A, C, D, H, I, M, R, T, Z) instances", simcloud.OnDemand
	switch {
	case e.Has(simcloud.Lacking(action)):
		return refuse(quotaService, http.StatusBadRequest, "AccessDeniedException", "User: "+userARN+" is not authorized to perform: "+action)
	case request.ServiceCode == "ec2" && request.QuotaCode == "L-34B43A08":
		name, market = "All Standard (A, C, D, H, I, M, R, T, Z) Spot Instance Requests", simcloud.Spot
	case request.ServiceCode != "ec2" || request.QuotaCode != "L-1216C47A":
		return refuse(quotaService, http.StatusBadRequest, "NoSuchResourceException", "The request failed because the specified quota and service do not exist.")
	}
	return reply{http.StatusOK, fmt.Appendf(nil, `{"Quota":{"QuotaCode":%q,"QuotaName":%q,"Value":%d.0}}`, request.QuotaCode, name, e.Quota(market))}
}
