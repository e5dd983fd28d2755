package planning

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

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
			names := cmp.Or(strings.Join(d.Earlier.Strategy.AllGates()[:len(kept)], ", "), "none")
			return fmt.Errorf("it was started with %d --gate (%s), and no command from the cluster is ever run; give the same ones again, in order",
				len(kept), names)
		}
		return nil
	},
})
