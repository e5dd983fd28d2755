package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/next"
)

// ControlOptions says which rollout to steer.
type ControlOptions struct {
	ops.ChangeOptions
	Which
}

// Pause has the driver start no further node. Those in flight go on.
func Pause(ctx context.Context, target *ops.Cluster, options ControlOptions) (*Result, error) {
	return steer(ctx, target, options, "Pause", func(_ advice.Client, r *state.Rollout) error {
		r.Paused = true
		return nil
	})
}

// Promote lets a manual rollout go on past its canaries.
func Promote(ctx context.Context, target *ops.Cluster, options ControlOptions) (*Result, error) {
	return steer(ctx, target, options, "Promote", func(client advice.Client, r *state.Rollout) error {
		switch {
		case !r.Strategy.Manual:
			return fmt.Errorf("revision %d was started without --manual, so it needs no promotion", r.Revision)
		case !r.Promoted && !r.CanariesPassed():
			return fmt.Errorf("the canaries of revision %d have yet to pass; see %s", r.Revision, next.Status(client, *r))
		}
		r.Promoted = true
		return nil
	})
}

// Abort ends a rollout, and uncordons the nodes that it was draining. Its pools stay paused.
func Abort(ctx context.Context, target *ops.Cluster, options ControlOptions) (*Result, error) {
	return control(ctx, target, options, "Abort", func(c *cluster.Cluster, p *plan.Plan, r *state.Rollout) error {
		if r.Phase == state.Succeeded || r.Phase == state.Aborted {
			return mustRun(c.Advice, *r)
		}
		const description = "End the rollout, wait for its driver to stop, and uncordon the nodes that it was draining"
		number := r.Revision
		p.Add(plan.Step{Description: description, Do: func(ctx context.Context) (err error) {
			*r, err = halt(ctx, c, number, "with the abort command", p.Report)
			return err
		}}, record.Permissions, cluster.Nodes.Permissions("", "patch"))
		return nil
	})
}

func steer(ctx context.Context, target *ops.Cluster, options ControlOptions, verb string, change func(advice.Client, *state.Rollout) error) (*Result, error) {
	return control(ctx, target, options, verb, func(c *cluster.Cluster, p *plan.Plan, r *state.Rollout) error {
		number := r.Revision
		apply := func(now *state.Rollout) error { return cmp.Or(mustRun(c.Advice, *now), change(c.Advice, now)) }
		p.Add(plan.Step{Description: "Tell the rollout's driver", Do: func(ctx context.Context) (err error) {
			*r, _, err = amend(ctx, c, number, apply)
			return err
		}}, record.Permissions)
		return apply(new(r.Clone()))
	})
}

func mustRun(client advice.Client, r state.Rollout) error {
	if r.Phase == state.Running {
		return nil
	}
	return fmt.Errorf("revision %d has ended (%s); see %s", r.Revision, r.Phase, next.Status(client, r))
}

// controlSteps adds steps that leave in the record what they have made of it.
type controlSteps func(*cluster.Cluster, *plan.Plan, *state.Rollout) error

func control(ctx context.Context, target *ops.Cluster, options ControlOptions, verb string, build controlSteps) (*Result, error) {
	c := cluster.Of(target)
	history, r, err := pick(ctx, c, options.Which)
	if err != nil {
		return nil, err
	}
	p, err := plan.New(preflight.RolloutControl, c, options.ChangeOptions, fmt.Sprintf("%s revision %d", verb, r.Revision))
	if err == nil {
		err = build(c, p, &r)
	}
	if err == nil {
		err = p.Execute(ctx)
	}
	if err != nil {
		return nil, err
	}
	rollout, err := look(ctx, c, r, history)
	return &Result{Plan: p.Summary, Rollout: rollout, Findings: []doctor.Finding{}}, err
}

// halt aborts a rollout unless it has succeeded, and tidies up once its driver has gone.
func halt(ctx context.Context, c *cluster.Cluster, number int, why string, report func(string)) (state.Rollout, error) {
	user := c.User(ctx)
	r, _, err := amend(ctx, c, number, func(r *state.Rollout) error {
		switch r.Phase {
		case state.Running:
			r.End(state.Aborted, "by "+user+", "+why, c.Now())
		case state.Failed, state.Stopped:
			r.End(state.Aborted, fmt.Sprintf("by %s, after it had %s: %s", user, r.Phase, r.Reason), c.Now())
		}
		return nil
	})
	for alive := true; alive && err == nil; {
		if alive, err = lock.Alive(ctx, c, r.Lease, r.Driver, false); alive {
			report("waiting for the " + r.Driver + " to stop")
		}
	}
	if err == nil && slices.ContainsFunc(r.Nodes, needsRelease) {
		r, _, err = amend(ctx, c, number, func(r *state.Rollout) error { return release(ctx, c, r) })
	}
	return r, err
}
