package preflight

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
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
	Commands:  RestoreSource | PoolPause | PoolMembers,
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

// A driver moves nodes whether or not their pool is paused, so a pause would promise what it cannot keep.
var _ = Register(Check[Halt]{
	Name:     "rollout",
	Question: "Is the pool free of a rollout that would go on moving its nodes?",
	Commands: PoolPause,
	Run: func(_ context.Context, h Halt) error {
		history, err := state.Rollouts.All(h.Snapshot)
		for _, r := range state.History(history).Open(h.Pool.Name) {
			// Where someone has unpaused the pool under a rollout, the operator is what moves the nodes.
			if (r.Verb == state.Restart && !r.Paused) || (r.Verb != state.Restart && h.Pool.Spec.Paused) {
				return fmt.Errorf("revision %d, by %s, moves the nodes of pool/%s whether or not the pool is paused; to start no further node, run %s",
					r.Revision, r.User, h.Pool.Name, h.Snapshot.Advice.MCO("rollout pause pool/{name}", h.Pool.Name))
			}
		}
		if err != nil && h.Pool.Spec.Paused && h.Pool.Annotations[mco.RolloutKey] != "" {
			return fmt.Errorf("a rollout has paused pool/%s and may still move its nodes, and its record could not be read: %w", h.Pool.Name, err)
		}
		return ErrNotAsked
	},
})

// Halt is a pool that the user asks to pause, whether or not it is paused already.
type Halt Release
