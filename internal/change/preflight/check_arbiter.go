package preflight

import (
	"context"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// Pause is a pool that a plan will pause.
type Pause struct {
	Snapshot *mco.Snapshot
	Pool     *mco.Pool
}

var _ = Register(Check[Pause]{
	Name:     "arbiter",
	Question: "Can pool/master be paused without starting an update of the arbiter?",
	Commands: Reset | RestoreSource | Adopt | PoolPause,
	Run:      func(_ context.Context, p Pause) error { return p.Snapshot.ArbiterWaits(p.Pool) },
})
