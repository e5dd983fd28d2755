package await

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// ImagePermissions are those of a wait for a build.
var ImagePermissions = slices.Concat(cluster.OSConfigs.Permissions("", "list", "watch", "patch"), cluster.OSBuilds.Permissions("", "list", "watch"),
	cluster.Pools.Permissions("", "watch"))

// builderPatience is three times the builder's delay.
const builderPatience = 15 * time.Second

// Image waits until the operator hands out the image of a pool's target, and returns it. That is "" for a pool without layering.
// It waits for as long as a build runs, but only so long for one to start.
func Image(ctx context.Context, c *cluster.Cluster, name string, report func(string)) (image string, err error) {
	began := time.Now()
	lastRunning, said, woken := began, "", false
	err = c.Until(ctx, append([]cluster.Watched{{Kind: cluster.Pools}}, cluster.Builds...), func(view cluster.View) (bool, error) {
		pool := view.Pool(name)
		if pool == nil {
			return false, fmt.Errorf("pool/%s was deleted", name)
		}
		now, blocker := view.ImageOf(pool), mco.BuildBlocker(pool)
		phase, waiting := mco.PhaseOfBuild(now.Build), now.Wait()
		switch {
		case !now.Known:
			waiting = fmt.Sprint("its builds could not be read: ", view.LayeringUnread)
		case now.Config == nil || (now.Ready() && now.IsCurrent()):
			image = now.Image
			return true, nil
		case now.IsCurrent() && !phase.Ended():
			lastRunning = time.Now()
		case !now.IsCurrent() && blocker != "":
			waiting = "the operator starts no build while the pool is " + blocker
		case !now.IsCurrent():
			waiting = "the builder has not turned to its target"
		}
		if (now.IsCurrent() && phase.Broken()) || time.Since(lastRunning) > RenderTimeout {
			return false, retry.Permanent(fmt.Errorf("pool/%s has no image: %s; see %s", name, waiting, c.Advice.MCO("doctor pool/{name}", name)))
		} else if waiting != said {
			said = waiting
			report("waiting: pool/" + name + ": " + waiting)
		}
		// A return to an old build is what the builder misses, so that need not wait.
		if now.Stale() && !woken && blocker == "" && (now.Image != "" || time.Since(began) > builderPatience) {
			err := c.Writer().WakeBuilder(ctx, now.Config, report)
			if woken = err == nil; !retry.Transient(err) {
				return false, err
			}
		}
		return false, nil
	})
	return image, err
}
