package userdata

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

var _ = preflight.Register(preflight.Check[facts]{
	Name:      "boot-image",
	Question:  "Can the MachineSet's boot image read the Ignition spec of what --include adds?",
	Commands:  preflight.UserData,
	Skippable: preflight.Every,
	Run: func(_ context.Context, f facts) error {
		if len(f.fragments) == 0 {
			return preflight.ErrNotAsked
		}
		var problems []error
		release, known := machineapi.BootRelease(f.set), f.wanted.Pointer.Version()
		for _, fragment := range f.fragments {
			tooNew := fmt.Errorf("the fragment is in %s; lower its version", fragment.Version())
			if reads, newest := machineapi.Reads(release, fragment.Version()); !reads {
				problems = append(problems, fmt.Errorf("the boot image of %s reads Ignition specs up to %s, and %w", release, newest, tooNew))
			} else if release == "" && fragment.Version() > known {
				problems = append(problems, fmt.Errorf("the boot image is only known to read Ignition spec %s, and %w", known, tooNew))
			}
		}
		return errors.Join(problems...)
	},
})
