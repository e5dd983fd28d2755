package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// orderGrace is how long a node that is ready to move waits for a slower one ahead of it.
const orderGrace = 10 * time.Second

// The values of Waiting that a command of the user's ends.
const (
	AwaitingPromotion = "the canaries have passed"
	AwaitingResume    = "paused"
)

// WaitsFor allows for a stored text that goes on to name that command.
func (r Rollout) WaitsFor(what string) bool {
	return r.Waiting == what || strings.HasPrefix(r.Waiting, what+"; ")
}

// Budgeted is the snapshot with the strategy's maxUnavailable. The control plane's rule never reads that.
func (s Strategy) Budgeted(snapshot *mco.Snapshot) *mco.Snapshot {
	if s.MaxUnavailable == "" {
		return snapshot
	}
	budgeted := *snapshot
	budgeted.Pools = nil
	for _, pool := range snapshot.Pools {
		changed := *pool
		changed.Spec.MaxUnavailable = new(intstr.Parse(s.MaxUnavailable))
		budgeted.Pools = append(budgeted.Pools, &changed)
	}
	return &budgeted
}

// Slots is how many nodes may be in flight when one of this pool starts.
func (r Rollout) Slots(s *mco.Snapshot, pool string) int {
	if PoolRank(pool) > 0 {
		return 1
	}
	slots := mco.MaxUnavailable(r.Strategy.Budgeted(s).Pool(pool), r.size(pool))
	return min(slots, cmp.Or(r.BatchOf(pool), slots))
}

// BatchOf is 0 if no batch was asked for.
func (r Rollout) BatchOf(pool string) int {
	if r.Strategy.Batch == "" {
		return 0
	}
	return scaled(r.Strategy.Batch, r.size(pool))
}

func (r Rollout) size(pool string) int {
	return len(r.Names(func(n RolloutNode) bool { return n.Pool == pool }))
}

// admit runs the availability check, counting the nodes in flight whether or not the cluster shows that yet.
func (d *decider) admit(n *RolloutNode, alone bool) string {
	live := d.live[n.Name]
	going := []mco.Node{live}
	for _, other := range d.Nodes {
		if !alone && other.Name != n.Name && (other.State == Preparing || other.State == Moving) {
			going = append(going, d.live[other.Name])
		}
	}
	var etcd mco.Etcd
	if live.ControlPlane() && !d.facts.SingleNode() {
		if d.facts.Etcd == nil {
			d.WantsEtcd = true
			return "etcd's health is not known"
		}
		etcd = *d.facts.Etcd
	}
	if err := d.Strategy.Budgeted(d.facts.Snapshot).Admit(going, etcd); err != nil {
		return err.Error()
	}
	return ""
}

// costsNothing is true of a worker that the change has put out of service.
func (d *decider) costsNothing(live mco.Node) bool {
	return d.Verb == Undo && !live.Schedulable() && !live.ControlPlane()
}

// aimObstacle asks again, since a drain may take long. To finish a drained worker is the quickest way to get it back.
func (d *decider) aimObstacle(n *RolloutNode) string {
	switch live := d.live[n.Name]; {
	case !live.Ready() || !live.Done() || live.Updating():
		return "it is no longer Ready and Done"
	case d.casualties() != "":
		// Not so for an operator that has degraded, of which this node's own drain may be the cause.
		return d.casualties()
	case d.costsNothing(live) || (n.Drain && !live.ControlPlane()):
		return ""
	}
	return d.admit(n, n.Drain)
}

func (d *decider) aimNodes() {
	for i := range d.Nodes {
		n := &d.Nodes[i]
		if n.State != Preparing {
			continue
		}
		n.noteCordon(d.live[n.Name])
		if _, finished := d.facts.Finished[Task{n.Name, Preparing}]; !finished || d.aimObstacle(n) != "" {
			if d.facts.Now.Sub(n.Started) < orderGrace {
				return
			}
		} else if d.Verb == Restart {
			n.State, n.BootID = Moving, d.live[n.Name].BootID()
		} else {
			d.Aim = append(d.Aim, n.Name)
		}
	}
}

// startNodes fills the free slots in order. Only an undo passes a node by.
func (d *decider) startNodes() {
	pending := slices.ContainsFunc(d.Nodes, In(Pending))
	byRequest, byCluster := d.requestedWait(pending), cmp.Or(d.casualties(), d.newlyDegraded)
	blamed := byCluster != "" && slices.ContainsFunc(d.Nodes, In(Passed))
	for i, open := 0, byRequest+byCluster == ""; i < len(d.Nodes) && open; i++ {
		n := &d.Nodes[i]
		if n.State != Pending {
			continue
		}
		if !n.Canary && d.awaitsPromotion() {
			byRequest = AwaitingPromotion
			break
		}
		if open = d.hasRoom(i); !open {
			break
		}
		if obstacle := d.startObstacle(n); obstacle == "" {
			d.claim(n)
		} else {
			byCluster, open = cmp.Or(byCluster, obstacle), d.Verb == Undo
		}
	}
	busy := slices.ContainsFunc(d.Nodes, RolloutNode.InFlight)
	d.Waiting = cmp.Or(byRequest, byCluster)
	d.Complete = !pending && !busy && d.Waiting == ""
	switch {
	case busy || byRequest != "" || byCluster == "":
		d.Stalled = time.Time{}
	case d.Stalled.IsZero():
		d.Stalled = d.facts.Now
	case d.facts.Now.Sub(d.Stalled) > d.Strategy.NodeTimeout.Duration:
		d.End(map[bool]Phase{true: Failed, false: Stopped}[blamed], fmt.Sprintf("nothing could move for %s: %s", d.Strategy.NodeTimeout.Duration, byCluster), d.facts.Now)
	}
}

func (d *decider) requestedWait(pending bool) string {
	switch {
	case d.Paused:
		return AwaitingResume
	case pending:
		return d.Strategy.Closed(d.facts.Now)
	case d.awaitsPromotion():
		return AwaitingPromotion
	}
	return ""
}

// casualties finds harm that showed only after a node had passed.
func (d *decider) casualties() string {
	if down := d.Names(func(n RolloutNode) bool { return n.State == Passed && !d.live[n.Name].Ready() }); len(down) > 0 && d.Verb != Undo {
		return mco.ListNames(down) + " had passed, and is now NotReady"
	}
	return ""
}

func (d *decider) awaitsPromotion() bool {
	return d.Strategy.Manual && !d.Promoted && d.CanariesPassed()
}

// CanariesPassed is about those that come before the first other node. A later pool's come later.
func (r Rollout) CanariesPassed() bool {
	for _, node := range r.Nodes {
		if !node.Canary && node.State == Pending {
			break
		} else if node.Canary && node.State != Passed && node.State != Unchanged {
			return false
		}
	}
	return true
}

// hasRoom has a node wait for the canaries ahead of it, for a slot, and for whatever has to go alone.
func (d *decider) hasRoom(position int) bool {
	n, inFlight := d.Nodes[position], 0
	alone := func(n RolloutNode) bool { return n.Reset || d.live[n.Name].ControlPlane() }
	for i, other := range d.Nodes {
		// In an undo the canary is the node that failed. Its blocked drain must not hold the others.
		stuck := d.Verb == Undo && d.live[other.Name].Draining() && other.State == Pending
		if i < position && other.Canary && !n.Canary && (other.InFlight() || other.State == Pending) && !stuck {
			return false
		}
		if other.InFlight() {
			if inFlight++; alone(other) || alone(n) || (d.Verb == Undo && needsReset(d.live[n.Name])) {
				return false
			}
		}
	}
	return inFlight < d.Slots(d.facts.Snapshot, n.Pool)
}

func (d *decider) startObstacle(n *RolloutNode) string {
	switch live := d.live[n.Name]; {
	case d.Verb == Undo && needsReset(live):
		// The reset has an availability check of its own.
		return ""
	case d.Verb == Undo && (!live.Done() || live.Updating()):
		return NotYetRolledBack(live)
	case d.costsNothing(live):
		return ""
	case !Available(live) && d.Verb != Undo:
		return fmt.Sprintf("%s is next, and is %s", n.Name, Ailment(live))
	}
	return d.admit(n, false)
}

func (d *decider) claim(n *RolloutNode) {
	live := d.live[n.Name]
	n.State, n.Started = Preparing, d.facts.Now
	if n.Reset = d.Verb == Undo && needsReset(live); n.Reset {
		n.State = Moving
		n.noteCordon(live)
		return
	}
	// In a cluster with one master the daemon drains no node, so the workers have only our drain.
	onlyMaster := live.ControlPlane() && d.facts.SingleNode()
	n.Drain = !onlyMaster && (d.Verb == Restart || !d.facts.Quiet[Move{live.Current(), d.To(*n)}])
	n.Cordon = n.Drain && !live.Spec.Unschedulable
	n.noteCordon(live)
}

// NotYetRolledBack is for a node whose daemon is at work.
func NotYetRolledBack(live mco.Node) string {
	doing := "updating"
	if live.Draining() && live.DrainedByOperator() {
		doing = "draining"
	}
	return fmt.Sprintf("%s is not yet rolled back: its daemon is still %s it, and cannot be stopped", live.Name, doing)
}

// Ailment says why a node is not Sound.
func Ailment(live mco.Node) string {
	switch {
	case !live.Ready():
		return "NotReady"
	case live.Degraded():
		return "Degraded"
	case !live.Done() || live.Updating():
		return "updating"
	case live.Spec.Unschedulable:
		return "cordoned"
	}
	return "under disk pressure, or without a network"
}
