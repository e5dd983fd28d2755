package reset

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
)

var _ = preflight.Register(preflight.Check[*facts]{
	Name:      "target-pool",
	Question:  "Is the target a config of the node's own pool?",
	Commands:  preflight.Reset | preflight.ResetHost | preflight.Rollout,
	Skippable: preflight.Every,
	Run: func(_ context.Context, f *facts) error {
		if f.target == nil || f.crossesRoles() {
			return preflight.ErrNotAsked
		}
		owner := mco.RenderedFor(f.target.Name)
		// A node that is changing pools may go back to where it was.
		if owner == f.pool.Name || f.target.Name == f.node.Current() {
			return nil
		}
		return fmt.Errorf("%s is for pool/%s, and the node is in pool/%s; name one of its own with --to-config", f.target.Name, owner, f.pool.Name)
	},
})
