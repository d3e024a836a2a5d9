package placement

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

type reference = clusterv1.ContractVersionedObjectReference

func inheritTags(machine *cloud.Machine, tags map[string]string) {
	all := map[string]string{}
	maps.Copy(all, tags)
	maps.Copy(all, machine.Spec.AdditionalTags)
	maps.DeleteFunc(all, func(key, _ string) bool { return strings.HasPrefix(key, "capw-") })
	machine.Spec.AdditionalTags = all
}

// inheritAWS chooses as CAPA does for its own workers, which have the role node and one more.
func (f *Finder) inheritAWS(ctx context.Context, machine *cloud.Machine, ref reference, secondRole string) error {
	var cluster struct {
		Spec struct {
			Region, EKSClusterName string
			AdditionalTags         map[string]string
			Network                struct {
				Subnets []struct {
					ID, ResourceID, AvailabilityZone, ZoneType string
					IsPublic                                   bool
					Tags                                       map[string]string
				}
			}
		}
		Status struct {
			NetworkStatus struct {
				SecurityGroups map[string]struct{ ID string }
			}
		}
	}
	err := f.read(ctx, machine.Namespace, ref, &cluster)
	vm := machine.Spec.AWS
	vm.Region = cmp.Or(vm.Region, cluster.Spec.Region)
	for _, subnet := range cluster.Spec.Network.Subnets {
		isForPods, atEdge := subnet.Tags["sigs.k8s.io/cluster-api-provider-aws/association"] == "secondary", strings.HasSuffix(subnet.ZoneType, "-zone") && subnet.ZoneType != "availability-zone"
		if vm.Subnet == nil && subnet.IsPublic == vm.HasPublicIP() && !isForPods && (subnet.AvailabilityZone == machine.FailureDomain || (machine.FailureDomain == "" && !atEdge)) {
			vm.SubnetID = cmp.Or(vm.SubnetID, subnet.ResourceID, subnet.ID)
		}
	}
	if !vm.NamesGroups() {
		for _, role := range []string{"node", secondRole} {
			if id := cluster.Status.NetworkStatus.SecurityGroups[role].ID; id != "" {
				vm.SecurityGroupIDs = append(vm.SecurityGroupIDs, id)
			}
		}
	}
	inheritTags(machine, cluster.Spec.AdditionalTags)
	// AWS's cloud provider passes over an instance without it.
	inheritTags(machine, map[string]string{"kubernetes.io/cluster/" + cmp.Or(cluster.Spec.EKSClusterName, machine.Cluster): "owned"})
	return err
}

func (f *Finder) inheritAzure(ctx context.Context, machine *cloud.Machine, ref reference) error {
	type named struct{ Name string }
	var cluster struct {
		Spec struct {
			SubscriptionID, ResourceGroup, Location, AzureEnvironment string
			AdditionalTags                                            map[string]string
			NetworkSpec                                               struct {
				VNet    struct{ Name, ResourceGroup string }
				Subnets []struct {
					Name, ID, Role string
					NATGateway     named
				}
				NodeOutboundLB struct {
					Name        string
					BackendPool named
				}
			}
		}
	}
	err := f.read(ctx, machine.Namespace, ref, &cluster)
	vm, spec, network := machine.Spec.Azure, cluster.Spec, cluster.Spec.NetworkSpec
	vm.SubscriptionID, vm.ResourceGroup = cmp.Or(vm.SubscriptionID, spec.SubscriptionID), cmp.Or(vm.ResourceGroup, spec.ResourceGroup)
	vm.Location, vm.Environment = cmp.Or(vm.Location, spec.Location), cmp.Or(vm.Environment, spec.AzureEnvironment)
	id := func(group, path string) string {
		return fmt.Sprintf("/subscriptions/%s/resourceGroups/%s/providers/Microsoft.Network/%s", cmp.Or(spec.SubscriptionID, vm.SubscriptionID), group, path)
	}
	for _, subnet := range network.Subnets {
		if vm.SubnetID+vm.NetworkInterfaceID != "" || (subnet.Role != "node" && subnet.Role != "cluster") {
			continue
		}
		vm.SubnetID = cmp.Or(subnet.ID, id(cmp.Or(network.VNet.ResourceGroup, spec.ResourceGroup), "virtualNetworks/"+network.VNet.Name+"/subnets/"+subnet.Name))
		if lb := network.NodeOutboundLB; lb.BackendPool.Name != "" && subnet.NATGateway.Name == "" && !vm.HasPublicIP() {
			vm.OutboundPoolID = cmp.Or(vm.OutboundPoolID, id(spec.ResourceGroup, "loadBalancers/"+lb.Name+"/backendAddressPools/"+lb.BackendPool.Name))
		}
	}
	inheritTags(machine, spec.AdditionalTags)
	return err
}

// inheritVSphere turns a VSphereDeploymentZone into placement, and into the compute cluster that the driver knows as a
// failure domain.
func (f *Finder) inheritVSphere(ctx context.Context, machine *cloud.Machine, ref reference) error {
	var cluster, zone, domain struct {
		Spec struct {
			Server, Thumbprint, FailureDomain string
			PlacementConstraint               struct{ ResourcePool, Folder string }
			Topology                          struct {
				Datacenter, ComputeCluster, Datastore string
				Networks                              []string
				Hosts                                 struct{ VMGroupName string }
				NetworkConfigurations                 []struct{}
			}
		}
	}
	err := f.read(ctx, machine.Namespace, ref, &cluster)
	vm := machine.Spec.VSphere
	if vm.Server = cmp.Or(vm.Server, cluster.Spec.Server); vm.Server == cluster.Spec.Server {
		vm.Thumbprint = cmp.Or(vm.Thumbprint, cluster.Spec.Thumbprint)
	}
	if machine.FailureDomain == "" || err != nil {
		return err
	}

	err = f.read(ctx, "", reference{APIGroup: ref.APIGroup, Kind: "VSphereDeploymentZone", Name: machine.FailureDomain}, &zone)
	if err != nil || zone.Spec.FailureDomain == "" {
		return errors.Join(err, cloud.InvalidSpec.Errorf("the Machine's failure domain: there is no VSphereDeploymentZone %s; name one", machine.FailureDomain))
	}
	err = f.read(ctx, "", reference{APIGroup: ref.APIGroup, Kind: "VSphereFailureDomain", Name: zone.Spec.FailureDomain}, &domain)
	constraint, topology := zone.Spec.PlacementConstraint, domain.Spec.Topology
	if len(topology.NetworkConfigurations) > 0 {
		return cloud.InvalidSpec.Errorf("VSphereFailureDomain %s has topology.networkConfigurations, which a WindowsMachine cannot honour; "+
			"use a zone with topology.networks, or a VSphereMachine", zone.Spec.FailureDomain)
	}
	vm.VMGroupName = cmp.Or(topology.Hosts.VMGroupName, vm.VMGroupName)
	vm.Datacenter, vm.Datastore = cmp.Or(topology.Datacenter, vm.Datacenter), cmp.Or(topology.Datastore, vm.Datastore)
	vm.Folder, vm.ResourcePool = cmp.Or(constraint.Folder, vm.Folder), cmp.Or(constraint.ResourcePool, vm.ResourcePool)
	for i, name := range topology.Networks {
		if i == len(vm.Networks) {
			vm.Networks = append(vm.Networks, infrav1.VSphereNetwork{})
		}
		vm.Networks[i].Name = name
	}
	if machine.FailureDomain = topology.ComputeCluster; constraint.ResourcePool != "" {
		machine.FailureDomain = ""
	}
	return err
}
