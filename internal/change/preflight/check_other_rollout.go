package preflight

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// Takeover names the pools whose nodes a plan will move by itself.
type Takeover struct {
	Snapshot *mco.Snapshot
	Pools    []string
	// Own is the revision that the plan carries on, if any.
	Own int
}

// OtherRollout fails while a rollout is under way, whether or not its driver lives.
var OtherRollout = Register(Check[Takeover]{
	Name:     "other-rollout",
	Question: "Are the pools free of another rollout?",
	Commands: RestoreSource | Try | Adopt | Rollout,
	Run: func(_ context.Context, t Takeover) error {
		history, err := state.Rollouts.All(t.Snapshot)
		for _, other := range state.History(history).Open(t.Pools...) {
			if other.Revision != t.Own {
				pool, client := other.Pools[0].Name, t.Snapshot.Advice
				return fmt.Errorf("revision %d, by %s, is under way here; see %s, and let it finish or end it with %s", other.Revision, other.User,
					client.MCO("rollout status pool/{name}", pool), client.MCO("rollout abort pool/{name}", pool))
			}
		}
		if errors.Is(err, cluster.ErrNotCaptured) {
			return fmt.Errorf("%w; add the output of %s", err, t.Snapshot.Advice.Kube("get configmaps -n {name} -o yaml", cluster.OwnNamespace))
		}
		return err
	},
})
