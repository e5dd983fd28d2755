package planning

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/next"
)

var _ = preflight.Register(preflight.Check[*Draft]{
	Name:     "same-target",
	Question: "Does each pool still have the target that the rollout gave it?",
	Commands: preflight.Rollout,
	Run: func(_ context.Context, d *Draft) error {
		if d.Earlier == nil {
			return preflight.ErrNotAsked
		}
		for _, pool := range d.Record.Pools {
			if live := d.Snapshot.Pool(pool.Name); d.Record.Rendered && live.Spec.Configuration.Name != pool.After {
				return fmt.Errorf("the target of pool/%s is now %s, not %s; take that change back, or drive the pool to it with %s",
					pool.Name, live.Spec.Configuration.Name, pool.After, startAgain(d.Snapshot.Advice, *d.Earlier, live))
			}
		}
		if why := decide.ImageInterference(d.Record, d.Snapshot); why != "" {
			return fmt.Errorf("%s; take that change back, or drive the pool to it with %s", why,
				startAgain(d.Snapshot.Advice, *d.Earlier, d.Snapshot.Pool(d.Record.Pools[0].Name)))
		}
		return nil
	},
})

// startAgain drives a pool to its present target, once nothing is left of a rollout that would refuse that.
func startAgain(client advice.Client, earlier state.Rollout, pool *mco.Pool) advice.Command {
	command := client.MCO("rollout start pool/{name}", pool.Name)
	if !pool.Spec.Paused {
		command = client.MCO("pool pause {name}", pool.Name).Then(command)
	}
	if earlier.Phase == state.Running {
		command = next.Abort(client, earlier).Then(command)
	}
	return command
}
