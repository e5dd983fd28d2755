package mco

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// PeerUpdateInProgress reports whether another node that counts against the same maxUnavailable is being updated.
func (s *Snapshot) PeerUpdateInProgress(node Node, now time.Time) bool {
	return slices.ContainsFunc(s.Nodes, func(other Node) bool {
		// A node is NotReady for a while in every reboot.
		moving := other.UpdateInProgress() || (other.Updating() && now.Sub(other.ReadyChanged()) < RebootTime)
		return moving && other.Name != node.Name && other.ControlPlane() == node.ControlPlane() && (node.ControlPlane() || s.PoolOf(other) == s.PoolOf(node))
	})
}

// RebootTime allows for bare metal.
const RebootTime = 20 * time.Minute

// Admit is the one availability check: it fails if draining and rebooting
// these nodes together, now, would take out more than the cluster can spare.
func (s *Snapshot) Admit(nodes []Node, etcd Etcd) error {
	var problems []error
	var controlPlane []Node
	byPool := map[*Pool][]Node{}
	for _, node := range nodes {
		switch {
		case node.Windows():
			problems = append(problems, RefuseWindows("node/"+node.Name))
		case node.ControlPlane():
			controlPlane = append(controlPlane, node)
		case node.Ready():
			pool := s.PoolOf(node)
			byPool[pool] = append(byPool[pool], node)
		}
	}
	problems = append(problems, s.admitControlPlane(controlPlane, etcd), s.admitPoolless(byPool[nil]))
	for _, pool := range s.Pools {
		if len(byPool[pool]) > 0 {
			problems = append(problems, s.admitWorkers(pool, byPool[pool]))
		}
	}
	return errors.Join(problems...)
}

func (s *Snapshot) admitWorkers(pool *Pool, nodes []Node) error {
	members := s.Members(pool)
	limit := MaxUnavailable(pool, len(members))
	blocking := blockers(members, nodes)
	if len(blocking)+len(nodes) <= limit {
		return nil
	}
	if len(blocking) == 0 {
		return fmt.Errorf("pool/%s has a maxUnavailable of %d, and %s would go at once; reset them one at a time, or raise its maxUnavailable",
			pool.Name, limit, strings.Join(NodeNames(nodes), ", "))
	}
	state := fmt.Sprintf("is at its maxUnavailable of %d", limit)
	if len(blocking) < limit {
		state = fmt.Sprintf("would exceed its maxUnavailable of %d if %s go at once", limit, strings.Join(NodeNames(nodes), ", "))
	}
	return fmt.Errorf("pool/%s %s: %s; repair or wait for that first, or raise its maxUnavailable", pool.Name, state, strings.Join(blocking, ", "))
}

// admitPoolless lets the workers of no pool go one at a time, since no maxUnavailable covers them.
func (s *Snapshot) admitPoolless(nodes []Node) error {
	if len(nodes) == 0 {
		return nil
	} else if len(nodes) > 1 {
		return fmt.Errorf("nodes of no pool go one at a time, and %s would go at once", ListNames(NodeNames(nodes)))
	}
	others := slices.DeleteFunc(s.Members(nil), func(n Node) bool {
		// A node that the operator never configured is never Done.
		return n.Windows() || n.ControlPlane() || (n.Current() == "" && n.Schedulable())
	})
	if blocking := blockers(others, nodes); len(blocking) > 0 {
		return fmt.Errorf("nodes of no pool go one at a time, and %s; repair or wait for that first", ListNames(blocking))
	}
	return nil
}

// blockers describes the members that count against the nodes.
func blockers(members, nodes []Node) (blocking []string) {
	for _, other := range members {
		if !contains(nodes, other) && slices.ContainsFunc(nodes, func(n Node) bool { return blocks(other, n, len(nodes) == 1) }) {
			blocking = append(blocking, other.Unavailable())
		}
	}
	return blocking
}

// blocks reports whether other counts against maxUnavailable when node is to go. Broken nodes
// must not block each other's repair, so alone they yield only to real outages.
func blocks(other, node Node, alone bool) bool {
	switch {
	case alone && node.Spec.Unschedulable:
		return other.UpdateInProgress()
	case alone && node.Degraded():
		return other.UpdateInProgress() || !other.Schedulable()
	}
	return !other.Schedulable() || !other.Done() || other.UpdateInProgress()
}

// UpdateInProgress includes a node that was just told to update and has not said so yet.
func (n Node) UpdateInProgress() bool {
	return n.Ready() && (n.Updating() || (!n.Degraded() && n.Has() != n.Wants()))
}

// WorstFirst sorts nodes, since a broken one counts against maxUnavailable and would block a healthy one.
func WorstFirst(nodes []Node) []Node {
	rank := func(n Node) int {
		switch {
		case !n.Ready():
			return 0
		case !n.Schedulable() && !n.UpdateInProgress():
			return 1
		case n.Degraded():
			return 2
		}
		return 3
	}
	slices.SortFunc(nodes, func(a, b Node) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Name, b.Name)) })
	return nodes
}

func contains(nodes []Node, node Node) bool {
	return slices.ContainsFunc(nodes, func(n Node) bool { return n.Name == node.Name })
}

// Unavailable says why the node counts against maxUnavailable.
func (n Node) Unavailable() string {
	switch {
	case !n.Ready():
		return n.Name + " is NotReady"
	case n.UpdateInProgress():
		return n.Name + " is updating"
	case n.Spec.Unschedulable:
		return n.Name + " is cordoned"
	case n.Degraded():
		return n.Name + " is degraded"
	case n.impairment() != "":
		return n.Name + " reports " + string(n.impairment())
	}
	return n.Name + " is not Done"
}
