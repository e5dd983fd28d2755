package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/build"
	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/deploy"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// handOverTimeout is how long a Job waits to be given a rollout.
const handOverTimeout = 2*renderTimeout + renderQuiet

// Drive is what the pods of a detached rollout's Job run. It fails only if another pod should try again.
func Drive(ctx context.Context, target *ops.Cluster, job string, options DriverOptions) error {
	c := cluster.Of(target)
	if err := c.VetOwnNamespace(ctx); apierrors.IsForbidden(err) {
		// An earlier pod gave them up, and was cut off before it could exit. Or an admin took them away.
		if options.Progress != nil {
			options.Progress("job/" + job + " has no rights, so it ends: " + err.Error())
		}
		return nil
	}
	if err := drive(ctx, target, job, options); err != nil {
		deploy.Leave(ctx, c, cluster.Jobs, job)
		return err
	}
	// A refusal means that the rights are gone already.
	if err := deploy.Revoke(ctx, c, cluster.Jobs, job); !apierrors.IsForbidden(err) {
		return err
	}
	return nil
}

func drive(ctx context.Context, target *ops.Cluster, job string, options DriverOptions) error {
	options.Confirm = func(ops.Plan) error { return nil }
	r, err := newRun(ctx, target, options)
	if err != nil {
		return err
	} else if err := r.announce(ctx, job); err != nil {
		return err
	}
	if found, err := r.awaitHandOver(ctx, job); !found {
		return err
	}
	if r.planPod(job) {
		if _, err = r.execute(ctx, nil); r.version == "" {
			return err
		}
	}
	return r.conclude(ctx, err)
}

// planPod takes up wherever the last pod was cut off, and reports whether anything is left.
func (r *run) planPod(job string) bool {
	r.Title = fmt.Sprintf("Drive revision %d", r.record.Revision)
	if r.record.Phase != state.Running {
		r.Add(plan.Step{Description: "Tidy up after it", Do: r.tidyUp})
		return r.history.Successor(r.record) == 0 && (r.owesUndo() || slices.ContainsFunc(r.record.Nodes, state.RolloutNode.InFlight))
	}
	r.Add(plan.Step{Description: "Become its driver", Do: func(ctx context.Context) error { return r.stepIn(ctx, job) }}, record.Permissions)
	switch {
	case !r.record.Rendered:
		// That is an automatic undo.
		r.planRest()
	case len(r.record.Names(state.In(state.Passed, state.Unchanged))) == len(r.record.Nodes):
		// A pool that is unpaused now is no interference.
		r.planFinish()
	default:
		r.planMoves()
	}
	return true
}

func (r *run) owesUndo() bool {
	return r.record.Phase == state.Failed && r.record.Strategy.UndoOnFailure
}

// tidyUp does what a driver does once its rollout has ended: it leaves no node cordoned, and begins any undo.
func (r *run) tidyUp(ctx context.Context) error {
	if err := r.release(ctx); err != nil {
		return err
	}
	left := newTasks(r)
	err := left.match(ctx, &mco.Snapshot{})
	if left.windDown(ctx); err == nil && r.owesUndo() {
		return r.undoAtOnce(ctx)
	}
	return cmp.Or(err, ctx.Err())
}

// announce tells the workstation that this image, its network and its login all work.
func (r *run) announce(ctx context.Context, name string) error {
	return r.Retry(ctx, func(ctx context.Context) error {
		job, err := cluster.Get[batchv1.Job](ctx, r.cluster, cluster.Jobs, cluster.OwnNamespace, name)
		if err != nil {
			return err
		}
		return r.cluster.Writer().Patch(ctx, cluster.Jobs, job, cluster.Fields{"metadata": cluster.Fields{"annotations": cluster.Fields{readyKey: build.Version()}}})
	})
}

func (r *run) awaitHandOver(ctx context.Context, job string) (found bool, err error) {
	limited, cancel := context.WithTimeout(ctx, handOverTimeout)
	defer cancel()
	err = r.cluster.Until(limited, []cluster.Watched{{Kind: cluster.ConfigMaps, Namespace: cluster.OwnNamespace}}, func(cluster.View) (_ bool, err error) {
		r.history, err = loadHistory(ctx, r.cluster)
		if ours := r.history.Where(func(record state.Rollout) bool { return record.Job == job }); len(ours) > 0 {
			r.record, found = ours[len(ours)-1], true
		}
		return found, err
	})
	if !found && limited.Err() != nil && ctx.Err() == nil {
		// The wait may also have gone by in an outage.
		if r.history, err = loadHistory(ctx, r.cluster); slices.ContainsFunc(r.history, func(record state.Rollout) bool { return record.Job == job }) {
			return r.awaitHandOver(ctx, job)
		}
		r.Report("no rollout was handed to job/" + job)
	}
	return found, err
}

// stepIn keeps a pause, a soak or an interference as it is. Only the time without a driver is held against no node.
func (r *run) stepIn(ctx context.Context, job string) error {
	return r.amend(ctx, func(record *state.Rollout) error {
		if record.Job != job {
			return fmt.Errorf("%w: %s", errReplaced, record.Driver)
		}
		record.Driver, record.Lease = lock.Holder(ctx), r.Locks[0]
		record.Stalled = time.Time{}
		for i, node := range record.Nodes {
			if node.State == state.Preparing || node.State == state.Moving {
				record.Nodes[i].Started = r.cluster.Now()
			}
		}
		return mustRun(r.Advice(), *record)
	})
}

// conclude lets the Job end with the rollout. It stops one that the next pod would get no further with.
func (r *run) conclude(ctx context.Context, cause error) error {
	if cause == nil || ctx.Err() != nil || cluster.Transient(cause) {
		return cause
	}
	r.Report(cause.Error())
	revision, driver := r.record.Revision, r.record.Driver
	if r.result.Undo != nil {
		revision, driver = r.result.Undo.Revision, r.result.Undo.Driver
	}
	_, _, err := amend(ctx, r.cluster, revision, func(record *state.Rollout) error {
		if record.Phase == state.Running && record.Driver == driver {
			why, _, _ := strings.Cut(cause.Error(), "\n")
			record.End(state.Stopped, storable(why), r.cluster.Now())
		}
		return nil
	})
	return err
}
