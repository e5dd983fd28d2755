package restoresource

import (
	"context"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/await"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
)

// imageOf is the image that the pool is expected to hand out with the restored config.
func (f facts) imageOf(pool *mco.Pool) mco.PoolImage {
	image, preview := f.snapshot.ImageOf(pool), f.previewOf(pool)
	if image.Config == nil {
		return image
	}
	keeps := preview.Verdict == effects.OK && !preview.Build
	if old := f.snapshot.ImageFor(pool, preview.Rendered); old != "" || !keeps {
		image.Image = old
	}
	return image
}

// addImages has the pause outlast the build, since only then is it known which nodes the image reboots.
func (d *driver) addImages() {
	for _, pool := range d.pools() {
		if d.snapshot.Layered(pool.Name) && d.ends(pool) {
			d.Add(plan.Step{Description: "Wait for the image of pool/" + pool.Name, Do: func(ctx context.Context) error {
				_, err := await.Image(ctx, d.cluster, pool.Name, d.Report)
				return err
			}}, await.ImagePermissions)
		}
	}
}

// unplannedImage fails if the builder has not gone back to the image that was expected, so that nodes would reboot which were to be spared.
func (d *driver) unplannedImage(now *mco.Snapshot, name string) error {
	pool := now.Pool(name)
	if pool == nil || !pool.Spec.Paused {
		return nil
	}
	image := now.ImageOf(pool)
	surprised := mco.Filter(now.Members(pool), func(n mco.Node) bool {
		planned, known := d.snapshot.Node(n.Name)
		// One that was sent on before the pause cannot be spared.
		sentOn := !known || (n.Wants() != planned.Wants() && n.Wants() != planned.Has())
		return image.Differs(n.DesiredImage()) && !sentOn && !slices.Contains(d.Disrupts, n.Name)
	})
	if len(surprised) == 0 {
		return nil
	}
	return fmt.Errorf("pool/%s has got another image than expected, which would also reboot %s; the next plan shows that", name,
		mco.ListNames(mco.NodeNames(surprised)))
}
