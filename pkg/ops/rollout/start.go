package rollout

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/preview"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/change"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/planning"
)

// StartOptions takes a Change, or a paused Pool to drive to its target.
type StartOptions struct {
	DriverOptions
	Strategy
	Change
	Pool string
	// UndoOnFailure rolls back at once. It needs SSH to the canaries, unless they revert by themselves.
	UndoOnFailure bool
	// SelfRevert is "canaries", "all" or "off". With "", those canaries are armed that can be.
	// RevertAfter is how long an armed node may be unhealthy, and DefaultRevertAfter if it is zero.
	SelfRevert  string
	RevertAfter time.Duration
}

// RestartOptions names the Pool whose nodes are drained and rebooted.
type RestartOptions struct {
	DriverOptions
	Strategy
	Pool string
}

// Start pauses the pools, applies the change, and moves the nodes. Run again after an interruption, it carries on.
func Start(ctx context.Context, target *ops.Cluster, options StartOptions) (*Result, error) {
	if options.given() == (options.Pool != "") {
		return nil, errors.New("give either a change, with -f, -k or --delete, or a paused pool/NAME")
	}
	r, err := newRun(ctx, target, options.DriverOptions, state.Start, options.Strategy)
	if err != nil {
		return nil, err
	}
	r.facts.Record.Strategy.UndoOnFailure = options.UndoOnFailure
	if err := r.setSelfRevert(options); err != nil {
		return nil, err
	}
	if options.given() {
		return r.execute(ctx, planChange(ctx, r, options.Change))
	}
	return r.execute(ctx, planPool(ctx, r, options.Pool))
}

// Restart drains and reboots each node of a pool, which it does not pause.
func Restart(ctx context.Context, target *ops.Cluster, options RestartOptions) (*Result, error) {
	r, err := newRun(ctx, target, options.DriverOptions, state.Restart, options.Strategy)
	if err != nil {
		return nil, err
	}
	if finished, err := r.finishedEarlier(ctx, "restart", options.Pool); finished || err != nil {
		return r.execute(ctx, err)
	}
	return r.execute(ctx, planPool(ctx, r, options.Pool))
}

func planPool(ctx context.Context, r *run, name string) (err error) {
	if r.facts.Snapshot, err = whole(r.cluster.Snapshot(ctx)); err != nil {
		return err
	}
	pool, err := resolve.FindPool(r.facts.Snapshot, name)
	if err != nil {
		return err
	} else if open, found := planning.RepeatsPool(r.facts, name); found {
		return planTakeover(ctx, r, open)
	}
	draft, err := planning.ForPool(r.facts, pool)
	if err != nil {
		return err
	}
	return planDraft(ctx, r, draft)
}

// whole refuses a Snapshot that lacks a kind.
func whole(s *mco.Snapshot, err error) (*mco.Snapshot, error) {
	if err != nil || (s.Captured.Nodes && s.Captured.Pools && s.Captured.Configs) {
		return s, err
	}
	return nil, fmt.Errorf("planning a rollout needs nodes, pools and configs: the right to list them or, offline, the output of %s",
		s.Advice.Kube("get nodes,mcp,mc -o yaml"))
}

func planChange(ctx context.Context, r *run, given Change) error {
	inputs := given.inputs()
	// The good version of an object must also take back the fields that the bad one has added.
	inputs.Replace = r.facts.Record.Verb == state.Undo
	files, err := change.Read(r.Advice(), inputs)
	if err != nil {
		return err
	}
	merged, edits, err := mergeChange(ctx, r, files)
	if err != nil {
		return err
	} else if len(merged.Skipped) > 0 {
		return fmt.Errorf("%s\nA rollout cannot apply that. If it has not changed, name the old files with --base. Otherwise take it out, "+
			"or pause each pool with %s, apply the files, and run %s",
			merged.Skipped[0].Message, r.Advice().MCO("pool pause NAME"), r.Advice().MCO("rollout start pool/NAME"))
	} else if len(edits) == 0 {
		return planning.NoSources(files.Others)
	}
	preflight.Run(ctx, r, planning.OtherKinds(files.Others))
	if open, found := planning.RepeatsChange(r.facts, edits); found {
		return planTakeover(ctx, r, open)
	}
	previews, err := runPreview(r, merged, given)
	if err != nil {
		return err
	}
	draft, err := planning.ForChange(r.facts, edits, previews)
	if err != nil {
		return err
	}
	return planDraft(ctx, r, draft)
}

// mergeChange also gives the run the Snapshot that the change rests on.
func mergeChange(ctx context.Context, r *run, files *change.Change) (*change.Merged, planning.Edits, error) {
	merged, err := files.Merge(ctx, r.cluster)
	if err != nil {
		return nil, nil, err
	} else if r.facts.Snapshot, err = whole(merged.Present.Snapshot, nil); err != nil {
		return nil, nil, err
	}
	edits, err := planning.SourcesIn(merged.Edits, r.Advice())
	return merged, edits, err
}

func runPreview(r *run, merged *change.Merged, given Change) ([]effects.Pool, error) {
	result, err := merged.Preview(given.ShowSecrets)
	if err != nil {
		return nil, err
	}
	if given.Preview != nil {
		given.Preview(&preview.Result{Pools: result.Pools, Warnings: result.Warnings, Unread: merged.Unread})
	}
	// An undo puts back what there was, even if that was rejected.
	if len(result.Rejected) > 0 && (r.facts.Record.Verb != state.Undo || given.given()) {
		return nil, fmt.Errorf("the operator would reject this: %s", result.Rejected[0].Message)
	}
	return result.Pools, nil
}
