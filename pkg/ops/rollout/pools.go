package rollout

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/oc-mco/oc-mco/internal/change/await"
	"github.com/oc-mco/oc-mco/internal/change/hold"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

func (v *revision) pauseOf(pool state.RolloutPool) hold.Pause {
	return hold.Pause{Cluster: v.cluster, Pool: pool.Name, Owner: state.ByRollout.Of(strconv.Itoa(v.record.Revision)), Found: hold.Found(pool.WasPaused)}
}

func (v *revision) pause(ctx context.Context, writer cluster.Writer) error {
	for _, pool := range v.record.Pools {
		if err := v.pauseOf(pool).Take(ctx, writer); err != nil {
			return err
		}
	}
	return nil
}

func (v *revision) awaitRender(ctx context.Context) error {
	targets, err := await.Render(ctx, v.cluster, v.record.PoolNames(), func(look await.Rendering) (string, error) {
		planned := v.record.Pool(look.Pool.Name)
		// Mirror sets have no status. If several add up to no change, the operator may still render what lies between them.
		settling := v.record.Changes(mco.RegistryKinds...) && planned.After == planned.Before && look.Steady < decide.RenderQuiet
		if settling || (planned.Differs && look.Pool.Spec.Configuration.Name == planned.Before) {
			return "has not rendered its sources", v.stillRunning(ctx)
		}
		return decide.Unrendered(look.Snapshot, look.Pool, planned.After, look.Steady), v.stillRunning(ctx)
	})
	if err != nil {
		return err
	}
	s, err := v.cluster.Snapshot(ctx)
	if err != nil {
		return err
	}
	return v.amend(ctx, func(r *state.Rollout) error {
		for i, pool := range r.Pools {
			r.Pools[i].After = targets[pool.Name]
		}
		r.Rendered = true
		decide.Sync(r, s)
		return nil
	})
}

// admitUnpause first waits for etcd, whose health lags behind the master that has just passed.
func (v *revision) admitUnpause(ctx context.Context) error {
	if !movesControlPlane(v.record) {
		return nil
	}
	s, err := v.cluster.Snapshot(ctx)
	if err != nil {
		return err
	}
	waiting := decide.ReleasedAtTheEnd(v.record, s)
	i := slices.IndexFunc(waiting, mco.Node.ControlPlane)
	if i < 0 {
		return nil
	}
	if err := v.AwaitTurn(ctx, waiting[i].Name); err != nil {
		return fmt.Errorf("the operator would go on to update %s, but %w", waiting[i].Name, err)
	}
	if s, err = v.cluster.Snapshot(ctx); err != nil {
		return err
	}
	return v.cluster.AdmitUpdates(ctx, s, mco.Updates{InTurn: decide.ReleasedAtTheEnd(v.record, s)})
}

// unpause goes backwards, so that the arbiter stays paused for as long as master.
// It returns the pools that stay paused against the plan, since their pause is not the rollout's.
func (v *revision) unpause(ctx context.Context) (kept []string, err error) {
	s, err := v.cluster.PoolSnapshot(ctx)
	if err != nil {
		return nil, err
	}
	for _, pool := range v.record.Pools {
		live := s.Pool(pool.Name)
		if live == nil || pool.WasPaused {
			continue
		}
		// A config that has come in since would go to the whole pool.
		if err := decide.RenderProblem(s, live, pool.After); err != nil {
			return nil, fmt.Errorf("every node has passed, but %w", err)
		}
		if live.Spec.Paused && !v.pauseOf(pool).Owns(live) {
			kept = append(kept, pool.Name)
			v.Report(fmt.Sprintf("pool/%s stays paused, since someone else has paused it; to end that, run %s",
				pool.Name, v.Advice().MCO("pool unpause {name}", pool.Name)))
		}
	}
	for _, pool := range slices.Backward(v.record.Pools) {
		if err := v.pauseOf(pool).GiveBack(ctx, v.cluster.Writer()); err != nil && !cluster.Absent(err) {
			return nil, err
		}
	}
	return kept, nil
}

// awaitUpdated gives the pools' status a moment, so that whatever runs next finds them Updated.
func (v *revision) awaitUpdated(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, decide.RenderQuiet)
	defer cancel()
	behind := func(p *mco.Pool) bool { return v.record.Overlaps(p.Name) && p.Status.ObservedGeneration < p.Generation }
	_ = v.cluster.Until(ctx, []cluster.Watched{{Kind: cluster.Pools}}, func(view cluster.View) (bool, error) {
		return !slices.ContainsFunc(view.Pools, behind), nil
	})
}
