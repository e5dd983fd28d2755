package rollout

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/planning"
)

// check asks a draft's own checks, and gives the shared ones their facts. A takeover repeats those whose answer may have changed.
func check(ctx context.Context, run *run, d *planning.Draft) {
	e, r, s := run.env, d.Record, d.Snapshot
	preflight.Run(ctx, e, d)
	preflight.Run(ctx, e, preflight.Upgrade{Cluster: e.cluster})
	if r.Verb != state.Restart {
		checkConfigs(ctx, e, d)
	}
	if r.Verb != state.Undo || d.Earlier != nil {
		preflight.Run(ctx, e, takeoverOf(ctx, e.cluster, d))
	}
	if r.Verb == state.Start {
		checkTarget(ctx, e, d)
	}
	if r.Strategy.SelfRevert != "" {
		checkSelfRevert(ctx, run, d)
	}
	if r.Strategy.Monitored() {
		preflight.Run(ctx, e, monitored{e, d})
	}
	if r.Strategy.UndoOnFailure {
		preflight.Run(ctx, e, rescue{e, d})
	}
	if r.Verb == state.Undo || d.Earlier != nil {
		return
	}
	if pending := r.Names(state.In(state.Pending)); len(pending) > 0 {
		first, _ := s.Node(pending[0])
		updates := mco.Updates{AtOnce: []mco.Node{first}}
		preflight.Run(ctx, e, preflight.Updates{Cluster: e.cluster, Snapshot: decide.WithMaxUnavailable(r.Strategy, s), Updates: updates})
	}
	d.Record.DegradedOperators = degradedOperators(ctx, e, s)
}

// checkTarget lets a resume check a failed node again, but not send the config back to one that has reverted it.
func checkTarget(ctx context.Context, e *env, d *planning.Draft) {
	s := *d.Snapshot
	if d.Earlier != nil {
		s.Records = nil
	} else if len(d.Edits) > 0 {
		return
	}
	for _, pool := range d.Record.Pools {
		if !pool.Held && d.Record.Rendered {
			preflight.Run(ctx, e, preflight.Target{Snapshot: &s, Pool: s.Pool(pool.Name)})
		}
	}
}

func checkConfigs(ctx context.Context, e *env, d *planning.Draft) {
	for _, pool := range d.Record.Pools {
		if live := d.Snapshot.Pool(pool.Name); !live.Spec.Paused {
			preflight.Run(ctx, e, preflight.Edit{Kind: "pool", Object: live, InSource: "set spec.paused to true"})
		}
	}
	inSource := fmt.Sprint("pause the pool there, merge the change, and run ", e.Advice().MCO("rollout start pool/NAME"))
	for _, edit := range d.Edits {
		if edit.Live != nil {
			preflight.Run(ctx, e, preflight.Edit{Kind: strings.ToLower(edit.Kind), Object: edit.Live, InSource: inSource})
		}
	}
	var configs preflight.Configs
	for _, pool := range d.Previews {
		configs.Failures = append(configs.Failures, pool.Failures...)
		configs.BadCredentials = append(configs.BadCredentials, pool.BadCredentials...)
	}
	if len(d.Previews) > 0 {
		preflight.Run(ctx, e, configs)
	} else if d.Record.Verb == state.Start && d.Record.Rendered {
		// A change that is applied already has no preview.
		byTarget := map[string][]mco.Node{}
		for _, n := range mco.Filter(d.Record.Nodes, state.In(state.Pending)) {
			live, _ := d.Snapshot.Node(n.Name)
			byTarget[d.Record.To(n)] = append(byTarget[d.Record.To(n)], live)
		}
		preflight.Run(ctx, e, preflight.ReadConfigs(ctx, e.cluster, d.Snapshot, byTarget))
	}
}

// takeoverOf reads the records afresh.
func takeoverOf(ctx context.Context, c *cluster.Cluster, d *planning.Draft) preflight.Takeover {
	takeover := preflight.Takeover{Snapshot: &mco.Snapshot{Advice: c.Advice}, Pools: d.Record.PoolNames()}
	takeover.Snapshot.Records, takeover.Snapshot.RecordsUnread = c.Records(ctx)
	if d.Earlier != nil {
		takeover.Own = d.Earlier.Revision
	}
	return takeover
}

// recheck also has the server admit each write, so that a refusal cannot leave half a change.
func recheck(ctx context.Context, e *env, d *planning.Draft) error {
	s, err := e.cluster.PoolSnapshot(ctx)
	if err != nil {
		return err
	}
	for _, pool := range d.Record.Pools {
		if live := s.Pool(pool.Name); live == nil || live.Spec.Configuration.Name != pool.Before {
			return fmt.Errorf("pool/%s has changed since the plan was made; run the command again", pool.Name)
		}
	}
	return errors.Join(preflight.Recheck(ctx, e, takeoverOf(ctx, e.cluster, d)), e.ServerDryRun(ctx))
}
