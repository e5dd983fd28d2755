package userdata

import (
	"context"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

var _ = preflight.Register(preflight.Check[facts]{
	Name:      "ca-rotation",
	Question:  "Does the user-data leave 4 KiB below the provider's limit, for the certificates that CA rotation adds?",
	Commands:  preflight.UserData,
	Skippable: preflight.Every,
	Run: func(_ context.Context, f facts) error {
		if f.set == nil {
			return preflight.ErrNotAsked
		}
		return machineapi.PlatformOf(f.set).CheckRotationRoom(f.wanted.Pointer.Bytes())
	},
})
