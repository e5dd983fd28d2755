package reset

import (
	"context"
	"errors"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
)

var _ = preflight.Register(preflight.Check[*facts]{
	Name:      "console",
	Question:  "Do you have the node's console? If Ignition fails in --mode=firstboot, nothing else reaches the node.",
	Commands:  preflight.Reset,
	Skippable: preflight.Every,
	Confirm:   true,
	Run: func(_ context.Context, f *facts) error {
		if f.mode != FirstBoot || f.target == nil {
			return preflight.ErrNotAsked
		}
		return errors.New("If Ignition fails, " + f.node.Name + " fails every boot before SSH is up, and only its console can repair that. " +
			"You need access to it.")
	},
})
