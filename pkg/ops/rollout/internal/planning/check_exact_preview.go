package planning

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
)

var _ = preflight.Register(preflight.Check[*Draft]{
	Name:      "exact-preview",
	Question:  "Can the preview tell exactly what each pool will render?",
	Commands:  preflight.Rollout,
	Skippable: preflight.Every,
	Run: func(_ context.Context, d *Draft) error {
		if len(d.Previews) == 0 || d.OldTargets != nil {
			return preflight.ErrNotAsked
		}
		var problems []error
		for _, pool := range d.Previews {
			if !pool.Exact && !refused(pool) {
				problems = append(problems, fmt.Errorf("the preview cannot tell exactly what pool/%s will render: %s", pool.Name,
					strings.Join(pool.Reasons, "; ")))
			}
		}
		return errors.Join(problems...)
	},
})
