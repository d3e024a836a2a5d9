package cloud

import (
	"context"
	"errors"
)

// Accountant is a Driver whose cloud limits an account's vCPUs.
type Accountant interface {
	// Quotas returns those that the VM of a resolved spec counts against. It changes nothing.
	Quotas(ctx context.Context, machine *Machine) ([]Quota, error)
}

// Quota is in vCPUs.
type Quota struct {
	// Name is the one under which the cloud takes a request for more.
	Name        string
	Limit, Used int64
	PerVM       int64
}

// ErrReserved is an Accountant's answer for a VM that takes nothing more from a quota.
var ErrReserved = errors.New("the VMs run on reserved capacity or hosts, whose quota is taken when those are made")
