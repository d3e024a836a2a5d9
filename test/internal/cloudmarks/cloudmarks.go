// Package cloudmarks reads from a simulated cloud the names and tags by which a Machine's resources are found again.
package cloudmarks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/armsim"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/ec2sim"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/vcenter"
)

// Marks has each resource's tags by its name. One that the cloud names itself goes by its kind.
type Marks map[string]map[string]string

// Of returns those of the Machines whose name has a prefix.
func Of(ctx context.Context, cloud simcloud.Cloud, prefix string) (Marks, error) {
	switch cloud := cloud.(type) {
	case *ec2sim.EC2:
		return onAWS(ctx, cloud, prefix)
	case *armsim.ARM:
		return onAzure(cloud, prefix)
	case *vcenter.VCenter:
		return onVSphere(cloud, prefix), nil
	default:
		return nil, fmt.Errorf("%T is no known simulator", cloud)
	}
}

func onAWS(ctx context.Context, cloud *ec2sim.EC2, prefix string) (Marks, error) {
	marks := Marks{}
	for _, id := range cloud.Inventory(prefix) {
		name, _, _ := strings.Cut(id, "-")
		if name == "sg" {
			found, err := cloud.Client.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{GroupIds: []string{id}})
			if err != nil {
				return nil, err
			}
			name = *found.SecurityGroups[0].GroupName
		}
		found, err := cloud.Client.DescribeTags(ctx, &ec2.DescribeTagsInput{Filters: []types.Filter{{Name: new("resource-id"), Values: []string{id}}}})
		if err != nil {
			return nil, err
		}
		marks[name] = map[string]string{}
		for _, tag := range found.Tags {
			marks[name][*tag.Key] = *tag.Value
		}
	}
	return marks, nil
}

func onAzure(cloud *armsim.ARM, prefix string) (Marks, error) {
	var models []struct{ Tags map[string]string }
	text, err := json.Marshal(armsim.Models[any](cloud, prefix))
	if err := errors.Join(err, json.Unmarshal(text, &models)); err != nil {
		return nil, err
	}
	ids := cloud.Inventory(prefix)
	if len(ids) != len(models) {
		return nil, errors.New("the resources are still changing")
	}
	marks := Marks{}
	for i, id := range ids {
		marks[path.Base(id)] = models[i].Tags
		machineID := models[i].Tags["capw-id"]
		if machineID == "" || !cloud.Exists(armsim.WorkerGroup) {
			continue
		}
		// A rule has a description in place of tags.
		for _, rule := range cloud.Rules(armsim.WorkerGroup) {
			if strings.Contains(*rule.Name, machineID) {
				marks[*rule.Name] = map[string]string{"description": *rule.Properties.Description}
			}
		}
	}
	return marks, nil
}

func onVSphere(cloud *vcenter.VCenter, prefix string) Marks {
	marks := Marks{}
	for _, vm := range cloud.VMs(prefix) {
		maps.DeleteFunc(vm.ExtraConfig, func(key, _ string) bool { return !strings.HasPrefix(key, "capw") })
		vm.ExtraConfig["instanceUuid"] = vm.Clone.Spec.Config.InstanceUuid
		marks[vm.Name] = vm.ExtraConfig
	}
	return marks
}
