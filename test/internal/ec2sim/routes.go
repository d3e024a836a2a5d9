package ec2sim

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// Route is where a subnet sends what is for the internet.
type Route int

// The routes. An internet gateway passes only the packets of an instance with a public address.
const (
	ToNATGateway Route = iota
	ToInternetGateway
	Nowhere
)

const anywhere = "0.0.0.0/0"

// addNATGateway gives the VPC's main route table a way out.
func (e *EC2) addNATGateway(ctx context.Context) error {
	subnet, subnetErr := e.Client.CreateSubnet(ctx, &ec2.CreateSubnetInput{VpcId: e.vpc, AvailabilityZone: new(Zone), CidrBlock: new("198.18.255.0/28")})
	tables, err := e.Client.DescribeRouteTables(ctx, &ec2.DescribeRouteTablesInput{Filters: []types.Filter{{Name: new("vpc-id"), Values: []string{*e.vpc}}}})
	if err := errors.Join(subnetErr, err); err != nil {
		return err
	}
	gateway, err := e.Client.CreateNatGateway(ctx, &ec2.CreateNatGatewayInput{SubnetId: subnet.Subnet.SubnetId})
	if err != nil {
		return err
	}
	_, err = e.Client.CreateRoute(ctx, &ec2.CreateRouteInput{
		RouteTableId: tables.RouteTables[0].RouteTableId, DestinationCidrBlock: new(anywhere), NatGatewayId: gateway.NatGateway.NatGatewayId,
	})
	return err
}

// AddSubnet makes one with a route table of its own, which has no NAT gateway, and returns its ID.
func (e *EC2) AddSubnet(ctx context.Context, zone string, route Route) (string, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	subnet, subnetErr := e.Client.CreateSubnet(ctx, &ec2.CreateSubnetInput{VpcId: e.vpc, AvailabilityZone: &zone, CidrBlock: new(fmt.Sprintf("198.18.%d.0/22", 224+4*len(e.routes)))})
	table, err := e.Client.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{VpcId: e.vpc})
	if err := errors.Join(subnetErr, err); err != nil {
		return "", err
	}
	id, tableID := *subnet.Subnet.SubnetId, table.RouteTable.RouteTableId
	e.routes[id], e.zones[id] = route, zone
	if _, err = e.Client.AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{RouteTableId: tableID, SubnetId: &id}); err != nil || route == Nowhere {
		return id, err
	}
	gateway, err := e.Client.CreateInternetGateway(ctx, &ec2.CreateInternetGatewayInput{})
	if err != nil {
		return "", err
	}
	gatewayID := gateway.InternetGateway.InternetGatewayId
	_, attachErr := e.Client.AttachInternetGateway(ctx, &ec2.AttachInternetGatewayInput{VpcId: e.vpc, InternetGatewayId: gatewayID})
	_, err = e.Client.CreateRoute(ctx, &ec2.CreateRouteInput{RouteTableId: tableID, DestinationCidrBlock: new(anywhere), GatewayId: gatewayID})
	return id, errors.Join(attachErr, err)
}

// ReachesInternet tells whether an instance could download anything.
func (e *EC2) ReachesInternet(providerID string) bool {
	request := e.Request(providerID)
	e.mu.Lock()
	defer e.mu.Unlock()
	route := e.routes[request.Get("NetworkInterface.1.SubnetId")]
	return route == ToNATGateway || (route == ToInternetGateway && request.Get("NetworkInterface.1.AssociatePublicIpAddress") == "true")
}
