package planning

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
)

var _ = preflight.Register(preflight.Check[*Draft]{
	Name:     "annotations",
	Question: "Are each node's currentConfig and desiredConfig valid names?",
	Commands: preflight.Rollout,
	Run: func(_ context.Context, d *Draft) error {
		// A node's own text would get into the record, reach the gates from there, and come back in an undo.
		var problems []error
		for _, live := range d.nodes {
			if damage := live.Damage(); damage != nil {
				problems = append(problems, fmt.Errorf("%w; run %s", damage, d.Snapshot.Advice.MCO("reset node/{name}", live.Name)))
			}
		}
		return errors.Join(problems...)
	},
})
