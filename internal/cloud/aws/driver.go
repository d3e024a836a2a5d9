// Package aws makes EC2 instances.
package aws

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/memo"
)

// Driver implements cloud.Driver.
type Driver struct {
	cloud.Settings

	accounts memo.Map[accountKey, *account]
}

// Provision implements cloud.Driver.
func (d *Driver) Provision(ctx context.Context, machine *cloud.Machine, boot cloud.Boot) (vm *cloud.VM, err error) {
	defer func() { err = explain(err) }()
	a, err := d.account(ctx, machine)
	if err != nil {
		return nil, err
	}
	pending := &cloud.VM{State: cloud.Pending}
	if _, isLaunched := a.starting.Load(machine.ID); !isLaunched {
		// The listing may be old. ClientToken covers what it lacks.
		all, err := a.listAll(ctx, machine.ListingAge())
		if err != nil {
			return nil, err
		}
		if all[machine.ID] == nil {
			if err := a.launch(ctx, machine, boot.UserData); err != nil {
				return nil, err
			}
			a.starting.Store(machine.ID, true)
			return pending, nil
		}
		a.starting.Store(machine.ID, true)
	}
	starting, err := a.listStarting(ctx)
	instance := starting[machine.ID]
	if err != nil || instance == nil {
		return pending, err
	}
	if vm = a.describe(instance); vm.State == cloud.Gone && instance.StateReason != nil {
		return nil, cloud.Other.Errorf("instance %s ended as it started (%s); delete the Machine", *instance.InstanceId, aws.ToString(instance.StateReason.Message))
	}
	return vm, nil
}

// Get implements cloud.Driver.
func (d *Driver) Get(ctx context.Context, machine *cloud.Machine) (vm *cloud.VM, err error) {
	defer func() { err = explain(err) }()
	a, err := d.account(ctx, machine)
	if err != nil {
		return nil, err
	}
	a.starting.Delete(machine.ID)
	all, err := a.listAll(ctx, machine.ListingAge())
	if err != nil {
		return nil, err
	}
	if instance := all[machine.ID]; instance != nil && instance.State.Name != types.InstanceStateNamePending {
		return a.describe(instance), nil
	}
	instance, err := a.find(ctx, machine)
	switch {
	case err != nil:
		return nil, err
	case instance != nil:
		return a.describe(instance), nil
	// An instance that has ended is listed for an hour, so a young one that is not listed is only late.
	case time.Since(machine.Created) < 30*time.Minute:
		return &cloud.VM{State: cloud.Pending}, nil
	default:
		return &cloud.VM{State: cloud.Gone}, nil
	}
}

// Delete implements cloud.Driver. The launch's volumes and network interface go with the instance. EC2 only detaches a
// volume that was attached later.
func (d *Driver) Delete(ctx context.Context, machine *cloud.Machine) (gone bool, err error) {
	defer func() { err = explain(err) }()
	a, err := d.account(ctx, machine)
	if err != nil {
		return false, err
	}
	instance, err := a.find(ctx, machine)
	switch {
	case err != nil:
		return false, err
	case instance == nil && machine.MayStillAppear():
		return false, nil
	case instance == nil || instance.State.Name == types.InstanceStateNameTerminated:
		a.starting.Delete(machine.ID)
		return a.releaseRDPGroup(ctx, machine)
	}
	return false, a.terminate(ctx, instance)
}

func (a *account) terminate(ctx context.Context, instance *types.Instance) (err error) {
	if instance.State.Name != types.InstanceStateNameShuttingDown {
		_, err = a.ec2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{*instance.InstanceId}})
	}
	return err
}

func (a *account) describe(instance *types.Instance) *cloud.VM {
	zone := aws.ToString(instance.Placement.AvailabilityZone)
	vm := &cloud.VM{State: cloud.Stopped, ProviderID: "aws:///" + zone + "/" + *instance.InstanceId, FailureDomain: zone, Home: a.home()}
	switch instance.State.Name {
	case types.InstanceStateNamePending:
		vm.State = cloud.Pending
	case types.InstanceStateNameRunning:
		vm.State = cloud.Running
	case types.InstanceStateNameShuttingDown, types.InstanceStateNameTerminated:
		vm.State = cloud.Gone
	default:
	}
	add := func(kind clusterv1.MachineAddressType, address *string) {
		if aws.ToString(address) != "" {
			vm.Addresses = append(vm.Addresses, clusterv1.MachineAddress{Type: kind, Address: *address})
		}
	}
	add(clusterv1.MachineInternalIP, instance.PrivateIpAddress)
	add(clusterv1.MachineInternalDNS, instance.PrivateDnsName)
	add(clusterv1.MachineExternalIP, instance.PublicIpAddress)
	add(clusterv1.MachineExternalDNS, instance.PublicDnsName)
	return vm
}
