package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/hold"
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
	// Note is stored with the action, for colleagues to read.
	Note string
}

// Pause has the driver start no further node. Those in flight go on.
func Pause(ctx context.Context, target *ops.Cluster, options ControlOptions) (*Result, error) {
	return steer(ctx, target, options, "Pause", "paused", func(_ advice.Client, r *state.Rollout) error {
		r.Paused = true
		return nil
	})
}

// Promote lets a manual rollout go on past its canaries.
func Promote(ctx context.Context, target *ops.Cluster, options ControlOptions) (*Result, error) {
	return steer(ctx, target, options, "Promote", "promoted", func(client advice.Client, r *state.Rollout) error {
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
	return control(ctx, target, options, "Abort", func(c *cluster.Cluster, p *plan.Plan, r *state.Rollout, action state.Action) error {
		if r.Phase == state.Succeeded || r.Phase == state.Aborted {
			return mustRun(c.Advice, *r)
		}
		const description = "End the rollout, wait for its driver to stop, and uncordon the nodes that it was draining"
		number := r.Revision
		p.Add(plan.Step{Description: description, Do: func(ctx context.Context) (err error) {
			*r, err = halt(ctx, c, number, strings.TrimSuffix("with the abort command: "+action.Note, ": "), p.Report)
			return err
		}}, record.Permissions, hold.SparePermissions)
		return nil
	})
}

func steer(ctx context.Context, target *ops.Cluster, options ControlOptions, verb, did string, change steering) (*Result, error) {
	return control(ctx, target, options, verb, func(c *cluster.Cluster, p *plan.Plan, r *state.Rollout, action state.Action) error {
		action.Did = did
		return planSteering(c, p, r, action, func(client advice.Client, now *state.Rollout) error {
			return cmp.Or(mustRun(client, *now), change(client, now))
		})
	})
}

// steering changes a record, or says why not.
type steering func(advice.Client, *state.Rollout) error

func planSteering(c *cluster.Cluster, p *plan.Plan, r *state.Rollout, action state.Action, change steering) error {
	number := r.Revision
	p.Add(plan.Step{Description: "Tell the rollout's driver", Do: func(ctx context.Context) (err error) {
		action.User = c.User(ctx)
		*r, _, err = amend(ctx, c, number, func(now *state.Rollout) error {
			now.Log(action)
			return change(c.Advice, now)
		})
		return err
	}}, record.Permissions)
	return change(c.Advice, new(r.Clone()))
}

func mustRun(client advice.Client, r state.Rollout) error {
	if r.Phase == state.Running {
		return nil
	}
	return fmt.Errorf("revision %d has ended (%s); see %s", r.Revision, r.Phase, next.Status(client, r))
}

// controlSteps adds steps that leave in the record what they have made of it.
type controlSteps func(*cluster.Cluster, *plan.Plan, *state.Rollout, state.Action) error

func control(ctx context.Context, target *ops.Cluster, options ControlOptions, verb string, build controlSteps) (*Result, error) {
	c := cluster.Of(target)
	note, err := storedNote(options.Note)
	if err != nil {
		return nil, err
	}
	history, r, err := pick(ctx, c, options.Which)
	if err != nil {
		return nil, err
	}
	p, err := plan.New(preflight.RolloutControl, c, options.ChangeOptions, fmt.Sprintf("%s revision %d", verb, r.Revision))
	if err == nil {
		err = build(c, p, &r, state.Action{Time: c.Now(), Note: note})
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
	if err == nil {
		err = awaitDriverGone(ctx, c, r.Lease, r.Driver, report)
	}
	if err == nil {
		err = releaseNeighbours(ctx, c, r, report)
	}
	if err == nil && slices.ContainsFunc(r.Nodes, needsRelease) {
		r, _, err = amend(ctx, c, number, func(r *state.Rollout) error { return release(ctx, c, r) })
	}
	return r, err
}

func awaitDriverGone(ctx context.Context, c *cluster.Cluster, lease, driver string, report func(string)) (err error) {
	for alive := true; alive && err == nil; {
		if alive, err = lock.Alive(ctx, c, lease, driver, false); alive {
			report("waiting for the " + driver + " to stop")
		}
	}
	return err
}
