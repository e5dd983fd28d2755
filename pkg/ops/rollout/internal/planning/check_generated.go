package planning

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

var _ = preflight.Register(preflight.Check[*Draft]{
	Name:      "generated",
	Question:  "Is each source your own? The operator puts back the ones that it generates.",
	Commands:  preflight.Rollout,
	Skippable: preflight.Every,
	Run: func(_ context.Context, d *Draft) error {
		if len(d.Edits) == 0 {
			return preflight.ErrNotAsked
		}
		var problems []error
		for _, edit := range d.Edits {
			if edit.Live != nil && edit.Live.Annotations[ondisk.GeneratedByKey] != "" {
				problems = append(problems, fmt.Errorf("the operator generates machineconfig/%s, and would put it back; override it with one of your own",
					edit.Name))
			}
		}
		return errors.Join(problems...)
	},
})
