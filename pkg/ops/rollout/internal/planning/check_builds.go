package planning

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

var _ = preflight.Register(preflight.Check[*Draft]{
	Name: "builds",
	Question: "Will the operator build the image of each layered pool? It does not in a Degraded pool, and may skip a Containerfile that comes with " +
		"another change.",
	Commands: preflight.Rollout,
	Run: func(_ context.Context, d *Draft) error {
		if d.Record.Verb == state.Restart || d.Earlier != nil || !slices.ContainsFunc(d.Record.Pools, state.RolloutPool.AwaitsImage) {
			return preflight.ErrNotAsked
		}
		var problems []error
		for _, pool := range mco.Filter(d.Record.Pools, state.RolloutPool.AwaitsImage) {
			// A change may be what mends a render.
			if blocker := mco.BuildBlocker(d.Snapshot.Pool(pool.Name)); blocker != "" && blocker != "RenderDegraded" {
				problems = append(problems, fmt.Errorf("the operator starts no build while pool/%s is %s; see %s",
					pool.Name, blocker, d.Snapshot.Advice.MCO("doctor pool/{name}", pool.Name)))
			} else if pool.OldBuild != "" && (pool.After != pool.Before || (pool.Base != pool.Before && d.keepsImage(pool))) {
				problems = append(problems, fmt.Errorf("pool/%s would get a new MachineOSConfig together with a new config, and the operator "+
					"may then keep the old image; roll out one after the other", pool.Name))
			}
		}
		return errors.Join(problems...)
	},
})

// keepsImage is false where the config that waits in a pool needs a build of its own.
func (d *Draft) keepsImage(pool state.RolloutPool) bool {
	return !pool.AlwaysReboots && pool.BeforeImage == pool.BaseImage
}
