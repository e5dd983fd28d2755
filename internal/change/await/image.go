package await

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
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
		now, build := view.ImageOf(pool), view.LookAtBuild(pool, false)
		if build.Running {
			lastRunning = time.Now()
		}
		switch image = build.Image; {
		case image != "" || (now.Known && now.Config == nil):
			return true, nil
		case build.Failed || time.Since(lastRunning) > RenderTimeout:
			return false, retry.Permanent(fmt.Errorf("pool/%s has no image: %s; see %s", name, build.Waiting, c.Advice.MCO("doctor pool/{name}", name)))
		case build.Waiting != said:
			said = build.Waiting
			report("waiting: pool/" + name + ": " + said)
		}
		// A return to an old build is what the builder misses, so that need not wait.
		if build.Stale && !woken && (now.Image != "" || time.Since(began) > builderPatience) {
			err := c.Writer().WakeBuilder(ctx, now.Config, report)
			if woken = err == nil; !retry.Transient(err) {
				return false, err
			}
		}
		return false, nil
	})
	return image, err
}
