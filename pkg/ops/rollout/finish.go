package rollout

import (
	"context"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

func (r *run) finish(ctx context.Context) error {
	if err := r.admitUnpause(ctx); err != nil {
		return fmt.Errorf("every node has passed, and the pools stay paused: %w", err)
	}
	if err := r.reload(ctx); err != nil {
		return err
	} else if r.record.Phase == state.Aborted {
		return outcomeOf(r.record)
	}
	if r.record.Verb != state.Restart {
		if err := r.putPoolsBack(ctx); err != nil {
			return err
		}
	}
	if err := r.finished.Save(ctx, r.record.Revision); err != nil {
		return err
	}
	err := r.amend(ctx, func(record *state.Rollout) error {
		record.End(state.Succeeded, "", r.cluster.Now())
		return nil
	})
	if err == nil {
		r.awaitUpdated(ctx)
		r.prune(ctx)
	}
	return err
}

// putPoolsBack goes backwards, so that the arbiter stays paused for as long as master.
func (r *run) putPoolsBack(ctx context.Context) error {
	s, err := r.cluster.PoolSnapshot(ctx)
	if err != nil {
		return err
	}
	for _, pool := range r.record.Pools {
		// A config that has come in since would go to the whole pool.
		if live := s.Pool(pool.Name); live != nil && !pool.WasPaused {
			if err := unrendered(s, live, pool.After, 0); err != nil {
				return fmt.Errorf("every node has passed, but %w", err)
			}
		}
	}
	for _, pool := range slices.Backward(r.record.Pools) {
		if err := r.cluster.Writer().PauseFor(ctx, pool.Name, pool.WasPaused, ""); err != nil && !cluster.Absent(err) {
			return err
		}
	}
	return nil
}

// awaitUpdated gives the pools' status a moment, so that whatever runs next finds them Updated.
func (r *run) awaitUpdated(ctx context.Context) {
	_ = r.cluster.UntilPools(ctx, renderQuiet, func(s *mco.Snapshot) (bool, error) {
		return !slices.ContainsFunc(s.Pools, func(p *mco.Pool) bool { return r.record.Overlaps(p.Name) && p.Status.ObservedGeneration < p.Generation }), nil
	})
}

// finishedEarlier reports that this command's revision has succeeded, in a run that was cut off before it could say so.
func (r *run) finishedEarlier(ctx context.Context, command ...any) bool {
	r.finished = record.FinishedOf[int](r.cluster, fmt.Sprintln(command...))
	revision, found := r.finished.Load(ctx)
	record, err := r.history.Pick(r.Advice(), "", revision)
	if !found || err != nil || record.Phase != state.Succeeded || r.history.Successor(record) != 0 {
		return false
	}
	r.record, r.Title = record, fmt.Sprint("Revision ", revision)
	r.Notef("An interrupted run had already finished this, so nothing is done again.")
	return true
}
