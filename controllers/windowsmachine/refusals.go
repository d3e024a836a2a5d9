package windowsmachine

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// refusals has the attempts of which this process has seen every launch answered, and whether each was refused. The
// deletion of those that were need not wait for a VM to show. It is not stored: a crash in a launch would leave a
// stored one wrong.
type refusals struct{ attempts sync.Map }

// attemptKey has the UID, because another manager may have launched for an object that was moved away and back.
type attemptKey struct {
	object types.UID
	id     string
}

// add is for an attempt that is new.
func (r *refusals) add(object types.UID, id string) { r.attempts.Store(attemptKey{object, id}, true) }

func (r *refusals) forget(object types.UID, id string) { r.attempts.Delete(attemptKey{object, id}) }

func (r *refusals) has(object types.UID, id string) bool {
	wasRefused, _ := r.attempts.Load(attemptKey{object, id})
	return wasRefused == true
}

// isSettled is true if no call for the attempt can still be on its way.
func (r *refusals) isSettled(object types.UID, id string) bool {
	_, isKnown := r.attempts.Load(attemptKey{object, id})
	return isKnown
}

// launch is the driver's Provision. One call without an answer leaves the attempt in doubt for good.
func (s *scope) launch(ctx context.Context, machine *cloud.Machine, boot cloud.Boot) (*cloud.VM, error) {
	key := attemptKey{s.windowsMachine.UID, machine.ID}
	_, wasSettled := s.refusals.attempts.LoadAndDelete(key)
	vm, err := s.drivers.For(&machine.Spec).Provision(ctx, machine, boot)
	if kind := cloud.KindOf(err); wasSettled && (err == nil || (kind != cloud.Transient && kind != cloud.Other)) {
		s.refusals.attempts.Store(key, machine.WasRefused && cloud.IsRefused(err))
	}
	return vm, err
}
