package rollout

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/change"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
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
		return nil, errDetachedUndo
	case options.ToRevision < 0:
		return nil, fmt.Errorf("--to-revision takes a number from %s", cluster.Of(target).Advice.MCO("rollout history"))
	}
	options.Gates = nil
	r, err := begin(ctx, target, options.DriverOptions, state.Undo, Strategy{Batch: options.Batch, MaxUnavailable: options.MaxUnavailable, NodeTimeout: options.NodeTimeout})
	if err != nil {
		return nil, err
	}
	if r.finishedEarlier(ctx, "undo", options.Pool, options.ToRevision, options.Files, options.Delete) {
		return r.execute(ctx, nil)
	} else if options.given() {
		return r.execute(ctx, r.planChange(ctx, options.Change, decide.Order{}))
	}
	return r.execute(ctx, r.planUndo(ctx, options))
}

func (r *run) planUndo(ctx context.Context, options UndoOptions) error {
	if last, err := r.history.LastChange(options.Pool); err == nil && last.Verb == state.Undo && last.Phase != state.Succeeded && last.ToRevision == options.ToRevision {
		return r.planTakeover(ctx, last)
	}
	reversal, err := decide.ReversalOf(r.history, r.Advice(), options.Pool, options.ToRevision)
	if err != nil {
		return cmp.Or(r.noHistory, err)
	}
	change, changes, err := r.originals(ctx, reversal)
	if err != nil {
		return err
	}
	if _, err := r.planSources(changes); err != nil {
		return err
	}
	outlook, err := r.foresee(ctx, change, options.Change)
	if err != nil {
		return err
	}
	s, last := outlook.Present.Snapshot, reversal[len(reversal)-1]
	back := reversal.Record(s)
	if len(back.Pools) == 0 {
		return fmt.Errorf("the pools of revision %d no longer exist", last.Revision)
	}
	r.record.Undoes, r.record.ToRevision, r.record.Pools, r.record.Nodes = back.Undoes, options.ToRevision, back.Pools, back.Nodes
	r.record.Strategy.MaxUnavailable = cmp.Or(options.MaxUnavailable, last.Strategy.MaxUnavailable)
	var numbers []string
	for _, revision := range back.Undoes {
		numbers = append(numbers, strconv.Itoa(revision))
	}
	r.Title = "Undo revision " + strings.Join(numbers, ", ")
	r.checkOldNames(outlook)
	r.holdArbiter(s)
	decide.WorstFirst(&r.record, s, last.Culprit)
	for i, pool := range r.record.Pools {
		if slices.ContainsFunc(r.record.Nodes, func(n state.RolloutNode) bool { return n.Pool == pool.Name && r.record.To(n) != pool.After }) {
			r.record.Pools[i].WasPaused = true
			r.Warnf("pool/%s is left paused, since its target is still %s. Take that change back before you unpause it.", pool.Name, pool.After)
		}
	}
	return r.planUndoSteps(ctx, s)
}

// originals reads what each source was before.
func (r *run) originals(ctx context.Context, reversal decide.Reversal) (*change.Change, map[string]sourceChange, error) {
	change, changes := &change.Change{Proposal: effects.Proposal{Configs: map[string]effects.Proposed{}}}, map[string]sourceChange{}
	var meddled []string
	for name, original := range reversal.Originals() {
		live, err := r.liveSource(ctx, name)
		if err != nil {
			return nil, nil, err
		} else if reversal.ModifiedExternally(name, mco.Digest(live)) {
			meddled = append(meddled, "machineconfig/"+name)
		}
		if original == (state.Version{}) {
			if changes[name] = (sourceChange{live: live}); live != nil {
				change.Deletes = append(change.Deletes, name)
			}
			continue
		}
		document, err := r.blob(ctx, original.Secret)
		wanted := new(mco.Config)
		if err = cmp.Or(err, json.Unmarshal(document, wanted)); err != nil {
			return nil, nil, err
		}
		changes[name] = sourceChange{live, wanted}
		change.Configs[name] = effects.Proposed{Config: wanted, Document: document, Where: func(string) string { return "the saved copy" }}
	}
	var problem error
	if slices.Sort(meddled); len(meddled) > 0 {
		problem = fmt.Errorf("someone has changed %s since, and that would be lost; make the version that you want, and give it to %s, or use --delete",
			mco.ListNames(meddled), r.Advice().MCO("rollout undo -f FILE"))
	}
	r.Check("sources-unchanged", problem)
	return change, changes, nil
}

// checkOldNames wants the sources to render what they did. If that is waived, nodes go to whatever they do render.
func (r *run) checkOldNames(outlook *change.Result) {
	var problems []error
	var failures, badCredentials []lint.Warning
	for _, foreseen := range outlook.Pools {
		i := slices.IndexFunc(r.record.Pools, func(p state.RolloutPool) bool { return p.Name == foreseen.Name })
		switch {
		case i < 0 && foreseen.Verdict != effects.Unchanged:
			// It was made since, and selects one of the sources.
			problems = append(problems, fmt.Errorf("pool/%s has been made since, and would change too", foreseen.Name))
			i, r.record.Pools = len(r.record.Pools), append(r.record.Pools, r.asFound(outlook.Present.Pool(foreseen.Name)))
		case i >= 0 && foreseen.Exact && foreseen.Rendered != r.record.Pools[i].After:
			problems = append(problems, fmt.Errorf("pool/%s would render %s and not the old %s, since other sources have changed too", foreseen.Name, cmp.Or(foreseen.Rendered, "nothing"), r.record.Pools[i].After))
		default:
			continue
		}
		if r.record.Pools[i].After = ""; foreseen.Exact {
			r.record.Pools[i].After = foreseen.Rendered
		}
		failures, badCredentials = append(failures, foreseen.Failures...), append(badCredentials, foreseen.BadCredentials...)
		r.record.Pools[i].Goal = ""
		r.record.Nodes = slices.DeleteFunc(r.record.Nodes, func(n state.RolloutNode) bool { return n.Pool == foreseen.Name })
		if foreseen.Verdict == effects.Invalid || foreseen.Verdict == effects.Irreconcilable {
			r.Check("renders", fmt.Errorf("for pool/%s the old sources are %s: %s", foreseen.Name, foreseen.Verdict, strings.Join(foreseen.Reasons, "; ")))
		}
	}
	if len(problems) > 0 {
		r.CheckConfigs(failures, badCredentials)
		problems = append(problems, errors.New("if this is skipped, the nodes go to that new config, with no canary or gates"))
	}
	r.Check("old-config", errors.Join(problems...))
}

// planOutsideUndo is for a change that has no record. Only its result shows that it is a way back.
func (r *run) planOutsideUndo(ctx context.Context, outlook *change.Result) error {
	s := outlook.Present.Snapshot
	r.Title = "Undo: " + mco.ListNames(changeOf(r.record))
	r.checkForecast(outlook)
	var problems []error
	for _, pool := range r.record.Pools {
		if pool.After != "" && !s.HasConfig(pool.After) {
			problems = append(problems, fmt.Errorf("pool/%s would render %s, which it has not had before; for a new config use %s",
				pool.Name, pool.After, r.Advice().MCO("rollout start -f FILE")))
		}
	}
	r.Check("old-config", errors.Join(problems...))
	decide.WorstFirst(&r.record, s, "")
	return r.planUndoSteps(ctx, s)
}

func (r *run) planUndoSteps(ctx context.Context, s *mco.Snapshot) error {
	open := r.history.Open(r.record.PoolNames()...)
	for _, other := range open {
		r.Warnf("Revision %d is under way, and is aborted first.", other.Revision)
	}
	r.Evict = func(ctx context.Context) error {
		for _, other := range open {
			if _, err := halt(ctx, r.cluster, other.Revision, "to undo it", r.Report); err != nil {
				return err
			}
		}
		return nil
	}
	return r.planNew(ctx, s)
}

// undoAtOnce outlasts the API trouble that a dead master brings.
func (r *run) undoAtOnce(ctx context.Context) error {
	for began := time.Now(); ; {
		err := r.tryUndo(ctx)
		// Those checks also fail when the API does not answer them.
		if err == nil || r.result.Undo != nil || !mayPass(err, "upgrade", "not-layered", "permissions") || time.Since(began) > renderTimeout {
			return err
		}
		select {
		case <-time.After(resetRetry):
		case <-ctx.Done():
			return err
		}
	}
}

// tryUndo runs under the failed rollout's Leases, and asks nothing.
func (r *run) tryUndo(ctx context.Context) error {
	options := UndoOptions{DriverOptions: r.options, Pool: r.record.Pools[0].Name}
	options.Show, options.Confirm, options.Timeout, options.Gates = nil, func(ops.Plan) error { return nil }, 0, nil
	options.Progress = func(line string) { r.Report("undo: " + line) }
	// A reset takes longer than the update whose timeout has just run out.
	pace := Strategy{Batch: r.record.Strategy.Batch, NodeTimeout: max(r.record.Strategy.NodeTimeout.Duration, DefaultNodeTimeout)}
	undo, err := begin(ctx, r.target, options.DriverOptions, state.Undo, pace)
	if err != nil {
		return err
	}
	undo.record.Automatic, undo.record.Job = true, r.record.Job
	result, err := undo.execute(ctx, undo.planUndo(ctx, options))
	if result != nil {
		r.result.Undo = &result.Rollout
	}
	return err
}
