package planning

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/generated"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

var _ = preflight.Register(preflight.Check[*Draft]{
	Name:      "undoable",
	Question:  "Would the old version of each KubeletConfig and ContainerRuntimeConfig bring the old config back?",
	Commands:  preflight.Rollout,
	Skippable: preflight.Every,
	Run: func(_ context.Context, d *Draft) error {
		edits := mco.Filter(d.Edits, func(e mco.Edit) bool { return slices.Contains(mco.PerPoolKinds, e.Kind) && e.Live != nil })
		if len(edits) == 0 || d.Record.Verb != state.Start {
			return preflight.ErrNotAsked
		}
		var problems []error
		for _, edit := range edits {
			rejection := generated.Unaccepted(edit.Live)
			for _, pool := range d.Snapshot.Pools {
				if rejection != "" && generated.Reaches(edit.Live, pool, d.Snapshot.Pools) {
					problems = append(problems, fmt.Errorf("%s %s, so an undo would keep pool/%s from rendering again", edit, rejection, pool.Name))
				} else if generated.SelectsPool(edit.Wanted, pool) && !generated.SelectsPool(edit.Live, pool) {
					problems = append(problems, fmt.Errorf("%s gains pool/%s, which would keep its config after an undo; make a new object for that pool",
						edit, pool.Name))
				}
			}
		}
		return errors.Join(problems...)
	},
})
