package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/await"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

// buildNews is how often a build that runs is reported again.
const buildNews = time.Minute

// awaitImages ends the rollout, before any node has moved, unless each layered pool gets its image.
func (r *run) awaitImages(ctx context.Context) error {
	defer func() { r.interrupted = ctx.Err() != nil }()
	for _, pool := range mco.Filter(r.record.Pools, state.RolloutPool.AwaitsImage) {
		build, err := r.awaitBuild(ctx, pool)
		if err != nil {
			return err
		}
		s, err := r.cluster.Snapshot(ctx)
		if err != nil {
			return err
		}
		err = r.amend(ctx, func(stored *state.Rollout) error {
			stored.Waiting = ""
			switch why := "pool/" + pool.Name + " has no image: " + build.Waiting; {
			case stored.Phase != state.Running:
			case build.Failed:
				stored.End(state.Failed, why, r.cluster.Now())
				stored.Blame = why
			case build.Image == "":
				stored.End(state.Stopped, why+"; see "+r.Advice().MCO("doctor pool/{name}", pool.Name).String(), r.cluster.Now())
			default:
				stored.Pools[slices.Index(stored.PoolNames(), pool.Name)].AfterImage = build.Image
				decide.Sync(stored, s)
			}
			return nil
		})
		if err != nil {
			return err
		} else if r.record.Phase != state.Running {
			return r.end(ctx)
		}
		r.Report("pool/" + pool.Name + ": its image is " + build.Image)
	}
	return nil
}

// awaitBuild waits for as long as a build runs, but only so long for one to start. An undo has no use for a new image.
// It gives its last look.
func (r *run) awaitBuild(ctx context.Context, pool state.RolloutPool) (build mco.BuildLook, err error) {
	began := time.Now()
	lastRunning, said, woken := began, began, false
	err = r.cluster.Until(ctx, append([]cluster.Watched{{Kind: cluster.Pools}}, cluster.Builds...), func(view cluster.View) (bool, error) {
		// An undo that is cut off may have unpaused its other pools.
		own := r.record
		own.Pools = []state.RolloutPool{pool}
		if why := decide.PoolInterference(own, view.Pools, false); why != "" {
			// A watch can be behind.
			fresh, err := r.cluster.PoolSnapshot(ctx)
			if err != nil || decide.PoolInterference(own, fresh.Pools, false) == "" {
				return false, unlessTransient(err)
			}
			build = mco.BuildLook{Waiting: why}
			return true, nil
		}
		if build = decide.LookAtBuild(view.Snapshot, pool); build.Running {
			lastRunning = time.Now()
		}
		if build.Image != "" || build.Failed || (build.Anew && pool.GoalImage != "") || time.Since(lastRunning) > await.RenderTimeout {
			return true, nil
		}
		waiting := "pool/" + pool.Name + ": " + build.Waiting
		if waiting != r.record.Waiting || time.Since(said) > buildNews {
			said = time.Now()
			r.Report(fmt.Sprintf("waiting: %s (%s)", waiting, time.Since(began).Round(time.Second)))
		}
		err := r.stillRunning(ctx)
		if err == nil && waiting != r.record.Waiting {
			err = r.amend(ctx, func(stored *state.Rollout) error {
				if stored.Phase == state.Running {
					stored.Waiting = storable(waiting)
				}
				return nil
			})
		}
		if err == nil && build.Stale && !woken && (pool.GoalImage != "" || time.Since(began) > decide.RenderQuiet) {
			err = r.cluster.Writer().WakeBuilder(ctx, view.OSConfigOf(pool.Name), r.Report)
			woken = err == nil
		}
		return false, unlessTransient(err)
	})
	return build, err
}

func unlessTransient(err error) error {
	if retry.Transient(err) {
		return nil
	}
	return err
}

// confirmImages keeps the unpause from sending a whole pool to an image that no node has tried.
func (r *run) confirmImages(ctx context.Context) error {
	if !r.record.Layered() {
		return nil
	} else if r.record.Verb == state.Start {
		s, err := r.cluster.Snapshot(ctx)
		if err != nil || s.LayeringUnread != nil {
			return cmp.Or(err, s.LayeringUnread)
		} else if why := decide.ImageInterference(r.record, s); why != "" {
			return errors.New("every node has passed, but " + why)
		}
		return nil
	}
	for i, pool := range r.record.Pools {
		if pool.Goal == "" && !pool.Held {
			// Its nodes have gone to the image that the builder gave.
			pool.Goal, pool.GoalImage = pool.After, pool.AfterImage
		}
		live, err := cluster.Get[mco.Pool](ctx, r.cluster, cluster.Pools, "", pool.Name)
		if err != nil {
			return err
		} else if pool.GoalImage == "" || pool.Goal != pool.After || !live.Spec.Paused {
			continue
		}
		build, err := r.awaitBuild(ctx, pool)
		if err != nil {
			return err
		} else if build.Image == pool.GoalImage {
			continue
		}
		r.Report(staysPaused(r.Advice(), pool.Name, build))
		err = r.amend(ctx, func(stored *state.Rollout) error {
			stored.Pools[i].WasPaused = true
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func staysPaused(client advice.Client, pool string, build mco.BuildLook) string {
	if build.Image == "" && !build.Anew {
		return fmt.Sprintf("pool/%s stays paused, since the operator has not gone back to the old image: %s; see %s",
			pool, build.Waiting, client.MCO("doctor pool/{name}", pool))
	}
	return fmt.Sprintf("pool/%s stays paused, since the operator builds the old image anew; to try the new one on canaries, run %s",
		pool, client.MCO("rollout start pool/{name}", pool))
}
