package planning

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/next"
)

// ErrDetachedUndo refuses --detach for an undo.
var ErrDetachedUndo = errors.New("an undo may need SSH, which a Job does not have; drop --detach")

// RepeatsPool finds the open rollout of a pool that the same command began.
func RepeatsPool(f Facts, pool string) (state.Rollout, bool) {
	if open := f.History.Open(pool); len(open) == 1 && open[0].Verb == f.Record.Verb && len(open[0].Sources) == 0 {
		return open[0], true
	}
	return state.Rollout{}, false
}

// RepeatsChange finds the open rollout of this very change.
func RepeatsChange(f Facts, edits Edits) (state.Rollout, bool) {
	for _, open := range f.History {
		if open.Verb == f.Record.Verb && open.Phase == state.Running && makes(open, edits) {
			return open, true
		}
	}
	return state.Rollout{}, false
}

func makes(r state.Rollout, edits Edits) bool {
	listed := 0
	for _, edit := range edits {
		wanted := edit.Wanted.Digest()
		if slices.ContainsFunc(r.Sources, func(s state.Source) bool { return s.Name == edit.Ref() && s.After.Digest == wanted }) {
			listed++
		} else if edit.Live.Digest() != wanted {
			return false
		}
	}
	return listed > 0 && listed == len(r.Sources)
}

// RepeatsUndo finds the unfinished undo that the same command began.
func RepeatsUndo(f Facts, pool string) (state.Rollout, bool) {
	last, err := f.History.LastChange(pool)
	return last, err == nil && last.Verb == state.Undo && last.Phase != state.Succeeded && last.ToRevision == f.Record.ToRevision
}

// Resumable needs no Snapshot.
func Resumable(client advice.Client, f Facts, earlier state.Rollout) error {
	switch successor := f.History.Successor(earlier); {
	case earlier.Phase == state.Succeeded:
		return fmt.Errorf("revision %d has succeeded, so there is nothing to resume", earlier.Revision)
	case successor != 0:
		return fmt.Errorf("revision %d has taken the place of revision %d; see %s", successor, earlier.Revision, client.MCO("rollout history"))
	case f.Detach && earlier.Verb == state.Undo:
		return ErrDetachedUndo
	}
	return nil
}

// ForTakeover keeps the strategy that a Resumable rollout was started with, but for any pace that this command gives.
func ForTakeover(f Facts, earlier state.Rollout) (*Draft, error) {
	for _, pool := range earlier.Pools {
		if f.Snapshot.Pool(pool.Name) != nil {
			continue
		} else if earlier.Phase == state.Aborted {
			return nil, fmt.Errorf("pool/%s was deleted, so revision %d cannot be resumed", pool.Name, earlier.Revision)
		}
		return nil, fmt.Errorf("pool/%s was deleted; %s ends this rollout", pool.Name, next.Abort(f.Snapshot.Advice, earlier))
	}
	d, given := newDraft(f), f.Record.Strategy
	d.Title = fmt.Sprintf("Resume revision %d", earlier.Revision)
	d.Earlier = &earlier
	d.GivenGates = given.Gates
	d.Record = earlier.Clone()
	d.Record.Strategy.Batch = cmp.Or(given.Batch, earlier.Strategy.Batch)
	d.Record.Strategy.MaxUnavailable = cmp.Or(given.MaxUnavailable, earlier.Strategy.MaxUnavailable)
	d.Record.Strategy.NodeTimeout = given.NodeTimeout
	if len(given.Gates) > 0 && !slices.Equal(given.Gates, earlier.Strategy.Gates) {
		d.Record.Strategy.GateNames = given.GateNames
	}
	d.Record.Webhook = cmp.Or(f.Record.Webhook, earlier.Webhook)
	decide.Reopen(&d.Record, f.Snapshot, f.Now)
	decide.PassOver(&d.Record, f.Snapshot)
	return d, nil
}
