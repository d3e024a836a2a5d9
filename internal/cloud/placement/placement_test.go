package placement

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// inherit takes the kind and the content of each object. The first is the Cluster's infrastructure.
func inherit(t *testing.T, spec, failureDomain string, objects ...string) (*cloud.Machine, error) {
	t.Helper()
	version := schema.GroupVersion{Group: "infrastructure.cluster.x-k8s.io", Version: "v1beta2"}
	mapper := meta.NewDefaultRESTMapper([]schema.GroupVersion{version})
	builder := fake.NewClientBuilder().WithRESTMapper(mapper)
	for pair := range slices.Chunk(objects, 2) {
		var object unstructured.Unstructured
		NewWithT(t).Expect(yaml.Unmarshal([]byte(pair[1]), &object.Object)).To(Succeed())
		object.SetGroupVersionKind(version.WithKind(pair[0]))
		object.SetName("a")
		mapper.Add(object.GroupVersionKind(), meta.RESTScopeRoot)
		builder.WithObjects(&object)
	}
	machine := &cloud.Machine{Cluster: "prod", FailureDomain: failureDomain}
	NewWithT(t).Expect(yaml.UnmarshalStrict([]byte(spec), &machine.Spec)).To(Succeed())
	cluster := &clusterv1.Cluster{Spec: clusterv1.ClusterSpec{InfrastructureRef: reference{APIGroup: version.Group, Kind: objects[0], Name: "a"}}}
	return machine, (&Finder{Client: builder.Build()}).Inherit(t.Context(), cluster, machine)
}

func TestAWSClusterGivesThePrivateSubnetOfTheZone(t *testing.T) {
	g := NewWithT(t)
	machine, err := inherit(t, `{aws: {}, additionalTags: {team: own}}`, "eu-west-1b", "AWSCluster", `
spec:
  region: eu-west-1
  additionalTags: {team: cluster, cost: "7"}
  network:
    subnets:
      - {id: a, resourceID: subnet-a, availabilityZone: eu-west-1a}
      - {id: p, resourceID: subnet-public, availabilityZone: eu-west-1b, isPublic: true}
      - {id: b, resourceID: subnet-b, availabilityZone: eu-west-1b}
status: {networkStatus: {securityGroups: {node: {id: sg-node}, lb: {id: sg-lb}, controlplane: {id: sg-no}}}}`)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(machine.Spec.AWS).To(And(HaveField("Region", "eu-west-1"), HaveField("SubnetID", "subnet-b"), HaveField("SecurityGroupIDs", ConsistOf("sg-node", "sg-lb"))))
	g.Expect(machine.Spec.AdditionalTags).To(Equal(map[string]string{"team": "own", "cost": "7", "kubernetes.io/cluster/prod": "owned"}))
}

func TestAzureClusterGivesTheOutboundPoolOnlyWithoutANATGateway(t *testing.T) {
	g := NewWithT(t)
	const network = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/"
	for gateway, pool := range map[string]string{"{}": network + "loadBalancers/lb/backendAddressPools/out", "{name: nat}": ""} {
		machine, err := inherit(t, `{azure: {}}`, "", "AzureCluster", `
spec:
  subscriptionID: s
  resourceGroup: g
  location: westeurope
  networkSpec:
    vnet: {name: v}
    nodeOutboundLB: {name: lb, backendPool: {name: out}}
    subnets: [{name: c, role: control-plane}, {name: nodes, role: node, natGateway: `+gateway+`}]`)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(machine.Spec.Azure).To(And(HaveField("Location", "westeurope"), HaveField("SubnetID", network+"virtualNetworks/v/subnets/nodes"), HaveField("OutboundPoolID", pool)))
	}
}

func TestVSphereZoneIsHonouredOrRefused(t *testing.T) {
	g := NewWithT(t)
	inZone := func(topology string) (*cloud.Machine, error) {
		return inherit(t, `{vsphere: {}}`, "a", "VSphereCluster", `spec: {server: vc, thumbprint: AB}`,
			"VSphereDeploymentZone", `spec: {failureDomain: a, placementConstraint: {folder: f}}`, "VSphereFailureDomain", `spec: {topology: `+topology+`}`)
	}
	machine, err := inZone(`{datacenter: dc, computeCluster: east, networks: [lan]}`)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(machine.FailureDomain).To(Equal("east"))
	g.Expect(machine.Spec.VSphere).To(And(HaveField("Server", "vc"), HaveField("Thumbprint", "AB"), HaveField("Datacenter", "dc"), HaveField("Folder", "f"),
		HaveField("Networks", ConsistOf(HaveField("Name", "lan")))))
	g.Expect(inZone(`{datacenter: dc, computeCluster: east, hosts: {vmGroupName: v, hostGroupName: h}}`)).To(HaveField("Spec.VSphere.VMGroupName", "v"))
	_, err = inZone(`{datacenter: dc, networkConfigurations: [{networkName: lan}]}`)
	g.Expect(err).To(MatchError(ContainSubstring("topology.networkConfigurations")))
}
