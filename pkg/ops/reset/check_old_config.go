package reset

import (
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
)

var _ = preflight.Register(preflight.Check[*facts]{
	Name:      "old-config",
	Question:  "Is the node's present config known? Without it, same-release and reconcilable cannot be checked.",
	Commands:  preflight.Reset | preflight.ResetHost,
	Skippable: preflight.Every,
	Run: onTarget(func(f *facts) error {
		if f.old != nil {
			return preflight.ErrNotAsked
		} else if !f.disk.read {
			return preflight.ErrNeedsNode
		}
		return fmt.Errorf("neither the cluster nor the disk says which config the node is on, "+
			"so the daemon would apply no change of release, kernel type, extensions or SSH keys; "+
			"skip this check if you know that %s changes none of those, or else replace the machine", f.target.Name)
	}),
})
