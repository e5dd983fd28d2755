package reset

import (
	"context"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
)

var _ = preflight.Register(preflight.Check[*facts]{
	Name:     "target",
	Question: "Is the target a rendered config that exists, or that can be restored without starting an update on another node?",
	Commands: preflight.Reset,
	Run:      func(_ context.Context, f *facts) error { return f.targetErr },
})
