package preflight

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// Target is a pool whose nodes a plan will send to the target that it has now.
type Target struct {
	Snapshot *mco.Snapshot
	Pool     *mco.Pool
}

var _ = Register(Check[Target]{
	Name:      "failed-target",
	Question:  "Is the pool's target one that has not failed in a rollout, and was not undone?",
	Commands:  PoolPause | Rollout,
	Skippable: Every,
	Run: func(_ context.Context, t Target) error {
		if failure := state.FailureOf(t.Snapshot, t.Pool, t.Snapshot.Members(t.Pool)); failure != nil {
			return fmt.Errorf("the target of pool/%s has failed: %s. Fix or withdraw its source first; %s names that",
				t.Pool.Name, failure.Why, t.Snapshot.Advice.MCO("doctor pool/{name}", t.Pool.Name))
		}
		if _, err := state.Rollouts.All(t.Snapshot); err != nil && !cluster.Absent(err) {
			return fmt.Errorf("the rollouts' records say whether the target has failed, and could not be read: %w", err)
		}
		return nil
	},
})
