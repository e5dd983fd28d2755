package drift

import (
	"context"
	"errors"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
)

var _ = preflight.Register(preflight.Check[[]edit]{
	Name:      "secrets",
	Question:  "Is the adopted file free of secrets, going by its contents, path and mode? The config server hands out configs without a login.",
	Commands:  preflight.Adopt,
	Skippable: preflight.Every,
	Confirm:   true,
	Run: func(_ context.Context, edits []edit) error {
		var secret []string
		for _, e := range mco.Filter(edits, edit.holdsSecret) {
			secret = append(secret, e.Path)
		}
		if len(secret) == 0 {
			return nil
		}
		return errors.New("There may be a secret in " + mco.ListNames(secret) + ". Anyone who may read MachineConfigs can then read it, " +
			"and so can anyone who reaches the config server, without a login.")
	},
})
