package planning

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

var _ = preflight.Register(preflight.Check[*Draft]{
	Name:     "same-release",
	Question: "Does the way back of an undo, or of --on-failure=undo, stay within one OpenShift release?",
	Commands: preflight.Rollout,
	Run: func(_ context.Context, d *Draft) error {
		if d.Earlier != nil || (d.Record.Verb != state.Undo && !d.Record.Strategy.UndoOnFailure) {
			return preflight.ErrNotAsked
		}
		remedy := fmt.Sprintf("an undo never crosses a release, so roll a fix forward with %s, without --on-failure=undo",
			d.Snapshot.Advice.MCO("rollout start -f FILE"))
		for node, live := range d.nodes {
			to, known := d.Snapshot.Config(d.Record.To(node))
			for _, name := range []string{live.Current(), live.Desired()} {
				if from, found := d.Snapshot.Config(name); known && found {
					if err := mco.SameRelease(&mco.Config{ObjectMeta: from}, &mco.Config{ObjectMeta: to}, remedy); err != nil {
						return fmt.Errorf("%s: %w", node.Name, err)
					}
				}
			}
		}
		return nil
	},
})
