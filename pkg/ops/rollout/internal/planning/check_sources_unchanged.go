package planning

import (
	"context"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

var _ = preflight.Register(preflight.Check[*Draft]{
	Name:     "sources-unchanged",
	Question: "Are the labels and spec of each source still as the rollout left them?",
	Commands: preflight.Rollout,
	Run: func(_ context.Context, d *Draft) error {
		if d.OldTargets == nil {
			return preflight.ErrNotAsked
		}
		reversal := decide.Reversal(d.History.Where(func(r state.Rollout) bool { return slices.Contains(d.Record.Undoes, r.Revision) }))
		var modified []string
		for _, edit := range d.Edits {
			if reversal.ModifiedExternally(edit.Ref(), edit.Live.Digest()) {
				modified = append(modified, edit.String())
			}
		}
		if len(modified) == 0 {
			return nil
		}
		return fmt.Errorf("someone has changed %s since the rollout, and that would be lost; give the version that you want to %s, or use --delete",
			mco.ListNames(modified), d.Snapshot.Advice.MCO("rollout undo -f FILE"))
	},
})
