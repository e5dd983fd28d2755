package preflight

import (
	"context"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// Updates are the drains and reboots that a step starts, itself or by releasing an update that was stuck.
type Updates struct {
	Cluster  *cluster.Cluster
	Snapshot *mco.Snapshot
	mco.Updates
}

// Availability guards all that can lead to a drain, a reboot or the deletion of a machine.
var Availability = Register(Check[Updates]{
	Name:      "availability",
	Question:  "Can the pool's maxUnavailable, and etcd for a control-plane node, spare the nodes that drain or reboot?",
	Commands:  Reset | Restore | RestoreSource | Try | Repair | Adopt | Rollout | PoolPause | PoolMembers | Migrate,
	Skippable: Every &^ Rollout,
	Run:       func(ctx context.Context, u Updates) error { return u.Cluster.AdmitUpdates(ctx, u.Snapshot, u.Updates) },
})
