package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/await"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/planning"
)

// UndoOptions takes back the last rollout, of Pool if that is set, or all after
// ToRevision. With a Change, it applies that to rescue a change made by other means.
type UndoOptions struct {
	DriverOptions
	Change
	Pool       string
	ToRevision int
	// These are as in a Strategy. An undo has no soak, gates or windows.
	Batch, MaxUnavailable string
	NodeTimeout           time.Duration
}

// Undo restores the sources, and moves the nodes back, the failed one first. It stops any driver of those pools.
func Undo(ctx context.Context, target *ops.Cluster, options UndoOptions) (*Result, error) {
	switch {
	case options.given() && (options.Pool != "" || options.ToRevision != 0):
		return nil, errors.New("-f and --delete are for a change made without this tool; drop them, or the pool and --to-revision")
	case options.Detach:
		return nil, planning.ErrDetachedUndo
	case options.ToRevision < 0:
		return nil, fmt.Errorf("--to-revision takes a number from %s", cluster.Of(target).Advice.MCO("rollout history"))
	}
	options.Gates = nil
	pace := Strategy{Batch: options.Batch, MaxUnavailable: options.MaxUnavailable, NodeTimeout: options.NodeTimeout}
	r, err := newRun(ctx, target, options.DriverOptions, state.Undo, pace)
	if err != nil {
		return nil, err
	}
	r.facts.Record.ToRevision = options.ToRevision
	paths := slices.Concat(options.Files, options.Kustomizations)
	if finished, err := r.finishedEarlier(ctx, "undo", options.Pool, options.ToRevision, paths, options.Delete); finished || err != nil {
		return r.execute(ctx, err)
	} else if options.given() {
		return r.execute(ctx, planChange(ctx, r, options.Change))
	}
	return r.execute(ctx, planUndo(ctx, r, options.Pool, options.Change))
}

func planUndo(ctx context.Context, r *run, pool string, shown Change) error {
	if last, found := planning.RepeatsUndo(r.facts, pool); found {
		return planTakeover(ctx, r, last)
	}
	reversal, err := decide.ReversalOf(r.facts.History, r.Advice(), pool, r.facts.Record.ToRevision)
	if err != nil {
		return cmp.Or(r.noHistory, err)
	}
	files, err := r.sources.restoring(ctx, reversal.Originals())
	if err != nil {
		return err
	}
	merged, edits, err := mergeChange(ctx, r, files)
	if err != nil {
		return err
	}
	previews, err := runPreview(r, merged, shown)
	if err != nil {
		return err
	}
	draft, err := planning.ForUndo(r.facts, reversal, edits, previews)
	if err != nil {
		return err
	}
	return planDraft(ctx, r, draft)
}

// undoFailure runs under the failed rollout's Leases, and asks nothing. It outlasts the API trouble that a dead master brings.
func undoFailure(ctx context.Context, failed *run) error {
	options := failed.options
	options.Show, options.Gates, options.Timeout = nil, nil, 0
	options.Note, options.Webhook = "", ""
	options.Confirm = func(ops.Plan) error { return nil }
	options.Progress = func(line string) { failed.Report("undo: " + line) }
	// A reset takes longer than the update whose timeout has just run out.
	pace := Strategy{Batch: failed.record.Strategy.Batch, NodeTimeout: max(failed.record.Strategy.NodeTimeout.Duration, DefaultNodeTimeout)}
	// The node may have to revert by itself first.
	pace.NodeTimeout += failed.record.Strategy.RevertAfter.Duration
	policy := retry.Policy{Timeout: await.RenderTimeout, Delay: resetRetry, MaxDelay: resetRetry, If: func(err error) bool {
		// Those checks also fail when the API does not answer them.
		return failed.result.Undo == nil && mayPass(err, "upgrade", "not-layered", "permissions")
	}}
	return policy.Do(ctx, func(ctx context.Context) error {
		undo, err := newRun(ctx, failed.target, options, state.Undo, pace)
		if err != nil {
			return err
		}
		undo.news = failed.news
		undo.facts.Record.Webhook = failed.record.Webhook
		undo.facts.Record.Automatic = true
		undo.facts.Record.Job = failed.record.Job
		result, err := undo.execute(ctx, planUndo(ctx, undo, failed.record.Pools[0].Name, Change{}))
		if result != nil {
			failed.result.Undo = &result.Rollout
		}
		return err
	})
}
