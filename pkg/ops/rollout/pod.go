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
	"github.com/oc-mco/oc-mco/internal/change/await"
	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/deploy"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

// handOverTimeout is how long a Job waits to be given a rollout.
const handOverTimeout = 2*await.RenderTimeout + decide.RenderQuiet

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
	if err := runPod(ctx, target, job, options); err != nil {
		deploy.Leave(ctx, c, cluster.Jobs, job)
		return err
	}
	// A refusal means that the rights are gone already.
	if err := deploy.Revoke(ctx, c, cluster.Jobs, job); !apierrors.IsForbidden(err) {
		return err
	}
	return nil
}

// pod is the run in one of a Job's pods.
type pod struct {
	*run
	jobName string
}

func runPod(ctx context.Context, target *ops.Cluster, job string, options DriverOptions) error {
	options.Confirm = func(ops.Plan) error { return nil }
	r, err := newRun(ctx, target, options, "", Strategy{})
	if err != nil {
		return err
	}
	p := pod{r, job}
	if err := p.announce(ctx); err != nil {
		return err
	}
	history, err := p.awaitHandOver(ctx)
	ours := history.OfJob(job)
	if len(ours) == 0 {
		return err
	}
	r.record = ours[len(ours)-1]
	r.Title = fmt.Sprintf("Drive revision %d", r.record.Revision)
	if r.record.Phase == state.Running {
		p.planRest()
	} else if history.Successor(r.record) == 0 && r.record.Phase != state.Succeeded {
		r.Add(plan.Step{Description: "Clean up after the rollout", Do: p.cleanUp})
	} else {
		return nil
	}
	if _, err = r.execute(ctx, nil); r.version == "" {
		return err
	}
	return p.conclude(ctx, err)
}

// awaitHandOver returns a history without the Job if it was given no rollout in time.
func (p pod) awaitHandOver(ctx context.Context) (history state.History, err error) {
	handedOver := func(cluster.View) (_ bool, err error) {
		history, err = loadHistory(ctx, p.cluster)
		return len(history.OfJob(p.jobName)) > 0, err
	}
	limited, cancel := context.WithTimeout(ctx, handOverTimeout)
	defer cancel()
	err = p.cluster.Until(limited, []cluster.Watched{{Kind: cluster.ConfigMaps, Namespace: cluster.OwnNamespace}}, handedOver)
	if err == nil || limited.Err() == nil || ctx.Err() != nil {
		return history, err
	}
	// The wait may also have gone by in an outage.
	found, err := handedOver(cluster.View{})
	if !found {
		p.Report("no rollout was handed to job/" + p.jobName)
	}
	return history, err
}

// planRest takes up wherever the last pod was cut off.
func (p pod) planRest() {
	p.Add(plan.Step{Description: takeOverStep, Do: p.stepIn}, record.Permissions)
	switch {
	case !p.record.Rendered:
		// That is an automatic undo.
		planSources(p.run, nil)
	case slices.ContainsFunc(p.record.Nodes, state.RolloutNode.Remains):
		planMoves(p.run)
	default:
		// A pool that is unpaused now is no interference.
		planFinish(p.run)
	}
}

// cleanUp does what a driver does once its rollout has ended: it leaves no node cordoned, and begins any undo.
func (p pod) cleanUp(ctx context.Context) error {
	err := p.amend(ctx, func(r *state.Rollout) error {
		if err := p.claim(ctx, r); err != nil {
			return err
		}
		return release(ctx, p.cluster, r)
	})
	if err != nil {
		return err
	}
	left := newTasks(p.revision)
	err = left.match(ctx, nil)
	left.windDown(ctx)
	if err == nil && p.owesUndo() {
		return undoFailure(ctx, p.run)
	}
	p.awaitSelfReverts(ctx)
	p.interrupted = ctx.Err() != nil
	if err = cmp.Or(err, ctx.Err(), p.reload(ctx)); err != nil {
		return err
	}
	p.disarmIdle(ctx)
	return releaseNeighbours(ctx, p.cluster, p.record, p.Report)
}

func (p pod) owesUndo() bool {
	return p.record.Phase == state.Failed && p.record.Strategy.UndoOnFailure
}

// announce tells the workstation that this image, its network and its login all work.
func (p pod) announce(ctx context.Context) error {
	return p.Retry(ctx, func(ctx context.Context) error {
		job, err := cluster.Get[batchv1.Job](ctx, p.cluster, cluster.Jobs, cluster.OwnNamespace, p.jobName)
		if err != nil {
			return err
		}
		annotations := cluster.Fields{readyKey: build.Version()}
		return p.cluster.Writer().Patch(ctx, cluster.Jobs, job, cluster.Fields{"metadata": cluster.Fields{"annotations": annotations}})
	})
}

// claim makes this pod the driver, so that others can tell whether it lives.
func (p pod) claim(ctx context.Context, r *state.Rollout) error {
	if r.Job != p.jobName {
		return fmt.Errorf("%w: %s", errReplaced, r.Driver)
	}
	r.Driver, r.Lease = lock.Holder(ctx), p.Locks[0]
	return nil
}

// stepIn keeps a pause, a soak or an interference as it is. Only the time without a driver is held against no node.
func (p pod) stepIn(ctx context.Context) error {
	return p.amend(ctx, func(r *state.Rollout) error {
		if err := p.claim(ctx, r); err != nil {
			return err
		}
		r.Stalled = time.Time{}
		for i, node := range r.Nodes {
			if node.State == state.Preparing || node.State == state.Moving {
				r.Nodes[i].Started = p.cluster.Now()
			}
		}
		return mustRun(p.Advice(), *r)
	})
}

// conclude lets the Job end with the rollout. It stops one that the next pod would get no further with.
func (p pod) conclude(ctx context.Context, cause error) error {
	if cause == nil || ctx.Err() != nil || retry.Transient(cause) {
		return cause
	}
	p.Report(cause.Error())
	number, driver := p.record.Revision, p.record.Driver
	if p.result.Undo != nil {
		number, driver = p.result.Undo.Revision, p.result.Undo.Driver
	}
	var stopped bool
	ended, _, err := amend(ctx, p.cluster, number, func(r *state.Rollout) error {
		if stopped = r.Phase == state.Running && r.Driver == driver; stopped {
			why, _, _ := strings.Cut(cause.Error(), "\n")
			r.End(state.Stopped, storable(why), p.cluster.Now())
		}
		return nil
	})
	if err == nil && stopped {
		p.news = newNews(ctx)
		p.tellOfEnd(ended)
		p.news.flush()
	}
	return err
}
