package mco

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Etcd is what the cluster says of its etcd members.
type Etcd struct {
	// Unreadable is why health could not be read, if so.
	Unreadable error
	// FromNodes judges by which nodes are Ready, for a capture without etcd.
	FromNodes bool
	// Degraded and Message come from the EtcdMembersDegraded condition.
	Degraded bool
	Message  string
	// DisruptionsAllowed comes from etcd-guard-pdb.
	DisruptionsAllowed int32
}

// ErrEtcd matches a refusal that rests on etcd's health, which lags behind the nodes'.
var ErrEtcd = errors.New("etcd")

// PeerInMotion reports whether another node that shares this one's allowance is being updated.
func (s *Snapshot) PeerInMotion(node Node, now time.Time) bool {
	return slices.ContainsFunc(s.Nodes, func(other Node) bool {
		// A node is NotReady for a while in every reboot.
		moving := other.InMotion() || (other.Updating() && now.Sub(other.ReadyChanged()) < rebootTime)
		return moving && other.Name != node.Name && other.ControlPlane() == node.ControlPlane() && (node.ControlPlane() || s.PoolOf(other) == s.PoolOf(node))
	})
}

// rebootTime allows for bare metal.
const rebootTime = 20 * time.Minute

// SingleNode reports whether the whole control plane is one node.
func (s *Snapshot) SingleNode() bool { return len(s.NodesWhere(Node.ControlPlane)) == 1 }

// Admit is the one availability check: it fails if draining and rebooting
// these nodes together, now, would take out more than the cluster can spare.
func (s *Snapshot) Admit(nodes []Node, etcd Etcd) error {
	var controlPlane []Node
	byPool := map[*Pool][]Node{}
	for _, node := range nodes {
		if node.ControlPlane() {
			controlPlane = append(controlPlane, node)
		} else if pool := s.PoolOf(node); node.Alive() {
			byPool[pool] = append(byPool[pool], node)
		}
	}
	problems := []error{s.admitControlPlane(controlPlane, etcd)}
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
	var blocking []string
	for _, other := range members {
		if !contains(nodes, other) && slices.ContainsFunc(nodes, func(n Node) bool { return blocks(other, n, len(nodes) == 1) }) {
			blocking = append(blocking, describe(other))
		}
	}
	if len(blocking)+len(nodes) <= limit {
		return nil
	}
	if len(blocking) == 0 {
		return fmt.Errorf("pool/%s allows %d unavailable, and %s would go at once; reset them one at a time, or raise the pool's maxUnavailable",
			pool.Name, limit, strings.Join(NodeNames(nodes), ", "))
	}
	return fmt.Errorf("pool/%s allows %d unavailable, and %s; mend or wait for that first, or raise the pool's maxUnavailable",
		pool.Name, limit, strings.Join(blocking, ", "))
}

// blocks reports whether other uses up allowance that node needs. Broken nodes
// must not block each other's repair, so alone they yield only to real outages.
func blocks(other, node Node, alone bool) bool {
	switch {
	case alone && node.Spec.Unschedulable:
		return other.InMotion()
	case alone && node.Degraded():
		return other.InMotion() || !other.Serving()
	}
	return !other.Serving() || !other.Done() || other.InMotion()
}

// InMotion includes a node that was just told to update and has not said so yet.
func (n Node) InMotion() bool {
	return n.Alive() && (n.Updating() || (!n.Degraded() && n.Current() != n.Desired()))
}

func (s *Snapshot) admitControlPlane(nodes []Node, etcd Etcd) error {
	if len(nodes) == 0 || s.SingleNode() {
		return nil
	}
	if len(nodes) > 1 {
		return fmt.Errorf("control-plane nodes %s would go at once, and only one may; reset them one at a time", strings.Join(NodeNames(nodes), ", "))
	}
	node := nodes[0]
	if etcd.Unreadable != nil {
		return fmt.Errorf("etcd's health is unknown, so no control-plane node may go: %w", etcd.Unreadable)
	}
	ownMemberDown := strings.Contains(" "+etcd.Message, " "+node.Name+" is unhealthy") && etcd.Degraded
	if etcd.FromNodes {
		ownMemberDown = !node.Alive()
	}
	for _, other := range s.NodesWhere(Node.ControlPlane) {
		if other.Name != node.Name && (other.InMotion() || (!other.Alive() && !ownMemberDown)) {
			return fmt.Errorf("control-plane nodes go one at a time, and %s; mend or wait for that first", describe(other))
		}
	}
	switch {
	case ownMemberDown, etcd.FromNodes:
		return nil
	case etcd.Degraded:
		return fmt.Errorf("%w could lose quorum (%s); mend the unhealthy member first", ErrEtcd, etcd.Message)
	case etcd.DisruptionsAllowed < 1 && !s.holdsTheSlot(node):
		return fmt.Errorf("%w's budget, openshift-etcd/etcd-guard-pdb, allows no disruption; see `oc get pods -n openshift-etcd -l app=guard -o wide`", ErrEtcd)
	}
	return nil
}

// holdsTheSlot reports whether the node is the only one out of service. Its own
// evicted or stranded guard pod is then what uses up the budget.
func (s *Snapshot) holdsTheSlot(node Node) bool {
	out := s.NodesWhere(func(n Node) bool { return n.ControlPlane() && !n.Serving() })
	return (node.Spec.Unschedulable || !node.Alive()) && len(out) == 1 && out[0].Name == node.Name
}

// WorstFirst sorts nodes, since a broken one uses up the allowance that a sound one needs.
func WorstFirst(nodes []Node) []Node {
	rank := func(n Node) int {
		return slices.Index([]bool{!n.Alive(), !n.Serving() && !n.InMotion(), n.Degraded(), true}, true)
	}
	slices.SortFunc(nodes, func(a, b Node) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Name, b.Name)) })
	return nodes
}

// ArbiterWaits fails if to pause the pool would start an update of the arbiter.
func (s *Snapshot) ArbiterWaits(pool *Pool) error {
	if arbiter := s.Pool(ArbiterPool); pool.Name == MasterPool && arbiter != nil && !arbiter.Spec.Paused && arbiter.Spec.Configuration.Name != arbiter.Status.Configuration.Name {
		return errors.New("pool/arbiter has an update waiting, which would start as soon as pool/master is paused; pause it first")
	}
	return nil
}

func contains(nodes []Node, node Node) bool {
	return slices.ContainsFunc(nodes, func(n Node) bool { return n.Name == node.Name })
}

func describe(n Node) string {
	condition := "impaired"
	switch {
	case !n.Alive():
		condition = "NotReady"
	case n.InMotion():
		condition = "updating"
	case n.Spec.Unschedulable:
		condition = "cordoned"
	case n.Degraded():
		condition = "degraded"
	}
	return n.Name + " is " + condition
}
