package reset

import (
	"context"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
)

var nodeAccess = preflight.Register(preflight.Check[*facts]{
	Name:      "node-access",
	Question:  "Does a route reach the node, and is there an agent for its architecture?",
	Commands:  preflight.Reset | preflight.ResetHost,
	NeedsNode: true,
	Run:       func(_ context.Context, f *facts) error { return f.accessErr },
})
