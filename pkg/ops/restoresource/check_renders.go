package restoresource

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
)

var _ = preflight.Register(preflight.Check[facts]{
	Name:     "renders",
	Question: "Would every pool render with the copy, to a config that running nodes can take?",
	Commands: preflight.RestoreSource,
	Run: func(_ context.Context, f facts) (err error) {
		for _, pool := range f.pools() {
			if preview := f.previewOf(pool); preview.Verdict != effects.OK && preview.Verdict != effects.Unchanged {
				err = errors.Join(err, fmt.Errorf("with the copy, pool/%s would be %s: %s", pool.Name, preview.Verdict, strings.Join(preview.Reasons, "; ")))
			}
		}
		return err
	},
})
