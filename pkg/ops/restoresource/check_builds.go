package restoresource

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
)

var _ = preflight.Register(preflight.Check[facts]{
	Name:     "builds",
	Question: "Will each layered pool get the image of the restored config? The operator may hand out none while a node is Degraded.",
	Commands: preflight.RestoreSource,
	Run: func(_ context.Context, f facts) error {
		s := f.snapshot
		layered := mco.Filter(f.pools(), func(pool *mco.Pool) bool { return s.Layered(pool.Name) && f.ends(pool) })
		if len(layered) == 0 {
			return preflight.ErrNotAsked
		}
		// These leave Degraded once their configs are back.
		mended := mco.NodeNames(s.Dependents(f.missing()...))
		var problems []error
		for _, pool := range layered {
			stuck := mco.Filter(s.Members(pool), func(n mco.Node) bool { return n.Degraded() && !slices.Contains(mended, n.Name) })
			if len(stuck) > 0 && f.previewOf(pool).Rendered != pool.Spec.Configuration.Name {
				problems = append(problems, fmt.Errorf("pool/%s may get no image while %s is Degraded; mend that first, or give the good version to %s",
					pool.Name, mco.ListNames(mco.NodeNames(stuck)), s.Advice.MCO("rollout undo -f FILE")))
			}
		}
		return errors.Join(problems...)
	},
})
