package preflight

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// UnitUpdate is the update that a node's daemon will run. A daemon also leaves Degraded by an update, to its own config.
type UnitUpdate struct {
	Node, To string
	ondisk.Update
	// Forced is for a reset, which removes stray masks first and has the daemon rewrite every unit.
	Forced bool
	// Unread says why the Update is not known.
	Unread error
}

// Units refuses an update that would fail halfway through its units.
var Units = Register(Check[[]UnitUpdate]{
	Name: "units",
	Question: "Can the node's daemon enable all of the config's units? " +
		"It disables them and then enables them in one call, so one unit that fails leaves the kubelet disabled.",
	Commands:  Reset | Restore | Repair,
	Skippable: Every,
	NeedsNode: true,
	Run: func(_ context.Context, updates []UnitUpdate) error {
		if len(updates) == 0 {
			return ErrNotAsked
		}
		var problems []error
		for _, u := range updates {
			if err := u.problem(); err != nil {
				problems = append(problems, fmt.Errorf("on %s, going to %s: %w", u.Node, mco.NameOrDamaged(u.To), err))
			}
		}
		return errors.Join(problems...)
	},
})

func (u UnitUpdate) problem() error {
	switch {
	case u.Unread != nil:
		return u.Unread
	case u.Forced:
		return u.Problem()
	}
	return u.UnforcedProblem()
}
