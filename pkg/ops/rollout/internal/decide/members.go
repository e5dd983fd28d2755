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
	track(r, s, func(mco.Node) bool { return true })
	live := byName(s)
	for i := range r.Nodes {
		node := &r.Nodes[i]
		switch hasToMove := offTarget(*r, *node, live[node.Name]); {
		case node.State == state.Pending && node.Started.IsZero() && !hasToMove:
			node.State = state.Unchanged
		case node.State == state.Unchanged && hasToMove, node.State == state.Passed && hasToMove && r.Verb != state.Restart:
			node.State, node.Started, node.Ended = state.Pending, time.Time{}, time.Time{}
		}
	}
}

// track drops the nodes that have left, and returns them. A member that is admitted goes last among those of its pool.
func track(r *state.Rollout, s *mco.Snapshot, admits func(mco.Node) bool) (left []state.RolloutNode) {
	pools := poolsOf(*r, s)
	gone := func(n state.RolloutNode) bool { return pools[n.Name] != n.Pool }
	left = mco.Filter(r.Nodes, gone)
	r.Nodes = slices.DeleteFunc(r.Nodes, gone)
	for _, node := range r.Nodes {
		delete(pools, node.Name)
	}
	for _, member := range s.Nodes {
		if pools[member.Name] == "" || !admits(member) {
			continue
		}
		node := state.RolloutNode{Name: member.Name, Pool: pools[member.Name], State: state.Pending, Excused: !Available(member)}
		// One that joins with the new config never had an old one.
		if from := member.Has(); from != r.Origin(node) && (!r.Rendered || from != r.Destination(node)) {
			node.From, node.FromImage = from.Config, from.Image
		}
		if !offTarget(*r, node, member) {
			node.State = state.Unchanged
		}
		place := len(r.Nodes)
		for place > 0 && r.Nodes[place-1].State == state.Pending && PoolRank(r.Nodes[place-1].Pool) > PoolRank(node.Pool) {
			place--
		}
		r.Nodes = slices.Insert(r.Nodes, place, node)
	}
	for _, node := range left {
		replaceCanary(r, node)
	}
	return left
}

// replaceCanary has the next node of the pool stand in for one that will not pass.
func replaceCanary(r *state.Rollout, lost state.RolloutNode) {
	if !lost.Canary || lost.State == state.Passed || r.Verb == state.Undo {
		return
	}
	waits := func(n state.RolloutNode) bool { return n.State == state.Pending && !n.Skip }
	if i := slices.IndexFunc(r.Nodes, func(n state.RolloutNode) bool { return waits(n) && n.Pool == lost.Pool && !n.Canary }); i >= 0 {
		r.Nodes[i].Canary = true
	}
	// A canary that was named went ahead of the other pools too.
	tried := slices.ContainsFunc(r.Nodes, func(n state.RolloutNode) bool {
		return n.State == state.Passed || (n.Canary && n.InFlight() && !n.Skip)
	})
	if i := slices.IndexFunc(r.Nodes, waits); i >= 0 && !tried {
		r.Nodes[i].Canary = true
	}
}

// maxLost is how many nodes may be deleted with the change on them, and none passing between, before that counts against the change.
const maxLost = 1

// followMembers lets nodes come and go, and passes over those that someone has skipped.
func (d *decider) followMembers() {
	for _, node := range track(&d.Rollout, d.facts.Snapshot, d.admitsMember) {
		if _, exists := d.live[node.Name]; exists {
			d.Left = append(d.Left, node)
		} else if node.Down && !node.Skip && d.Verb != state.Undo {
			// Hardware fails too, so this puts no blame on the change.
			if d.Died++; d.Died > maxLost {
				d.End(state.Stopped, node.Name+" is the second node that has passed, then died, and was deleted", d.facts.Now)
			}
		} else if node.InFlight() && node.State != state.Preparing && !node.Skip && d.Verb != state.Undo {
			// Whatever deletes dead machines would otherwise let a bad config take the whole pool, one node after another.
			if d.Lost++; d.Lost > maxLost {
				d.fail(&node, "was deleted before it had passed, and so was the node before it")
			}
		}
	}
	if d.Verb == state.Undo {
		Sync(&d.Rollout, d.facts.Snapshot)
	}
	d.Left = append(d.Left, PassOver(&d.Rollout, d.facts.Snapshot)...)
}

// PassOver makes the nodes Skipped that someone has asked that for, and returns them as they were.
func PassOver(r *state.Rollout, s *mco.Snapshot) (skipped []state.RolloutNode) {
	for i, node := range r.Nodes {
		if !node.Skip || !node.Remains() {
			continue
		}
		skipped = append(skipped, node)
		live, exists := s.Node(node.Name)
		Release(&r.Nodes[i])
		r.Nodes[i].State, r.Nodes[i].Canary = state.Skipped, false
		r.Nodes[i].HasChange = exists && r.Verb == state.Start && live.Wants() == r.Destination(node)
		replaceCanary(r, node)
	}
	return skipped
}

// admitsMember waits for a new node's daemon to say which config it has. A node that is new needs no restart.
func (d *decider) admitsMember(member mco.Node) bool {
	return member.Current() != "" && (d.Verb != state.Restart || member.CreationTimestamp.Time.Before(d.Started))
}

func offTarget(r state.Rollout, n state.RolloutNode, live mco.Node) bool {
	to := r.Destination(n)
	// A node may have been pointed back by hand, in the middle of its update.
	return r.Verb == state.Restart || r.Pool(n.Pool).AwaitsImage() || live.Has() != to || live.Wants() != to ||
		(r.Verb == state.Undo && live.DrainedByOperator())
}

// Reopen is for a new driver. Its clock is its own, and the cluster may have moved on.
func Reopen(r *state.Rollout, s *mco.Snapshot, now time.Time) {
	r.End(state.Running, "", time.Time{})
	r.Paused, r.Culprit = false, ""
	r.Lost, r.Died = 0, 0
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
		moved := is.Wants() == r.Destination(*node)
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
	*n = state.RolloutNode{
		Name: n.Name, Pool: n.Pool, From: n.From, To: n.To, FromImage: n.FromImage, ToImage: n.ToImage,
		Canary: n.Canary, Excused: n.Excused, Unarmed: n.Unarmed, Skip: n.Skip, State: state.Pending,
	}
}
