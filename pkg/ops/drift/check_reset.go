package drift

import (
	"github.com/oc-mco/oc-mco/internal/change/preflight"
)

// resetCheck is answered by a dry run of the resets. Those of their checks that fail stand under their own names.
var resetCheck = preflight.Register(preflight.Check[struct{}]{
	Name:     "reset",
	Question: "Can the edited nodes be reset? The checks of a reset apply too.",
	Commands: preflight.Adopt,
})
