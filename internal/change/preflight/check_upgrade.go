package preflight

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/cluster"
)

// Upgrade is a change that should not be made during a cluster upgrade.
type Upgrade struct {
	Cluster *cluster.Cluster
	// LeavesPaused is the pool that stays paused afterwards, if any.
	LeavesPaused string
	// Harmless passes the check even during an upgrade.
	Harmless bool
}

var _ = Register(Check[Upgrade]{
	Name:      "upgrade",
	Question:  "Is the cluster free of an upgrade in progress?",
	Commands:  Reset | RestoreSource | Try | Adopt | Rollout | PoolPause | Prune,
	Skippable: Every &^ Rollout,
	Run: func(ctx context.Context, u Upgrade) error {
		upgrading, err := u.Cluster.Upgrading(ctx)
		switch {
		case !upgrading || u.Harmless:
			return err
		case u.LeavesPaused == "":
			return errors.New("the cluster is upgrading, so the pools' targets may change at any time; wait for the upgrade to finish")
		}
		return fmt.Errorf("the cluster is upgrading, and the upgrade hangs while pool/%s is paused; wait for it to finish. "+
			"If a node blocks the upgrade, skip this check, and unpause the pool as soon as that node is repaired", u.LeavesPaused)
	},
})
