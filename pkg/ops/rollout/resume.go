package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

// ResumeOptions says which rollout to resume. To take one over, Gates must be those that it was started with.
type ResumeOptions struct {
	DriverOptions
	Which
	// Each of these that is set replaces the rollout's own when it is taken over.
	Batch, MaxUnavailable string
	NodeTimeout           time.Duration
}

// Resume ends a pause. If the rollout has no driver, or has stopped, it becomes the driver.
func Resume(ctx context.Context, target *ops.Cluster, options ResumeOptions) (*Result, error) {
	r, err := begin(ctx, target, options.DriverOptions, "", Strategy{Batch: options.Batch, MaxUnavailable: options.MaxUnavailable, NodeTimeout: options.NodeTimeout})
	if err != nil {
		return nil, err
	}
	if r.finishedEarlier(ctx, "resume", options.Which) {
		return r.execute(ctx, nil)
	}
	record, err := r.history.Pick(r.Advice(), options.Pool, options.Revision)
	if err != nil {
		return nil, cmp.Or(r.noHistory, err)
	}
	if record.Phase == state.Running && !r.cluster.Offline() {
		if alive, err := hasDriver(ctx, r.cluster, record); err != nil {
			return nil, err
		} else if alive && options.Detach && record.Job == "" {
			return nil, fmt.Errorf("the %s is at work on revision %d; stop that with Ctrl-C, and run this again", record.Driver, record.Revision)
		} else if alive {
			return steer(ctx, target, ControlOptions{options.ChangeOptions, Which{Revision: record.Revision}}, "Resume", func(now *state.Rollout) error {
				if !now.Paused && now.Job != "" {
					return inHandsOfJob(r.Advice(), *now)
				} else if options.Batch+options.MaxUnavailable != "" || options.NodeTimeout != 0 {
					return fmt.Errorf("a driver that is at work keeps its pace; run %s first, and then resume with these flags", abortOf(r.Advice(), *now))
				} else if !now.Paused {
					return fmt.Errorf("revision %d is not paused, and the %s is at work on it; %s follows it", now.Revision, now.Driver, watchOf(r.Advice(), *now))
				}
				now.Paused = false
				return nil
			})
		}
	}
	r.record.Strategy.NodeTimeout.Duration = cmp.Or(options.NodeTimeout, record.Strategy.NodeTimeout.Duration)
	return r.execute(ctx, r.planTakeover(ctx, record))
}

// hasDriver counts a Job that is between two pods.
func hasDriver(ctx context.Context, c *cluster.Cluster, record state.Rollout) (bool, error) {
	if active, err := jobActive(ctx, c, record.Job); active || err != nil {
		return active, err
	}
	return lock.Alive(ctx, c, record.Lease, record.Driver, false)
}

// planTakeover keeps the strategy that the rollout was started with, but for any pace that this command gives.
func (r *run) planTakeover(ctx context.Context, earlier state.Rollout) error {
	if earlier.Phase == state.Succeeded {
		return fmt.Errorf("revision %d has succeeded, so there is nothing to resume", earlier.Revision)
	} else if successor := r.history.Successor(earlier); successor != 0 {
		return fmt.Errorf("revision %d has taken the place of revision %d; see %s", successor, earlier.Revision, r.Advice().MCO("rollout history"))
	}
	if r.options.Detach && earlier.Verb == state.Undo {
		return errDetachedUndo
	} else if active, err := jobActive(ctx, r.cluster, earlier.Job); err != nil {
		return err
	} else if active && earlier.Phase == state.Running && r.options.Detach {
		r.Title, r.record = fmt.Sprintf("Revision %d is in the hands of job/%s already", earlier.Revision, earlier.Job), earlier
		return nil
	} else if active && earlier.Phase == state.Running {
		return inHandsOfJob(r.Advice(), earlier)
	}
	s, err := r.snapshot(ctx)
	if err != nil {
		return err
	}
	given, kept := r.record.Strategy, &earlier.Strategy
	kept.Batch, kept.MaxUnavailable, kept.NodeTimeout = cmp.Or(given.Batch, kept.Batch), cmp.Or(given.MaxUnavailable, kept.MaxUnavailable), given.NodeTimeout
	r.Title, r.record = fmt.Sprintf("Resume revision %d", earlier.Revision), earlier.Clone()
	r.Notef("This takes over from the %s, with the order, soak and windows that it was started with.", earlier.Driver)
	r.Check("other-rollout", r.otherRollout(r.history.Open(earlier.PoolNames()...).Where(func(o state.Rollout) bool { return o.Revision != earlier.Revision })))
	var gates error
	if !slices.Equal(checksums(r.options.Gates), earlier.Strategy.Gates) {
		gates = fmt.Errorf("it was started with %d --gate, and no command from the cluster is ever run; give the same ones again, in order", len(earlier.Strategy.Gates))
	}
	r.Check("gates", gates)
	var changed error
	for _, pool := range earlier.Pools {
		if live := s.Pool(pool.Name); live == nil && earlier.Phase == state.Aborted {
			return fmt.Errorf("pool/%s was deleted, so revision %d cannot be resumed", pool.Name, earlier.Revision)
		} else if live == nil {
			return fmt.Errorf("pool/%s was deleted; %s ends this rollout", pool.Name, abortOf(r.Advice(), earlier))
		} else if earlier.Rendered && live.Spec.Configuration.Name != pool.After {
			changed = fmt.Errorf("the target of pool/%s is now %s, not %s; take that change back, or drive the pool to it with %s",
				pool.Name, live.Spec.Configuration.Name, pool.After, startAfresh(r.Advice(), earlier, live))
		}
	}
	r.Check("same-target", changed)
	decide.Reopen(&r.record, s, r.cluster.Now())
	r.checkMoves(ctx, s)
	if r.record.Strategy.UndoOnFailure {
		r.Check("ssh", r.sshProblem(ctx, s))
	}
	r.describeMoves(ctx, s)
	if err := r.planJob(ctx); err != nil {
		return err
	}
	r.Add(plan.Step{Description: "Become its driver", Do: func(ctx context.Context) error { return r.takeOver(ctx, earlier) }}, record.Permissions)
	r.planRest()
	return nil
}

func (r *run) takeOver(ctx context.Context, earlier state.Rollout) error {
	history, err := loadHistory(ctx, r.cluster)
	if err != nil {
		return err
	}
	s, err := r.cluster.Snapshot(ctx)
	if err != nil {
		return err
	}
	return r.amend(ctx, func(record *state.Rollout) error {
		if ours := record.Driver == lock.Holder(ctx); history.Successor(earlier) != 0 || (!ours && (record.Driver != earlier.Driver || record.Phase != earlier.Phase)) {
			return fmt.Errorf("revision %d has moved on since the plan was made; see %s", record.Revision, statusOf(r.Advice(), *record))
		}
		decide.Reopen(record, s, r.cluster.Now())
		record.Driver, record.Lease, record.Job = lock.Holder(ctx), r.Locks[0], ""
		record.Strategy = earlier.Strategy
		record.Strategy.Gates = checksums(r.options.Gates)
		return nil
	})
}
