package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
)

// ControlOptions says which rollout to steer.
type ControlOptions struct {
	ops.ChangeOptions
	Which
}

// Pause has the driver start no further node. Those in flight go on.
func Pause(ctx context.Context, target *ops.Cluster, options ControlOptions) (*Result, error) {
	return steer(ctx, target, options, "Pause", func(record *state.Rollout) error {
		record.Paused = true
		return nil
	})
}

// Promote lets a manual rollout go on past its canaries.
func Promote(ctx context.Context, target *ops.Cluster, options ControlOptions) (*Result, error) {
	return steer(ctx, target, options, "Promote", func(record *state.Rollout) error {
		switch {
		case !record.Strategy.Manual:
			return fmt.Errorf("revision %d was started without --manual, so it needs no promotion", record.Revision)
		case !record.Promoted && !record.CanariesPassed():
			return fmt.Errorf("the canaries of revision %d have yet to pass; see %s", record.Revision, statusOf(cluster.Of(target).Advice, *record))
		}
		record.Promoted = true
		return nil
	})
}

// Abort ends a rollout, and uncordons the nodes that it was draining. Its pools stay paused.
func Abort(ctx context.Context, target *ops.Cluster, options ControlOptions) (*Result, error) {
	return control(ctx, target, options, "Abort", func(c *cluster.Cluster, p *plan.Plan, record *state.Rollout) error {
		if record.Phase == state.Succeeded || record.Phase == state.Aborted {
			return mustRun(c.Advice, *record)
		}
		p.Add(plan.Step{Description: "End it, wait for its driver to stop, and uncordon the nodes that it was draining", Do: func(ctx context.Context) (err error) {
			ended, err := halt(ctx, c, record.Revision, "with the abort command", p.Report)
			if err == nil {
				*record = ended
			}
			return err
		}}, recordPermissions, cluster.Nodes.Permissions("", "patch"))
		return nil
	})
}

func steer(ctx context.Context, target *ops.Cluster, options ControlOptions, verb string, change func(*state.Rollout) error) (*Result, error) {
	return control(ctx, target, options, verb, func(c *cluster.Cluster, p *plan.Plan, record *state.Rollout) error {
		p.Add(plan.Step{Description: "Tell its driver", Do: func(ctx context.Context) error {
			changed, _, err := amend(ctx, c, record.Revision, func(now *state.Rollout) error { return cmp.Or(mustRun(c.Advice, *now), change(now)) })
			if err == nil {
				*record = changed
			}
			return err
		}}, recordPermissions)
		return cmp.Or(mustRun(c.Advice, *record), change(new(record.Clone())))
	})
}

func mustRun(client advice.Client, record state.Rollout) error {
	if record.Phase == state.Running {
		return nil
	}
	return fmt.Errorf("revision %d has ended (%s); see %s", record.Revision, record.Phase, statusOf(client, record))
}

func control(ctx context.Context, target *ops.Cluster, options ControlOptions, verb string, build func(*cluster.Cluster, *plan.Plan, *state.Rollout) error) (*Result, error) {
	c := cluster.Of(target)
	history, record, err := pick(ctx, c, options.Which)
	if err != nil {
		return nil, err
	}
	p, err := plan.New(c, options.ChangeOptions, fmt.Sprintf("%s revision %d", verb, record.Revision))
	if err == nil {
		err = build(c, p, &record)
	}
	if err == nil {
		err = p.Execute(ctx)
	}
	if err != nil {
		return nil, err
	}
	rollout, err := look(ctx, c, record, history)
	return &Result{Plan: p.Summary, Rollout: rollout, Findings: []doctor.Finding{}}, err
}

// halt aborts a rollout unless it has succeeded, and tidies up once its driver has gone.
func halt(ctx context.Context, c *cluster.Cluster, revision int, why string, report func(string)) (state.Rollout, error) {
	user := c.User(ctx)
	record, _, err := amend(ctx, c, revision, func(record *state.Rollout) error {
		switch record.Phase {
		case state.Running:
			record.End(state.Aborted, "by "+user+", "+why, c.Now())
		case state.Failed, state.Stopped:
			record.End(state.Aborted, fmt.Sprintf("by %s, after it had %s: %s", user, record.Phase, record.Reason), c.Now())
		}
		return nil
	})
	for alive := true; alive && err == nil; {
		if alive, err = lock.Alive(ctx, c, record.Lease, record.Driver, false); alive {
			report("waiting for the " + record.Driver + " to stop")
		}
	}
	if err == nil && slices.ContainsFunc(record.Nodes, needsRelease) {
		record, _, err = amend(ctx, c, revision, func(record *state.Rollout) error { return release(ctx, c, record) })
	}
	return record, err
}
