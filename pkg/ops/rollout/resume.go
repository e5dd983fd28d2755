package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/deploy"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/next"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/planning"
)

// ResumeOptions says which rollout to resume. To take one over, Gates must be those that it was started with.
type ResumeOptions struct {
	DriverOptions
	Which
	// Each of these that is set replaces the rollout's own when it is taken over.
	Batch, MaxUnavailable string
	NodeTimeout           time.Duration
	// TakeOver replaces a driver that is at work.
	TakeOver bool
}

// Resume ends a pause. If the rollout has no driver, or has stopped, it becomes the driver.
func Resume(ctx context.Context, target *ops.Cluster, options ResumeOptions) (*Result, error) {
	pace := Strategy{Batch: options.Batch, MaxUnavailable: options.MaxUnavailable, NodeTimeout: options.NodeTimeout}
	r, err := newRun(ctx, target, options.DriverOptions, "", pace)
	if err != nil {
		return nil, err
	}
	if finished, err := r.finishedEarlier(ctx, "resume", options.Which); finished || err != nil {
		return r.execute(ctx, err)
	}
	earlier, err := r.facts.History.Pick(r.Advice(), options.Pool, options.Revision)
	if err != nil {
		return nil, cmp.Or(r.noHistory, err)
	}
	switch driven, err := hasDriver(ctx, r.cluster, earlier); {
	case err != nil:
		return nil, err
	case driven && options.TakeOver:
		r.facts.Replaces = true
	case driven && options.Detach && earlier.Job == "":
		return nil, fmt.Errorf("the %s is at work on revision %d; add --take-over to replace it", earlier.Driver, earlier.Revision)
	case driven:
		control := ControlOptions{ChangeOptions: options.ChangeOptions, Which: Which{Revision: earlier.Revision}, Note: options.Note}
		return steer(ctx, target, control, "Resume", "resumed", options.endPause)
	}
	r.facts.Record.Strategy.NodeTimeout.Duration = cmp.Or(options.NodeTimeout, earlier.Strategy.NodeTimeout.Duration)
	return r.execute(ctx, planTakeover(ctx, r, earlier))
}

// endPause is all that a resume can do for a rollout that has a driver.
func (o ResumeOptions) endPause(client advice.Client, r *state.Rollout) error {
	switch {
	case !r.Paused && r.Job != "":
		return drivenByJob(client, *r)
	case o.Batch != "" || o.MaxUnavailable != "" || o.NodeTimeout != 0 || o.Webhook != "":
		return errors.New("a driver that is at work keeps its pace and its webhook; add --take-over to replace it")
	case !r.Paused:
		return fmt.Errorf("revision %d is not paused, and the %s is at work on it; %s follows it, and %s replaces it",
			r.Revision, r.Driver, next.Watch(client, *r), next.Replace(client, *r))
	}
	r.Paused = false
	return nil
}

func drivenByJob(client advice.Client, r state.Rollout) error {
	return fmt.Errorf("job/%s drives revision %d; follow it with %s or, to take over, run %s",
		r.Job, r.Revision, client.MCO("rollout status -w"), next.Replace(client, r))
}

// hasDriver counts a Job that is between two pods.
func hasDriver(ctx context.Context, c *cluster.Cluster, r state.Rollout) (bool, error) {
	if r.Phase != state.Running || c.Offline() {
		return false, nil
	} else if active, err := deploy.JobActive(ctx, c, r.Job); active || err != nil {
		return active, err
	}
	return lock.Alive(ctx, c, r.Lease, r.Driver, false)
}

func planTakeover(ctx context.Context, r *run, earlier state.Rollout) (err error) {
	if err := planning.Resumable(r.Advice(), r.facts, earlier); err != nil {
		return err
	}
	switch active, err := deploy.JobActive(ctx, r.cluster, earlier.Job); {
	case err != nil:
		return err
	case r.facts.Replaces:
	case active && earlier.Phase == state.Running && r.options.Detach:
		r.Title = fmt.Sprintf("Revision %d is in the hands of job/%s already", earlier.Revision, earlier.Job)
		r.record = earlier
		return nil
	case active && earlier.Phase == state.Running:
		return drivenByJob(r.Advice(), earlier)
	}
	if r.facts.Snapshot, err = whole(r.cluster.Snapshot(ctx)); err != nil {
		return err
	}
	draft, err := planning.ForTakeover(r.facts, earlier)
	if err != nil {
		return err
	}
	return planDraft(ctx, r, draft)
}

func takeOver(ctx context.Context, v *revision, draft *planning.Draft) error {
	history, err := loadHistory(ctx, v.cluster)
	if err != nil {
		return err
	}
	s, err := v.cluster.Snapshot(ctx)
	if err != nil {
		return err
	}
	action := state.Action{Time: v.cluster.Now(), User: v.cluster.User(ctx), Did: "resumed as its driver", Note: v.options.Note}
	err = v.amend(ctx, func(r *state.Rollout) error {
		asPlanned := r.Driver == lock.Holder(ctx) || (r.Driver == draft.Earlier.Driver && r.Phase == draft.Earlier.Phase)
		if !asPlanned || history.Successor(*draft.Earlier) != 0 {
			return changedSincePlan(v.Advice(), *r)
		}
		decide.Reopen(r, s, v.cluster.Now())
		r.Driver, r.Lease, r.Job = lock.Holder(ctx), v.Locks[0], ""
		r.Strategy = draft.Record.Strategy
		r.Strategy.Gates = draft.GivenGates
		r.Webhook = draft.Record.Webhook
		for _, planned := range mco.Filter(draft.Record.Nodes, func(n state.RolloutNode) bool { return n.Unarmed != "" }) {
			if i := slices.IndexFunc(r.Nodes, func(n state.RolloutNode) bool { return n.Name == planned.Name }); i >= 0 {
				r.Nodes[i].Unarmed = planned.Unarmed
			}
		}
		r.Log(action)
		return nil
	})
	if err == nil {
		v.tellOfStart()
	}
	return err
}

// dismissDriver has a live driver find that the record is no longer its own. It then leaves everything as it is, and gives up its Leases.
func dismissDriver(ctx context.Context, e *env, earlier *state.Rollout) error {
	successor := "command of " + e.cluster.User(ctx)
	r, _, err := amend(ctx, e.cluster, earlier.Revision, func(r *state.Rollout) error {
		if r.Phase != earlier.Phase {
			return changedSincePlan(e.Advice(), *r)
		}
		r.Driver, r.Job = successor, ""
		return nil
	})
	if err == nil {
		err = awaitDriverGone(ctx, e.cluster, r.Lease, lock.DriverRole, e.Report)
	}
	if err == nil {
		earlier.Driver = successor
	}
	return err
}

func changedSincePlan(client advice.Client, r state.Rollout) error {
	return fmt.Errorf("revision %d has changed since the plan was made; see %s", r.Revision, next.Status(client, r))
}
