package state

import (
	"github.com/oc-mco/oc-mco/internal/mco"
)

// CordonedByHand reports a cordon that is not the operator's. It may still be a rollout's own.
func CordonedByHand(live mco.Node) bool {
	return live.Spec.Unschedulable && !live.DrainedByOperator() && !live.Draining()
}

// noteCordon comes before a move, since the daemon ends each update with an uncordon, whoever had cordoned the node.
func (n *RolloutNode) noteCordon(live mco.Node) {
	n.KeepCordon = n.KeepCordon || (!n.Cordon && CordonedByHand(live))
}

// CordonLost waits for the operator to finish its uncordon, which it would otherwise repeat.
func (n RolloutNode) CordonLost(live mco.Node) bool {
	return n.KeepCordon && !live.Spec.Unschedulable && !live.Draining()
}

// inheritCordons tells an undo whose the cordons are that the last revision has left.
func (r *Rollout) inheritCordons(last Rollout, live map[string]mco.Node) {
	left := map[string]RolloutNode{}
	for _, node := range last.Nodes {
		left[node.Name] = node
	}
	for i := range r.Nodes {
		node := &r.Nodes[i]
		was := left[node.Name]
		// A daemon that has finished has taken our cordon away, so any other is an admin's.
		if is, exists := live[node.Name]; exists {
			node.Cordon = was.Cordon && is.Spec.Unschedulable && is.Current() != last.To(was)
			node.KeepCordon = was.KeepCordon
		}
	}
}

// BlockingCordons lists the nodes of a pool whose cordons stay and use up its whole maxUnavailable,
// if a node that still serves has to move.
func (r Rollout) BlockingCordons(s *mco.Snapshot, pool string) (names []string) {
	live, waits := byName(s), false
	for _, node := range r.Nodes {
		switch is := live[node.Name]; {
		case node.Pool != pool:
		case node.KeepCordon || (!node.Cordon && CordonedByHand(is)):
			names = append(names, node.Name)
		case node.State == Pending && Available(is):
			waits = true
		}
	}
	if !waits || PoolRank(pool) > 0 || len(names) < mco.MaxUnavailable(r.Strategy.Budgeted(s).Pool(pool), r.size(pool)) {
		return nil
	}
	return names
}
