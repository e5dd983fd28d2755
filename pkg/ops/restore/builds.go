package restore

import (
	"context"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// noteBuilds does not restore these unasked: nothing is stuck for them, and one without a copy would keep the others from coming back.
func noteBuilds(p *plan.Plan, s *mco.Snapshot) {
	for _, name := range s.MissingOfBuilds() {
		p.Notef("%s is missing, and only machineosbuild/%s names it. The operator does not need it. To be able to reset a node to it, run %s.",
			name, s.BuildsOf(name)[0].Name, s.Advice.MCO("restore-rendered {name}", name))
	}
}

// addWake is for a builder that has given up for want of a config. It does not watch MachineConfigs.
func (d *driver) addWake(restored []string) {
	for _, held := range d.Snapshot.BuildsHeldUpBy(restored...) {
		if mco.PhaseOfBuild(d.Snapshot.ImageOf(held).Build) == mco.BuildRunning {
			continue
		}
		d.plan.Notef("pool/%s waits for its image, which the operator cannot build without the config.", held.Name)
		d.plan.AddWrite("Have the builder look at pool/"+held.Name+" again", func(ctx context.Context, writer cluster.Writer) error {
			s, err := d.Cluster.Snapshot(ctx)
			if err != nil {
				return err
			}
			if image := s.ImageOf(s.Pool(held.Name)); image.Stale() {
				if err := writer.WakeBuilder(ctx, image.Config, d.plan.Report); err != nil {
					return err
				}
			}
			// Any change of a pool has it start the builds that have no Job.
			return writer.Sync(ctx, held.Name)
		}, cluster.OSConfigs.Permissions("", "patch"), cluster.Pools.Permissions("", "get", "patch"))
	}
}
