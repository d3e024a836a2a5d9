package orphans

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

func (o Orphan) String() string { return o.Kind + " " + o.Name }

// mayHold tells whether one orphan may keep a later one from being deleted.
func (o Orphan) mayHold(later Orphan) bool {
	return o.Cluster == later.Cluster && (later.MachineID == "" || later.MachineID == o.MachineID)
}

func (o Orphan) isChosen() bool { return o.isNamed || o.Spared == "" }

// Choose returns the orphans to delete. With no names, these are all that are not spared. A VM's name brings its parts
// along, but for the disks that were kept.
func Choose(found []Orphan, names []string) (chosen []Orphan, err error) {
	found = slices.Clone(found)
	for _, name := range names {
		isIt := func(o Orphan) bool { return o.Name == name }
		at := slices.IndexFunc(found, isIt)
		if at < 0 {
			return nil, fmt.Errorf("%q is no orphan; take a name from the column NAME", name)
		} else if slices.ContainsFunc(found[at+1:], isIt) {
			return nil, fmt.Errorf("several orphans are named %q; search one namespace, or delete the one that you mean in its cloud", name)
		}
		for i, other := range found {
			found[i].isNamed = other.isNamed || i == at || (found[at].IsVM && other.MachineID == found[at].MachineID && !other.IsKept)
		}
	}
	return slices.DeleteFunc(found, func(o Orphan) bool { return !o.isChosen() || o.isNamed != (len(names) > 0) }), nil
}

// Delete removes what Choose returned, and waits until it is gone. It goes on past a failure.
func (s *Search) Delete(ctx context.Context, orphans []Orphan) error {
	return errors.Join(s.deleteInClouds(ctx, slices.DeleteFunc(slices.Clone(orphans), Orphan.isComputer)), s.retireComputers(ctx, orphans))
}

func (s *Search) deleteInClouds(ctx context.Context, orphans []Orphan) error {
	pending, err := s.stillOrphans(ctx, orphans)
	if err != nil {
		return err
	}
	var (
		failed []Orphan
		errs   []error
	)
	for len(pending) > 0 {
		var next []Orphan
		for _, orphan := range pending {
			holds := func(earlier Orphan) bool { return earlier.mayHold(orphan) }
			if i := slices.IndexFunc(failed, holds); i >= 0 {
				errs = append(errs, fmt.Errorf("%v is left, since %v may need it", orphan, failed[i]))
				continue
			}
			if slices.ContainsFunc(next, holds) {
				next = append(next, orphan)
				continue
			}
			switch gone, err := s.sweeper(orphan.account).Remove(ctx, orphan.account, orphan.Resource); {
			case gone:
				s.Progress(fmt.Sprint("Deleted ", orphan))
			case err == nil || ctx.Err() != nil || cloud.KindOf(err) == cloud.Throttled:
				next = append(next, orphan)
			default:
				failed, errs = append(failed, orphan), append(errs, fmt.Errorf("cannot delete %v: %w", orphan, err))
			}
		}
		if pending = next; len(pending) == 0 {
			break
		}
		select {
		case <-ctx.Done():
			return errors.Join(append(errs, fmt.Errorf("%w; not gone yet: %v; run the command again to go on", context.Cause(ctx), pending))...)
		case <-time.After(2 * time.Second):
		}
	}
	return errors.Join(errs...)
}

// stillOrphans looks again, because a person may take long to answer. Machines can be restored, and Nodes recover.
func (s *Search) stillOrphans(ctx context.Context, orphans []Orphan) (still []Orphan, err error) {
	byNamespace := map[string][]Orphan{}
	for _, orphan := range orphans {
		byNamespace[orphan.account.Namespace] = append(byNamespace[orphan.account.Namespace], orphan)
	}
	for namespace, some := range byNamespace {
		if some, err = s.withoutClaimed(ctx, namespace, some); err != nil {
			return nil, err
		}
		s.spareNodes(ctx, namespace, some)
		still = append(still, some...)
	}
	for _, orphan := range orphans {
		switch at := slices.IndexFunc(still, func(other Orphan) bool { return other.Resource == orphan.Resource && other.Place == orphan.Place }); {
		case at < 0:
			s.Warn(fmt.Sprintf("%v is kept, because it is no longer an orphan of this management cluster", orphan))
		case !still[at].isChosen():
			s.Warn(fmt.Sprintf("%v is kept: %s", orphan, still[at].Spared))
		}
	}
	return slices.DeleteFunc(still, func(orphan Orphan) bool { return !orphan.isChosen() }), nil
}
