package aws

import (
	"context"
	"fmt"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/servicequotas"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/memo"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// families have the codes of their vCPU quotas. A longer prefix comes before a shorter one. Those without codes are
// listed so that they are not counted as standard.
var families = []struct {
	types          *regexp.Regexp
	onDemand, spot string
}{
	{types: regexp.MustCompile(`^(dl|inf|trn|mac)`)},
	{regexp.MustCompile(`^hpc`), "L-F7808C92", ""},
	{regexp.MustCompile(`^u`), "L-43DA4232", ""},
	{regexp.MustCompile(`^(g|vt)`), "L-DB2E81BA", "L-3819A6DF"},
	{regexp.MustCompile(`^p`), "L-417A185B", "L-7212CCBC"},
	{regexp.MustCompile(`^f`), "L-74FC7D96", "L-88CF9481"},
	{regexp.MustCompile(`^x`), "L-7295265B", "L-E3A00192"},
	{regexp.MustCompile(`^[acdhimrtz]`), "L-1216C47A", "L-34B43A08"},
}

// quotaCode is empty if it is not known.
func quotaCode(instanceType string, isSpot bool) string {
	for _, family := range families {
		if matches := family.types.MatchString(instanceType); matches && isSpot {
			return family.spot
		} else if matches {
			return family.onDemand
		}
	}
	return ""
}

// Quotas implements cloud.Accountant. Service Quotas tells only the limit, so the account's instances are added up.
func (d *Driver) Quotas(ctx context.Context, machine *cloud.Machine) (_ []cloud.Quota, err error) {
	defer func() { err = Explain(err) }()
	spec := machine.Spec.AWS
	code := quotaCode(spec.InstanceType, spec.Spot != nil)
	if spec.Tenancy == "host" || spec.CapacityReservationID != "" || spec.CapacityReservationPreference == "CapacityReservationsOnly" {
		return nil, cloud.ErrReserved
	} else if code == "" {
		return nil, fmt.Errorf("CAPW does not know which quota %s counts against", spec.InstanceType)
	}
	a, err := d.Account(ctx, machine)
	if err != nil {
		return nil, err
	}
	found, err := memo.Of(&a.known, code, factLife, func() (*servicequotas.GetServiceQuotaOutput, error) {
		return a.quota.GetServiceQuota(ctx, &servicequotas.GetServiceQuotaInput{ServiceCode: new("ec2"), QuotaCode: &code})
	})
	if Code(err) == "AccessDeniedException" {
		return nil, cloud.CredentialsRejected.Errorf("the credentials lack the right servicequotas:GetServiceQuota")
	} else if err != nil {
		return nil, err
	} else if found.Quota == nil || found.Quota.Value == nil {
		return nil, fmt.Errorf("AWS tells no value of the quota %s", code)
	}
	quota := cloud.Quota{Name: fmt.Sprintf("%s (%s)", aws.ToString(found.Quota.QuotaName), code), Limit: int64(*found.Quota.Value)}
	if quota.PerVM, err = a.vCPUs(ctx, spec.Region, spec.InstanceType); err != nil {
		return nil, err
	}
	quota.Used, err = a.usage(ctx, spec.Region, code)
	return []cloud.Quota{quota}, err
}

func (a *Account) usage(ctx context.Context, region, code string) (used int64, _ error) {
	instances, err := memo.Of(&a.known, "running", factLife, func() ([]types.Instance, error) {
		return a.Instances(ctx, Filter("instance-state-name", "pending", "running"))
	})
	for _, instance := range instances {
		isOnHost := instance.Placement != nil && instance.Placement.Tenancy == types.TenancyHost
		if isOnHost || quotaCode(string(instance.InstanceType), instance.InstanceLifecycle == types.InstanceLifecycleTypeSpot) != code {
			continue
		}
		count, err := a.vCPUs(ctx, region, string(instance.InstanceType))
		if err != nil {
			return 0, err
		}
		used += count
	}
	return used, err
}

// vCPUs are a type's default, which is what counts whatever an instance's CPU options are.
func (a *Account) vCPUs(ctx context.Context, region, instanceType string) (int64, error) {
	info, err := a.instanceType(ctx, &infrav1.AWSMachine{Region: region, InstanceType: instanceType})
	if err != nil {
		return 0, err
	}
	return int64(aws.ToInt32(info.VCpuInfo.DefaultVCpus)), nil
}
