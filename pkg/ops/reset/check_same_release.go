package reset

import (
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
)

var _ = preflight.Register(preflight.Check[*facts]{
	Name:     "same-release",
	Question: "Is the target of the same OpenShift release as the node's present config?",
	Commands: preflight.Reset | preflight.ResetHost,
	Run: onTarget(func(f *facts) error {
		if f.old == nil {
			return preflight.ErrNotAsked
		}
		stay := f.snapshot.Advice.MCO("reset node/{name} --to-config={name} --skip-check=upgrade", f.node.Name, f.old.Name)
		remedy := fmt.Sprintf("a reset never crosses releases, so run %s, and then unpause the pool to let the operator upgrade the node", stay)
		return mco.SameRelease(f.old, f.target, remedy)
	}),
})
