package planning

import (
	"context"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
)

var _ = preflight.Register(preflight.Check[*Draft]{
	Name:      "gates",
	Question:  "Was the rollout started with the same --gate commands? The cluster keeps only their checksums.",
	Commands:  preflight.Rollout,
	Skippable: preflight.Every,
	Run: func(_ context.Context, d *Draft) error {
		if d.Earlier == nil {
			return preflight.ErrNotAsked
		} else if kept := d.Earlier.Strategy.Gates; !slices.Equal(d.GivenGates, kept) {
			return fmt.Errorf("it was started with %d --gate, and no command from the cluster is ever run; give the same ones again, in order", len(kept))
		}
		return nil
	},
})
