package decide

import (
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// Spared has the nodes that NodeHealthCheck and the autoscaler have to leave alone now. A drained node looks unneeded until it has passed.
// The value says whether to pause its MachineHealthChecks too, which covers other nodes and so lasts only while this one may be down.
func Spared(r state.Rollout) map[string]bool {
	spared := map[string]bool{}
	for _, n := range r.Nodes {
		if n.InFlight() && (n.Drain || !n.NoReboot || n.Armed) {
			spared[n.Name] = n.Armed || n.State == state.Preparing || n.State == state.Moving
		}
	}
	return spared
}

// Avoided lists the nodes that evicted pods should not go to, since they would be evicted again. That is none until a node of the pool
// has passed, or every new pod would go to an untried canary. It is none either while the rollout waits for people or a window.
func Avoided(r state.Rollout, f Facts) []string {
	resting := !slices.ContainsFunc(r.Nodes, state.RolloutNode.InFlight) && r.Waiting != "" && r.Stalled.IsZero()
	if resting || r.Phase != state.Running {
		return nil
	}
	tried, live := map[string]bool{}, byName(f.Snapshot)
	for _, n := range r.Nodes {
		tried[n.Pool] = tried[n.Pool] || n.State == state.Passed
	}
	return r.Names(func(n state.RolloutNode) bool {
		return n.State == state.Pending && tried[n.Pool] && (r.Verb == state.Restart || ImpactOn(r, n, live[n.Name], f.Impacts) != NoImpact)
	})
}

// staleReady is longer than a Node says Ready after its kubelet has died.
const staleReady = 90 * time.Second

// MayRevert reports an armed node that is not known to be safe, in a rollout that ended at the given time.
func MayRevert(live mco.Node, ended, now time.Time) bool {
	switch report := state.SelfRevertOf(live); {
	case report != nil && report.Incomplete != "":
		return false
	case !live.Ready() || live.Updating():
		return true
	case report != nil:
		return Rejoining(live, now)
	}
	return now.Sub(ended) < staleReady || now.Sub(live.ReadyChanged()) < staleReady
}

// Rejoining reports a node that has just come back from its revert, and whose daemon has yet to report.
func Rejoining(live mco.Node, now time.Time) bool {
	report := state.SelfRevertOf(live)
	return report != nil && report.Incomplete == "" && live.Ready() && !live.Done() && now.Sub(live.ReadyChanged()) < staleReady
}
