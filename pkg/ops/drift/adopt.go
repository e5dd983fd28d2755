package drift

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/reset"
)

// AdoptOptions names the edits to keep in Paths. The target's nodes must be of one pool.
type AdoptOptions struct {
	Options
	ops.ChangeOptions
}

// Adoption is what was done, or would be.
type Adoption struct {
	Plan ops.Plan `json:"plan"`
	Pool string   `json:"pool"` // The pool that gets the edits.
	// MachineConfigs hold the edits, one for each path.
	MachineConfigs []string `json:"machineConfigs"`
	// Nodes has the resets that this run made.
	Nodes []reset.Node `json:"nodes"`
	// PoolPaused is set if the pool was paused before, and is left so.
	PoolPaused bool `json:"poolPaused"`
}

// adopter is the driver of an adoption.
type adopter struct {
	*adoption
	plan    *plan.Plan
	target  *ops.Cluster
	cluster *cluster.Cluster
	records record.Store[state.Adoption]
	resets  []reset.Node
}

// Adopt makes a MachineConfig of each edit, and resets the drifted nodes to the
// result, since their daemons would refuse to move. Run again, it carries on.
func Adopt(ctx context.Context, target *ops.Cluster, options AdoptOptions) (*Adoption, error) {
	if len(options.Paths) == 0 {
		return nil, errors.New("name the path to adopt")
	}
	c := cluster.Of(target)
	p, err := plan.New(preflight.Adopt, c, options.ChangeOptions, "Adopt "+mco.ListNames(options.Paths)+" from "+options.Target.String())
	if err != nil {
		return nil, err
	}
	e, err := examineTarget(ctx, c, options.Options, p.Report)
	if err != nil {
		return nil, err
	}
	defer e.nodes.Close(ctx)
	a := &adopter{plan: p, target: target, cluster: c, resets: []reset.Node{}}
	if a.adoption, err = newAdoption(e.snapshot, e.exams, options); err != nil {
		return nil, err
	}
	if err := a.build(ctx); err != nil {
		return nil, err
	}
	if err := p.Execute(ctx); err != nil {
		return nil, err
	}
	if options.DryRun == "" {
		e.nodes.Sweep(ctx)
	}
	return &Adoption{Plan: p.Summary, Pool: a.pool.Name, MachineConfigs: a.record.MachineConfigs, Nodes: a.resets, PoolPaused: !a.record.PausedPool}, nil
}

func (a *adopter) build(ctx context.Context) error {
	a.records = record.Of(a.cluster, state.Adoptions, a.pool.Name)
	earlier, err := a.records.Load(ctx)
	if err != nil {
		return err
	}
	sources, err := a.cluster.ConfigsNamed(ctx, a.snapshot, a.snapshot.SourceNames(a.pool))
	if err != nil {
		return err
	}
	if err := a.decide(earlier, sources); err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	a.describe(a.plan)
	a.check(ctx)
	return a.addSteps(ctx)
}

// check runs for an interrupted adoption too, since anything may have happened behind its pause.
func (a *adopter) check(ctx context.Context) {
	preflight.Run(ctx, a.plan, a.takeover(a.snapshot))
	preflight.Run(ctx, a.plan, pendingChanges{a.cluster, a.options.Paths, a.moves()})
	for _, pool := range a.held() {
		if !pool.Spec.Paused {
			preflight.Run(ctx, a.plan, preflight.Pause{Snapshot: a.snapshot, Pool: pool})
		}
	}
	preflight.Run(ctx, a.plan, preflight.Upgrade{Cluster: a.cluster})
	preflight.Run(ctx, a.plan, preflight.Images{Snapshot: a.snapshot, Nodes: a.snapshot.Members(a.pool), Pools: a.takeover(a.snapshot).Pools})
	preflight.Run(ctx, a.plan, a.adoption)
	preflight.Run(ctx, a.plan, a.edits)
	preflight.Run(ctx, a.plan, a.overwrites())
	// The resets that are left make their own checks.
	if len(a.edits) == 0 {
		return
	}
	var configs preflight.Configs
	for _, e := range a.edits {
		configs.Add(a.exams[0].config, e.rendered)
	}
	preflight.Run(ctx, a.plan, configs)
	// The config to come differs only in files, so a reset to the present one meets the same obstacles.
	options := a.resetOptions("")
	options.Target.Nodes = a.record.Nodes
	options.DryRun = plan.DryRunClient
	_, err := reset.Run(ctx, a.target, options)
	if refused, ok := errors.AsType[*plan.RefusedError](err); ok {
		for _, check := range refused.Failed {
			a.plan.Record(preflight.Info{Name: check.Name}, errors.New(check.Message))
		}
		return
	}
	resetCheck.Report(a.plan, err)
	updates := mco.Updates{AtOnce: a.inResetOrder()[:1], InTurn: a.unedited(a.held()...)}
	preflight.Run(ctx, a.plan, preflight.Updates{Cluster: a.cluster, Snapshot: a.snapshot, Updates: updates})
}

// recheck runs under the pools' locks, which a rollout may have had since the plan was made.
func (a *adopter) recheck(ctx context.Context) error {
	s, err := a.cluster.Snapshot(ctx)
	if err != nil {
		return err
	}
	for _, planned := range a.pools {
		pool := s.Pool(planned.Name)
		if pool == nil || pool.Spec.Paused != planned.Spec.Paused {
			return fmt.Errorf("pool/%s has changed since the plan was made; run the command again", planned.Name)
		}
		if err := a.asPlanned(ctx, pool); err != nil {
			return err
		}
	}
	return preflight.Recheck(ctx, a.plan, a.takeover(s))
}

// asPlanned fails if a pool's target has gained more than the edits.
func (a *adopter) asPlanned(ctx context.Context, pool *mco.Pool) error {
	since := move{"since the plan was made, pool/" + pool.Name + " has been given", a.record.Targets[pool.Name], pool.Spec.Configuration.Name}
	return since.onlyChanges(ctx, a.cluster, a.options.Paths)
}
