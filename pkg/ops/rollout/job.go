package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/oc-mco/oc-mco/internal/build"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/plan"
	"github.com/oc-mco/oc-mco/internal/rolling"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// handOverTimeout is how long a Job waits to be given a rollout.
const handOverTimeout = 2*renderTimeout + renderQuiet

// Drive is what the pods of a detached rollout's Job run. It fails only if another pod should try again.
func Drive(ctx context.Context, target *ops.Cluster, job string, options DriverOptions) error {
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
	switch {
	case r.record.Phase == rolling.Running:
		r.Title = fmt.Sprintf("Drive revision %d", r.record.Revision)
		r.Add(plan.Step{Description: "Become its driver", Do: func(ctx context.Context) error { return r.stepIn(ctx, job) }}, plan.RecordPermissions)
		// Only an automatic undo can have been cut off that early.
		if r.record.Rendered {
			r.planMoves()
		} else {
			r.planRest()
		}
		if _, err = r.execute(ctx, nil); r.version == "" {
			return err
		}
	case r.record.Phase == rolling.Failed && r.record.Strategy.UndoOnFailure && r.history.Successor(r.record) == 0:
		err = r.undoAtOnce(ctx)
	}
	return r.conclude(ctx, err)
}

// announce tells the workstation that this image, its network and its rights all work.
func (r *run) announce(ctx context.Context, name string) error {
	if !r.Skips("permissions") {
		if err := r.cluster.Authorize(ctx, slices.Concat(drivePermissions, cluster.Pools.Permissions("", "patch"), plan.LeasePermissions)); err != nil {
			return err
		}
	}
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
		if ours := r.history.Where(func(record rolling.Record) bool { return record.Job == job }); len(ours) > 0 {
			r.record, found = ours[len(ours)-1], true
		}
		return found, err
	})
	if !found && limited.Err() != nil && ctx.Err() == nil {
		// The wait may also have gone by in an outage.
		if r.history, err = loadHistory(ctx, r.cluster); slices.ContainsFunc(r.history, func(record rolling.Record) bool { return record.Job == job }) {
			return r.awaitHandOver(ctx, job)
		}
		r.Report("no rollout was handed to job/" + job)
	}
	return found, err
}

// stepIn changes nothing but the driver. A pause, a soak or an interference counts as it would have for the last one.
func (r *run) stepIn(ctx context.Context, job string) error {
	return r.amend(ctx, func(record *rolling.Record) error {
		if record.Job != job {
			return fmt.Errorf("%w: %s", errReplaced, record.Driver)
		}
		record.Driver, record.Lease = plan.Holder(ctx), r.Locks[0]
		return mustRun(*record)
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
	_, _, err := amend(ctx, r.cluster, revision, func(record *rolling.Record) error {
		if record.Phase == rolling.Running && record.Driver == driver {
			why, _, _ := strings.Cut(cause.Error(), "\n")
			record.End(rolling.Stopped, storable(why), time.Now())
		}
		return nil
	})
	return err
}
