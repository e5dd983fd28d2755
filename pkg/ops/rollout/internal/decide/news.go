package decide

import (
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// newsworthyStall is longer than the waits that follow any node, such as for etcd.
const newsworthyStall = 2 * time.Minute

// NeedsAttention reports a rollout that nothing moves in: it waits for a person or a window, or has long waited for the cluster.
func NeedsAttention(r state.Rollout, now time.Time) bool {
	idle := r.Phase == state.Running && r.Waiting != "" && !slices.ContainsFunc(r.Nodes, state.RolloutNode.InFlight)
	return idle && (r.Stalled.IsZero() || now.Sub(r.Stalled) >= min(newsworthyStall, r.Strategy.NodeTimeout.Duration/2))
}
