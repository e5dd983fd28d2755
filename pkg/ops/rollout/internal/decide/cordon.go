package decide

import (
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// CordonedByAdmin reports a cordon that is not the operator's. It may still be a rollout's own.
func CordonedByAdmin(live mco.Node) bool {
	owner := state.CordonOwner(live)
	return owner != state.ByNobody && owner != state.ByOperator
}

// noteCordon comes before a move, since the daemon ends each update with an uncordon, whoever had cordoned the node.
func noteCordon(n *state.RolloutNode, live mco.Node) {
	n.KeepCordon = n.KeepCordon || (!n.Cordon && CordonedByAdmin(live))
}

// CordonLost waits for the operator to finish its uncordon, which it would otherwise repeat.
func CordonLost(n state.RolloutNode, live mco.Node) bool {
	return n.KeepCordon && !live.Spec.Unschedulable && !live.Draining()
}

// owesCordon is true until a node that is Done has its cordon back, and no annotation of the rollout's. A cordon of ours
// that the daemon has not ended stays, with its owner.
func (d *decider) owesCordon(n *state.RolloutNode, live mco.Node) bool {
	named := func(key string) bool { return state.ByRollout.Is(state.Owner(live.Annotations[key])) }
	over := d.reportsDone(n, live) && !live.Draining() && (n.KeepCordon || !live.Spec.Unschedulable)
	return CordonLost(*n, live) || (over && (named(state.CordonedByKey) || named(state.CordonKeptByKey)))
}

// inheritCordons tells an undo who owns the cordons that the last revision has left.
func inheritCordons(r *state.Rollout, last state.Rollout, live map[string]mco.Node) {
	left := map[string]state.RolloutNode{}
	for _, node := range last.Nodes {
		left[node.Name] = node
	}
	for i := range r.Nodes {
		node := &r.Nodes[i]
		was := left[node.Name]
		// A daemon that has finished has taken our cordon away, so any other is an admin's.
		if is, exists := live[node.Name]; exists {
			node.Cordon = was.Cordon && is.Spec.Unschedulable && is.Has() != last.Destination(was)
			node.KeepCordon = was.KeepCordon
		}
	}
}

// BlockingCordons lists the nodes of a pool whose cordons stay and use up its whole maxUnavailable,
// if a node that still serves has to move.
func BlockingCordons(r state.Rollout, s *mco.Snapshot, pool string) (names []string) {
	live, waits := byName(s), false
	for _, node := range r.Nodes {
		switch is := live[node.Name]; {
		case node.Pool != pool:
		case node.KeepCordon || (!node.Cordon && CordonedByAdmin(is)):
			names = append(names, node.Name)
		case node.State == state.Pending && Available(is):
			waits = true
		}
	}
	if !waits || PoolRank(pool) > 0 || len(names) < mco.MaxUnavailable(WithMaxUnavailable(r.Strategy, s).Pool(pool), poolSize(r, pool)) {
		return nil
	}
	return names
}
