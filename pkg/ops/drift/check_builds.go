package drift

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
)

var _ = preflight.Register(preflight.Check[*adoption]{
	Name:     "builds",
	Question: "Will each layered pool keep its image? The operator builds none while a node is Degraded, and only 4.20 and 4.21 are sure to need none.",
	Commands: preflight.Adopt,
	Run: func(_ context.Context, a *adoption) error {
		s := a.snapshot
		layered := mco.Filter(a.pools, func(pool *mco.Pool) bool { return s.Layered(pool.Name, s.Members(pool)...) })
		if len(layered) == 0 || !s.LayeringKnown {
			return preflight.ErrNotAsked
		}
		var problems []error
		for _, pool := range layered {
			const instead = "use --repair, and then roll the edit out as a MachineConfig"
			if pool != a.pool && !slices.Contains(a.held(), pool) {
				continue
			} else if mco.MayBeBefore(s.Release(), "4.20") {
				problems = append(problems, fmt.Errorf("before 4.20 the edit needs a new image for pool/%s, "+
					"and the operator builds none in a Degraded pool; %s", pool.Name, instead))
			} else if !mco.ReleaseBefore(s.Release(), "4.22") && slices.ContainsFunc(s.Members(pool), mco.Node.Degraded) {
				// The node controller may clear the current build before the builder has looked, which then wants to build.
				problems = append(problems, fmt.Errorf("from 4.22 the operator may not keep the image of pool/%s for the edit, "+
					"and it builds none in a Degraded pool; %s", pool.Name, instead))
			} else if !a.keepsImage(pool, s.ImageOf(pool)) {
				problems = append(problems, fmt.Errorf("pool/%s has another image waiting, which its nodes would get with the edit; %s", pool.Name, instead))
			}
		}
		return errors.Join(problems...)
	},
})

// keepsImage lets an interrupted adoption find the build of its own target unfinished.
func (a *adoption) keepsImage(pool *mco.Pool, image mco.PoolImage) bool {
	if image.Config == nil || (!image.Ready() && len(a.earlier.Paths) == 0) {
		return false
	}
	handedOut := string(image.Config.Status.CurrentImagePullSpec)
	return !slices.ContainsFunc(a.snapshot.Members(pool), func(n mco.Node) bool { return n.Image() != handedOut || n.ChangesImage() })
}
