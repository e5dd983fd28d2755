package userdata

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
)

var _ = preflight.Register(preflight.Check[facts]{
	Name:     "existing-secret",
	Question: "Is the secret's name free of one with other content? --overwrite saves that one and replaces it.",
	Commands: preflight.UserData,
	Run: func(_ context.Context, f facts) error {
		if f.conflict == "" || f.overwrite {
			return preflight.ErrNotAsked
		}
		return fmt.Errorf("%s\n--from-secret=%s keeps its content, and --overwrite saves it and then replaces it", f.conflict, f.wanted.Name)
	},
})
