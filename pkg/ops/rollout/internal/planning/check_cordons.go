package planning

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

var _ = preflight.Register(preflight.Check[*Draft]{
	Name:      "cordons",
	Question:  "Do the nodes that were cordoned by hand leave room in the pool's maxUnavailable for the others to go back?",
	Commands:  preflight.Rollout,
	Skippable: preflight.Every,
	Run: func(_ context.Context, d *Draft) error {
		// An automatic undo gets as far as it can, since nobody is there to answer.
		if d.Record.Verb != state.Undo || d.Record.Automatic {
			return preflight.ErrNotAsked
		}
		var problems []error
		for _, pool := range d.Record.PoolNames() {
			if names := decide.BlockingCordons(d.Record, d.Snapshot, pool); len(names) > 0 {
				problems = append(problems, fmt.Errorf("an undo keeps the cordon of %s, which leaves pool/%s at its maxUnavailable, "+
					"so its other nodes could not go back; give --max-unavailable %d, or run %s",
					mco.ListNames(names), pool, len(names)+1, d.Snapshot.Advice.Kube("adm uncordon {name...}", names...)))
			}
		}
		return errors.Join(problems...)
	},
})
