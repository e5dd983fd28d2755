package planning

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

// PendingChanges is also asked of an Idle draft, so that a change which is only applied does not pass for one that is rolled out.
var PendingChanges = preflight.Register(preflight.Check[*Draft]{
	Name:      "pending-changes",
	Question:  "Would the nodes get only this change? If the files are applied already, have they reached every node?",
	Commands:  preflight.Rollout,
	Skippable: preflight.Every,
	Run: func(_ context.Context, d *Draft) error {
		if len(d.Edits) == 0 || d.OldTargets != nil {
			return preflight.ErrNotAsked
		}
		var problems []error
		for _, pool := range d.Snapshot.Pools {
			if d.Idle && d.Edits.reach(d.Snapshot, pool) {
				problems = append(problems, notOnTarget(d.Snapshot, pool))
			}
		}
		for _, pool := range d.Previews {
			behind := notOn(d.Snapshot, d.Snapshot.Pool(pool.Name), pool.Current, pool.Rendered, "")
			if len(behind) > 0 && (d.Record.Verb == state.Start || d.Record.Pool(pool.Name).WasPaused) {
				problems = append(problems, fmt.Errorf("%s would also get what is waiting in pool/%s; %s shows that",
					mco.ListNames(behind), pool.Name, d.Snapshot.Advice.MCO("diff pool/{name}", pool.Name)))
			}
		}
		return errors.Join(problems...)
	},
})

func notOnTarget(s *mco.Snapshot, pool *mco.Pool) error {
	if err := decide.RenderProblem(s, pool, pool.Spec.Configuration.Name); err != nil {
		return err
	}
	behind := notOn(s, pool, pool.Spec.Configuration.Name)
	if len(behind) == 0 {
		return nil
	} else if pool.Spec.Paused {
		return fmt.Errorf("pool/%s is paused with an update waiting for %s, which %s drives",
			pool.Name, mco.ListNames(behind), s.Advice.MCO("rollout start pool/{name}", pool.Name))
	}
	return fmt.Errorf("the operator has not yet brought %s to the target of pool/%s; %s follows that", mco.ListNames(behind), pool.Name,
		s.Advice.MCO("status -w"))
}

func notOn(s *mco.Snapshot, pool *mco.Pool, configs ...string) []string {
	image := s.ImageOf(pool)
	return mco.NodeNames(mco.Filter(s.Members(pool), func(n mco.Node) bool {
		// A build that has failed has left nothing to get, and the change may be its fix.
		lacksImage := n.Current() == pool.Spec.Configuration.Name && image.Differs(n.Image()) && !mco.PhaseOfBuild(image.Build).Broken()
		return !slices.Contains(configs, n.Current()) || lacksImage
	}))
}
