package reset

import (
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
)

var _ = preflight.Register(preflight.Check[*facts]{
	Name:      "suspect-config",
	Question:  "Is the target another config than the one that took the node down, or that it was rescued from?",
	Commands:  preflight.Reset | preflight.Rollout,
	Skippable: preflight.Every,
	Run: onTarget(func(f *facts) error {
		name, rescued := f.target.Name, f.disk.rescued
		tookIt := f.node.Desired() == name && f.node.Current() != name && f.disk.config != nil && f.disk.config.Name == name
		switch {
		case f.node.Ready() && rescued == nil:
			return preflight.ErrNotAsked
		case rescued != nil && rescued.From == name:
			return fmt.Errorf("the node was rescued from %s, and would get the same again; %s=%s", name, otherConfigAdvice, rescued.To)
		case !f.node.Ready() && tookIt && !f.resuming:
			return fmt.Errorf("the node went down when it took %s, and would get the same again; %s=previous", name, otherConfigAdvice)
		}
		return nil
	}),
})
