package planning

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

var _ = preflight.Register(preflight.Check[*Draft]{
	Name:      "pool-health",
	Question:  "Is every node Ready, Done and uncordoned? One that is not counts against maxUnavailable, and hides what the change does.",
	Commands:  preflight.Rollout,
	Skippable: preflight.Every,
	Run: func(_ context.Context, d *Draft) error {
		if d.Record.Verb == state.Undo || d.Earlier != nil {
			return preflight.ErrNotAsked
		}
		var unavailable mco.Alike
		for node, live := range d.nodes {
			if node.Excused {
				unavailable.Add(node.Name, decide.WhyUnavailable(live))
			}
		}
		if lines := unavailable.Lines(); len(lines) > 0 {
			return fmt.Errorf("%s; see %s. If this is skipped, they go last and count as unavailable until they are healthy",
				mco.ListNames(lines), d.Snapshot.Advice.MCO("doctor"))
		}
		return nil
	},
})
