package decide

import (
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

func byName(s *mco.Snapshot) map[string]mco.Node {
	nodes := make(map[string]mco.Node, len(s.Nodes))
	for _, node := range s.Nodes {
		nodes[node.Name] = node
	}
	return nodes
}

// poolsOf gives the pool of each node that the rollout should list.
func poolsOf(r state.Rollout, s *mco.Snapshot) map[string]string {
	pools := map[string]string{}
	for pool, members := range s.MembersByPool() {
		if pool != nil && r.Overlaps(pool.Name) && !r.Pool(pool.Name).Held {
			for _, node := range members {
				pools[node.Name] = pool.Name
			}
		}
	}
	return pools
}

// Sync drops the nodes that have left, adds those that have joined, and looks again at which have to move.
func Sync(r *state.Rollout, s *mco.Snapshot) {
	pools, live := poolsOf(*r, s), byName(s)
	gone := func(n state.RolloutNode) bool { return pools[n.Name] != n.Pool }
	lostCanary := r.Verb != state.Undo && slices.ContainsFunc(r.Nodes, func(n state.RolloutNode) bool { return gone(n) && n.Canary && n.State != state.Passed })
	r.Nodes = slices.DeleteFunc(r.Nodes, gone)
	for _, node := range r.Nodes {
		delete(pools, node.Name)
	}
	for _, member := range s.Nodes {
		if pools[member.Name] == "" {
			continue
		}
		node := state.RolloutNode{Name: member.Name, Pool: pools[member.Name], State: state.Pending, Excused: !Available(member)}
		// One that joins with the new config never had an old one.
		if from := member.Current(); from != r.From(node) && (!r.Rendered || from != r.To(node)) {
			node.From = from
		}
		r.Nodes = append(r.Nodes, node)
	}
	for i := range r.Nodes {
		node := &r.Nodes[i]
		switch hasToMove := offTarget(*r, *node, live[node.Name]); {
		case node.State == state.Pending && node.Started.IsZero() && !hasToMove:
			node.State = state.Unchanged
		case node.State == state.Unchanged && hasToMove, node.State == state.Passed && hasToMove && r.Verb != state.Restart:
			node.State, node.Started, node.Ended = state.Pending, time.Time{}, time.Time{}
		}
	}
	if i := slices.IndexFunc(r.Nodes, func(n state.RolloutNode) bool { return n.State == state.Pending && !n.Canary }); lostCanary && i >= 0 {
		r.Nodes[i].Canary = true
	}
}

func offTarget(r state.Rollout, n state.RolloutNode, live mco.Node) bool {
	to := r.To(n)
	// A node may have been pointed back by hand, in the middle of its update.
	return r.Verb == state.Restart || live.Current() != to || live.Desired() != to || (r.Verb == state.Undo && live.DrainedByOperator())
}

// Reopen is for a new driver. Its clock is its own, and the cluster may have moved on.
func Reopen(r *state.Rollout, s *mco.Snapshot, now time.Time) {
	r.End(state.Running, "", time.Time{})
	r.Paused, r.Culprit = false, ""
	live := byName(s)
	Sync(r, s)
	for i := range r.Nodes {
		node, is := &r.Nodes[i], live[r.Nodes[i].Name]
		if !node.InFlight() && node.State != state.NodeFailed {
			continue
		}
		// No further node starts until the one that failed has passed.
		node.Canary = node.Canary || (node.State == state.NodeFailed && r.Verb != state.Undo)
		node.Reset = node.Reset || (r.Verb == state.Undo && needsReset(is))
		moved := is.Desired() == r.To(*node)
		if r.Verb == state.Restart {
			moved = node.BootID != "" && (is.BootID() != node.BootID || !is.Ready())
		}
		node.Started, node.Healthy = now, time.Time{}
		switch {
		case moved || node.Reset:
			node.State = state.Moving
		case node.Cordon && is.Spec.Unschedulable:
			node.State = state.Preparing
		default:
			Release(node)
		}
	}
}

// Release takes back the start of a node that has not moved.
func Release(n *state.RolloutNode) {
	*n = state.RolloutNode{Name: n.Name, Pool: n.Pool, From: n.From, To: n.To, Canary: n.Canary, Excused: n.Excused, State: state.Pending}
}
