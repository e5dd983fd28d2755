package state

import (
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
)

func byName(s *mco.Snapshot) map[string]mco.Node {
	nodes := make(map[string]mco.Node, len(s.Nodes))
	for _, node := range s.Nodes {
		nodes[node.Name] = node
	}
	return nodes
}

// poolsOf gives the pool of each node that the rollout should list.
func (r Rollout) poolsOf(s *mco.Snapshot) map[string]string {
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
func (r *Rollout) Sync(s *mco.Snapshot) {
	pools, live := r.poolsOf(s), byName(s)
	gone := func(n RolloutNode) bool { return pools[n.Name] != n.Pool }
	lostCanary := r.Verb != Undo && slices.ContainsFunc(r.Nodes, func(n RolloutNode) bool { return gone(n) && n.Canary && n.State != Passed })
	r.Nodes = slices.DeleteFunc(r.Nodes, gone)
	for _, node := range r.Nodes {
		delete(pools, node.Name)
	}
	for _, member := range s.Nodes {
		if pools[member.Name] == "" {
			continue
		}
		node := RolloutNode{Name: member.Name, Pool: pools[member.Name], State: Pending, Excused: !Available(member)}
		// One that joins with the new config never had an old one.
		if from := member.Current(); from != r.From(node) && (!r.Rendered || from != r.To(node)) {
			node.From = from
		}
		r.Nodes = append(r.Nodes, node)
	}
	for i := range r.Nodes {
		switch node, astray := &r.Nodes[i], r.astray(r.Nodes[i], live[r.Nodes[i].Name]); {
		case node.State == Pending && node.Started.IsZero() && !astray:
			node.State = Unchanged
		case node.State == Unchanged && astray, node.State == Passed && astray && r.Verb != Restart:
			node.State, node.Started, node.Ended = Pending, time.Time{}, time.Time{}
		}
	}
	if i := slices.IndexFunc(r.Nodes, func(n RolloutNode) bool { return n.State == Pending && !n.Canary }); lostCanary && i >= 0 {
		r.Nodes[i].Canary = true
	}
}

func (r Rollout) astray(n RolloutNode, live mco.Node) bool {
	to := r.To(n)
	// A node may have been pointed back by hand, in the middle of its update.
	return r.Verb == Restart || live.Current() != to || live.Desired() != to || (r.Verb == Undo && live.DrainedByOperator())
}

// Reopen is for a new driver. Its clock is its own, and the cluster may have moved on.
func (r *Rollout) Reopen(s *mco.Snapshot, now time.Time) {
	r.End(Running, "", time.Time{})
	r.Paused, r.Culprit = false, ""
	live := byName(s)
	r.Sync(s)
	for i := range r.Nodes {
		node, is := &r.Nodes[i], live[r.Nodes[i].Name]
		if !node.InFlight() && node.State != NodeFailed {
			continue
		}
		// No further node starts until the one that failed has passed.
		node.Canary = node.Canary || (node.State == NodeFailed && r.Verb != Undo)
		node.Reset = node.Reset || (r.Verb == Undo && needsReset(is))
		moved := is.Desired() == r.To(*node)
		if r.Verb == Restart {
			moved = node.BootID != "" && (is.BootID() != node.BootID || !is.Ready())
		}
		switch node.Started, node.Healthy = now, (time.Time{}); {
		case moved || node.Reset:
			node.State = Moving
		case node.Cordon && is.Spec.Unschedulable:
			node.State = Preparing
		default:
			node.Release()
		}
	}
}

// Release takes back the start of a node that has not moved.
func (n *RolloutNode) Release() {
	*n = RolloutNode{Name: n.Name, Pool: n.Pool, From: n.From, To: n.To, Canary: n.Canary, Excused: n.Excused, State: Pending}
}
