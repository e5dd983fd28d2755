package preflight

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// Release is a pool that a plan will unpause or delete.
type Release struct {
	Snapshot *mco.Snapshot
	Pool     *mco.Pool
}

// RolloutHold refuses to take a pool away from the rollout that has paused it.
var RolloutHold = Register(Check[Release]{
	Name:      "rollout",
	Question:  "Is the pool free of an unfinished rollout, whose change the operator would send to all nodes without gates?",
	Commands:  PoolPause | PoolMembers,
	Skippable: PoolPause,
	Run: func(_ context.Context, r Release) error {
		revision := r.Pool.Annotations[mco.RolloutKey]
		if revision == "" {
			return nil
		}
		return fmt.Errorf("revision %s paused pool/%s and has not finished; finish it or undo it first, and see %s",
			revision, r.Pool.Name, r.Snapshot.Advice.MCO("rollout status pool/{name}", r.Pool.Name))
	},
})
