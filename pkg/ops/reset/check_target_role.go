package reset

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
)

var _ = preflight.Register(preflight.Check[*facts]{
	Name:     "target-role",
	Question: "If the target is another pool's, are both pools outside the control plane?",
	Commands: preflight.Reset | preflight.ResetHost,
	Run: func(_ context.Context, f *facts) error {
		if f.target == nil || !f.crossesRoles() {
			return preflight.ErrNotAsked
		}
		return fmt.Errorf("%s is for pool/%s and would break a node of pool/%s; name one of its own with --to-config",
			f.target.Name, mco.RenderedFor(f.target.Name), f.pool.Name)
	},
})

func (f *facts) crossesRoles() bool {
	owner := mco.RenderedFor(f.target.Name)
	return owner != f.pool.Name && (owner == mco.MasterPool || owner == mco.ArbiterPool || f.node.ControlPlane())
}
