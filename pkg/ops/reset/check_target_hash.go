package reset

import (
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
)

var _ = preflight.Register(preflight.Check[*facts]{
	Name:      "target-hash",
	Question:  "Does the content of the target hash to its name?",
	Commands:  preflight.Reset | preflight.ResetHost | preflight.Rollout,
	Skippable: preflight.Every,
	Run: onTarget(func(f *facts) error {
		if f.target.HoldsContentOf(f.target.Name) {
			return nil
		}
		return fmt.Errorf("the content of %s does not hash to its name, so it was edited or censored; pick another with --to-config", f.target.Name)
	}),
})
