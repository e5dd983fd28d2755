package planning

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

var _ = preflight.Register(preflight.Check[*Draft]{
	Name:     "configs-exist",
	Question: "Does the rendered config that each node is on, or goes back to, still exist?",
	Commands: preflight.Rollout,
	Run: func(_ context.Context, d *Draft) error {
		if d.Record.Verb == state.Restart {
			return preflight.ErrNotAsked
		}
		var problems []error
		missing := map[string]bool{}
		for node, live := range d.nodes {
			if node.State != state.Pending || live.Damage() != nil {
				continue
			}
			for _, name := range []string{live.Current(), d.Record.To(node)} {
				// The operator renders a pool's target, and nothing else.
				if name != "" && name != d.Record.Pool(node.Pool).After && !d.Snapshot.HasConfig(name) && !missing[name] {
					missing[name] = true
					problems = append(problems, fmt.Errorf("%s needs %s, which is missing; run %s",
						node.Name, mco.NameOrDamaged(name), d.Snapshot.Advice.MCO("restore-rendered {name}", name)))
				}
			}
		}
		return errors.Join(problems...)
	},
})
