package pool

import (
	"cmp"
	"context"
	"slices"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// siblingPool returns the VM of the Cluster's first Windows pool on a cloud, or on any if that is empty. One in
// the zone comes first. It may be nil.
func siblingPool(ctx context.Context, management client.Reader, cluster *clusterv1.Cluster, on, zone string) (*infrav1.WindowsMachineSpec, error) {
	var deployments clusterv1.MachineDeploymentList
	if err := management.List(ctx, &deployments, client.InNamespace(cluster.Namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: cluster.Name}); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(deployments.Items, func(d clusterv1.MachineDeployment) bool {
		return zone != "" && d.Spec.Template.Spec.FailureDomain == zone
	}); i > 0 {
		deployments.Items = slices.Insert(deployments.Items, 0, deployments.Items[i])
	}
	for _, deployment := range deployments.Items {
		ref := deployment.Spec.Template.Spec.InfrastructureRef
		if ref.Kind != "WindowsMachineTemplate" {
			continue
		}
		var template infrav1.WindowsMachineTemplate
		if err := management.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: ref.Name}, &template); client.IgnoreNotFound(err) != nil {
			return nil, err
		} else if spec := &template.Spec.Template.Spec; err == nil && (on == "" || on == cloud.PlaceOf(spec).Cloud) {
			return spec, nil
		}
	}
	return nil, nil
}

// placeBeside copies where a sibling's VMs go, and nothing of what they are.
func placeBeside(p *Pool, sibling *infrav1.WindowsMachineSpec) {
	switch spec := &p.Machine; {
	case spec.AWS != nil:
		to, from := spec.AWS, sibling.AWS
		to.Region, to.SubnetID, to.SecurityGroupIDs, to.InstanceProfile = from.Region, from.SubnetID, from.SecurityGroupIDs, from.InstanceProfile
		to.Subnet, to.SecurityGroups, to.AdditionalSecurityGroups = from.Subnet, from.SecurityGroups, from.AdditionalSecurityGroups
	case spec.Azure != nil:
		to, from := spec.Azure, sibling.Azure
		to.Environment, to.SubscriptionID, to.ResourceGroup, to.Location = from.Environment, from.SubscriptionID, from.ResourceGroup, from.Location
		to.SubnetID, to.OutboundPoolID = from.SubnetID, from.OutboundPoolID
	case spec.VSphere.Server == "" || spec.VSphere.Server == sibling.VSphere.Server:
		to, from := spec.VSphere, sibling.VSphere
		to.Server, to.Thumbprint, to.Datacenter, to.Folder = from.Server, cmp.Or(to.Thumbprint, from.Thumbprint), from.Datacenter, from.Folder
		to.ResourcePool, to.Datastore, to.Networks = from.ResourcePool, from.Datastore, from.Networks
		// A whole path is in one compute cluster.
		if p.FailureDomain != "" && strings.HasPrefix(to.ResourcePool, "/") && !strings.Contains(to.ResourcePool, p.FailureDomain+"/Resources") {
			to.ResourcePool = ""
		}
	}
}
