package planning

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

var _ = preflight.Register(preflight.Check[*Draft]{
	Name:      "old-config",
	Question:  "Does an undo lead to the old rendered config? It does not when other sources have changed since.",
	Commands:  preflight.Rollout,
	Skippable: preflight.Every,
	Run: func(_ context.Context, d *Draft) error {
		if d.Record.Verb != state.Undo || d.Earlier != nil {
			return preflight.ErrNotAsked
		}
		var problems []error
		if d.OldTargets == nil {
			// For a change that has no record, only the result shows that it is a way back.
			for _, pool := range d.Record.Pools {
				if pool.After != "" && !d.Snapshot.HasConfig(pool.After) {
					problems = append(problems, fmt.Errorf("pool/%s would render %s, which it has not had before; for a new config use %s",
						pool.Name, pool.After, d.Snapshot.Advice.MCO("rollout start -f FILE")))
				}
			}
			return errors.Join(problems...)
		}
		for _, pool := range d.Previews {
			if old, listed := d.OldTargets[pool.Name]; listed {
				problems = append(problems, fmt.Errorf("pool/%s would render %s and not the old %s, since other sources have changed too",
					pool.Name, cmp.Or(pool.Rendered, "nothing"), old))
			} else {
				problems = append(problems, fmt.Errorf("pool/%s was created after the rollout, and would change too", pool.Name))
			}
		}
		if len(problems) == 0 {
			return nil
		}
		return fmt.Errorf("%w\nif this is skipped, the nodes go to that new config, with no canary or gates", errors.Join(problems...))
	},
})
