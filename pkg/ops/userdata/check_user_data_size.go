package userdata

import (
	"context"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

var _ = preflight.Register(preflight.Check[facts]{
	Name:     "user-data-size",
	Question: "Is the user-data within the size that the MachineSet's provider takes?",
	Commands: preflight.UserData,
	Run: func(_ context.Context, f facts) error {
		if f.set == nil {
			return preflight.ErrNotAsked
		}
		return machineapi.PlatformOf(f.set).CheckUserData(f.wanted.Pointer.Bytes())
	},
})
