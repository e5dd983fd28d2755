package poolcreate

import (
	"context"
	"errors"
	"strings"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
)

var _ = preflight.Register(preflight.Check[facts]{
	Name:     "renders",
	Question: "Would the operator render a config for the new pool?",
	Commands: preflight.PoolCreate,
	Run: func(_ context.Context, f facts) error {
		if len(f.rejected) > 0 {
			return errors.New(f.rejected[0].Message)
		} else if f.preview.Verdict == effects.Invalid || f.preview.Verdict == effects.Blocked {
			return errors.New(strings.Join(f.preview.Reasons, "; "))
		}
		return nil
	},
})
