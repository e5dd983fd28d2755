package drift

import (
	"context"
	"errors"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
)

var _ = preflight.Register(preflight.Check[preflight.Takeover]{
	Name:     preflight.OtherRollout.Name,
	Question: "Are the pools free of a rollout that has failed or stopped, and still holds them paused?",
	Commands: preflight.Adopt,
	Run: func(ctx context.Context, t preflight.Takeover) (err error) {
		for _, name := range t.Pools {
			err = errors.Join(err, preflight.RolloutHold.Run(ctx, preflight.Release{Snapshot: t.Snapshot, Pool: t.Snapshot.Pool(name)}))
		}
		return err
	},
})
