package planning

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
)

var _ = preflight.Register(preflight.Check[*Draft]{
	Name:     "renders",
	Question: "Is the change valid, and can a running node take it?",
	Commands: preflight.Rollout,
	Run: func(_ context.Context, d *Draft) error {
		if len(d.Previews) == 0 {
			return preflight.ErrNotAsked
		}
		var problems []error
		for _, pool := range d.Previews {
			if refused(pool) {
				problems = append(problems, fmt.Errorf("for pool/%s the change is %s: %s", pool.Name, pool.Verdict, strings.Join(pool.Reasons, "; ")))
			}
		}
		return errors.Join(problems...)
	},
})

func refused(pool effects.Pool) bool {
	return pool.Verdict == effects.Invalid || pool.Verdict == effects.Irreconcilable || pool.Verdict == effects.Blocked
}
