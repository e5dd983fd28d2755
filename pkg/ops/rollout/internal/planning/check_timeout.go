package planning

import (
	"context"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

var _ = preflight.Register(preflight.Check[*Draft]{
	Name:      "timeout",
	Question:  "Does --timeout leave time for a window to open, and for one node to soak?",
	Commands:  preflight.Rollout,
	Skippable: preflight.Every,
	Run: func(_ context.Context, d *Draft) error {
		if d.Timeout == 0 || !slices.ContainsFunc(d.Record.Nodes, state.In(state.Pending)) {
			return preflight.ErrNotAsked
		}
		return decide.FitsTimeout(d.Record.Strategy, d.Timeout, d.Now)
	},
})
