package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

// StartOptions takes a Change, or a paused Pool to drive to its target.
type StartOptions struct {
	DriverOptions
	Strategy
	Change
	Pool string
	// UndoOnFailure rolls back at once, and needs SSH to the canaries.
	UndoOnFailure bool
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
		return nil, errors.New("give either a change, with -f or --delete, or a paused pool/NAME")
	}
	r, err := begin(ctx, target, options.DriverOptions, state.Start, options.Strategy)
	if err != nil {
		return nil, err
	}
	r.record.Strategy.UndoOnFailure = options.UndoOnFailure
	if options.given() {
		return r.execute(ctx, r.planChange(ctx, options.Change, options.order()))
	}
	return r.execute(ctx, r.planPool(ctx, options.Pool, options.order()))
}

// Restart drains and reboots each node of a pool, which it does not pause.
func Restart(ctx context.Context, target *ops.Cluster, options RestartOptions) (*Result, error) {
	r, err := begin(ctx, target, options.DriverOptions, state.Restart, options.Strategy)
	if err != nil {
		return nil, err
	} else if r.finishedEarlier(ctx, "restart", options.Pool) {
		return r.execute(ctx, nil)
	}
	return r.execute(ctx, r.planPool(ctx, options.Pool, options.order()))
}

func begin(ctx context.Context, target *ops.Cluster, options DriverOptions, verb state.Verb, strategy Strategy) (*run, error) {
	stored, err := strategy.stored(options.Gates)
	if err != nil {
		return nil, err
	}
	r, err := newRun(ctx, target, options)
	if err == nil {
		r.record = state.Rollout{Revision: r.history.Next(), Verb: verb, Phase: state.Running, Started: r.cluster.Now(), Strategy: stored}
	}
	return r, err
}

func (r *run) snapshot(ctx context.Context) (*mco.Snapshot, error) {
	s, err := r.cluster.Snapshot(ctx)
	if err == nil && (!s.Captured.Nodes || !s.Captured.Pools || !s.Captured.Configs) {
		err = fmt.Errorf("planning a rollout needs nodes, pools and configs; add the output of %s", r.Advice().Kube("get nodes,mcp,mc -o yaml"))
	}
	return s, err
}

func (r *run) planPool(ctx context.Context, name string, order decide.Order) error {
	s, err := r.snapshot(ctx)
	if err != nil {
		return err
	}
	pool, err := resolve.FindPool(s, name)
	if err != nil {
		return err
	}
	if open := r.history.Open(name); len(open) == 1 && open[0].Verb == r.record.Verb && len(open[0].Sources) == 0 {
		return r.planTakeover(ctx, open[0])
	}
	// A new revision would count the node that failed as done, and try the next.
	for _, last := range r.history.Unfinished().Of(name) {
		if (last.Phase == state.Failed || last.Phase == state.Stopped) && last.Verb == r.record.Verb && last.Pool(name).After == pool.Spec.Configuration.Name {
			return fmt.Errorf("%w. To start afresh, run %s first", r.isUnfinished(last), abortOf(r.Advice(), last))
		}
	}
	r.record.Pools, r.record.Rendered = []state.RolloutPool{r.asFound(pool)}, true
	if r.Title = "Restart pool/" + name; r.record.Verb == state.Start {
		if r.Title = "Roll pool/" + name + " out to " + pool.Spec.Configuration.Name; !pool.Spec.Paused {
			return fmt.Errorf("pool/%s is not paused, so the operator moves its nodes; run %s before the change is applied, or give it with -f", name, r.Advice().MCO("pool pause {name}", name))
		}
		r.holdArbiter(s)
	}
	if err := decide.Arrange(&r.record, s, order); err != nil {
		return err
	}
	if len(r.record.Nodes) == 0 {
		return fmt.Errorf("pool/%s has no nodes", name)
	} else if !slices.ContainsFunc(r.record.Nodes, state.In(state.Pending)) {
		r.Notef("Every node is on the target already.")
		return nil
	}
	return r.planNew(ctx, s)
}

func (r *run) isUnfinished(record state.Rollout) error {
	return fmt.Errorf("revision %d is unfinished (%s); see %s. %s carries on, and %s goes back",
		record.Revision, record.Phase, statusOf(r.Advice(), record), howToResume(r.Advice(), record, nil), undoOf(r.Advice(), record))
}

// asFound looks past a pause that an unfinished rollout has left.
func (r *run) asFound(pool *mco.Pool) state.RolloutPool {
	paused := pool.Spec.Paused
	for _, earlier := range r.history {
		if strconv.Itoa(earlier.Revision) == pool.Annotations[mco.RolloutKey] && earlier.Phase != state.Succeeded && earlier.Overlaps(pool.Name) {
			paused = paused && earlier.Pool(pool.Name).WasPaused
		}
	}
	target := pool.Spec.Configuration.Name
	return state.RolloutPool{Name: pool.Name, WasPaused: paused, Before: target, After: target, Base: pool.Status.Configuration.Name}
}

// holdArbiter also puts that pool first, since the operator updates it by itself while master is paused.
func (r *run) holdArbiter(s *mco.Snapshot) {
	if arbiter := s.Pool(mco.ArbiterPool); arbiter != nil && r.record.Overlaps(mco.MasterPool) && !r.record.Overlaps(mco.ArbiterPool) {
		held := r.asFound(arbiter)
		held.Held = true
		r.record.Pools = append(r.record.Pools, held)
	}
	slices.SortStableFunc(r.record.Pools, func(a, b state.RolloutPool) int { return decide.PoolRank(a.Name) - decide.PoolRank(b.Name) })
}

// planNew checks and plans a record whose pools and nodes are set.
func (r *run) planNew(ctx context.Context, s *mco.Snapshot) error {
	if err := r.check(ctx, s); err != nil {
		return err
	}
	r.describeMoves(ctx, s)
	return r.planSteps(ctx)
}
