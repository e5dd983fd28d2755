package planning

import (
	"context"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
)

var _ = preflight.Register(preflight.Check[OtherKinds]{
	Name:      "other-kinds",
	Question:  "Do the files hold only what goes into a pool's config? A rollout applies nothing else.",
	Commands:  preflight.Rollout,
	Skippable: preflight.Every,
	Run: func(_ context.Context, kinds OtherKinds) error {
		// A Kustomization that only lists its files is nothing to apply.
		others := slices.DeleteFunc(kinds, func(kind string) bool { return kind == "" || kind == "Kustomization" })
		if len(others) == 0 {
			return preflight.ErrNotAsked
		}
		return fmt.Errorf("a rollout applies only what goes into a pool's config, and the files also hold: %s; apply those yourself, and take them out",
			mco.ListNames(others))
	},
})

// OtherKinds are those of the objects in the files that have nothing to do with nodes.
type OtherKinds []string
