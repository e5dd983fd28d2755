package decide

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// orderGrace is how long a node that is ready to move waits for a slower one ahead of it.
const orderGrace = 10 * time.Second

// admit runs the availability check, counting the nodes in flight whether or not the cluster shows that yet.
func (d *decider) admit(n *state.RolloutNode, alone bool) string {
	live := d.live[n.Name]
	going := []mco.Node{live}
	for _, other := range d.Nodes {
		if !alone && other.Name != n.Name && (other.State == state.Preparing || other.State == state.Moving) {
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
	if err := d.withoutSkipped(WithMaxUnavailable(d.Strategy, d.facts.Snapshot)).Admit(going, etcd); err != nil {
		return err.Error()
	}
	return ""
}

// withoutSkipped lets the others go on past a worker that is out for repair. etcd cannot spare a master that way.
func (d *decider) withoutSkipped(s *mco.Snapshot) *mco.Snapshot {
	skipped, rest := d.Names(func(n state.RolloutNode) bool { return n.Skip }), *s
	if len(skipped) == 0 {
		return s
	}
	rest.Nodes = s.NodesWhere(func(n mco.Node) bool { return n.ControlPlane() || !slices.Contains(skipped, n.Name) })
	return &rest
}

// costsNothing is true of a worker that the change has put out of service.
func (d *decider) costsNothing(live mco.Node) bool {
	return d.Verb == state.Undo && !live.Schedulable() && !live.ControlPlane()
}

// moveObstacle asks again, since a drain may take long. To finish a drained worker is the quickest way to get it back.
func (d *decider) moveObstacle(n *state.RolloutNode) string {
	switch live := d.live[n.Name]; {
	case !live.Ready() || !live.Done() || live.Updating():
		return "it is no longer Ready and Done"
	case d.lostAfterPassing() != "":
		// Not so for an operator that has degraded, of which this node's own drain may be the cause.
		return d.lostAfterPassing()
	case d.costsNothing(live) || (n.Drain && !live.ControlPlane()):
		return ""
	}
	return d.admit(n, n.Drain)
}

func (d *decider) moveNodes() {
	for i := range d.Nodes {
		n := &d.Nodes[i]
		if n.State != state.Preparing {
			continue
		}
		noteCordon(n, d.live[n.Name])
		if _, finished := d.facts.Finished[Task{n.Name, state.Preparing}]; !finished || d.moveObstacle(n) != "" {
			if d.facts.Now.Sub(n.Started) < orderGrace {
				return
			}
		} else if d.Verb == state.Restart {
			n.State, n.BootID = state.Moving, d.live[n.Name].BootID()
		} else {
			d.Trigger = append(d.Trigger, n.Name)
		}
	}
}

// startNodes fills the free slots in order. Only an undo passes a node by.
func (d *decider) startNodes() {
	pending := slices.ContainsFunc(d.Nodes, state.In(state.Pending))
	byRequest, byCluster := d.requestedWait(pending), cmp.Or(d.lostAfterPassing(), d.newlyDegraded)
	// If this wait never ends, the change is to blame only for harm that came after a node had passed.
	ending := state.Stopped
	if byCluster != "" && slices.ContainsFunc(d.Nodes, state.In(state.Passed)) {
		ending = state.Failed
	}
	open := byRequest == "" && byCluster == ""
	for i := 0; i < len(d.Nodes) && open; i++ {
		n := &d.Nodes[i]
		if n.State != state.Pending {
			continue
		}
		if !n.Canary && d.awaitsPromotion() {
			byRequest = state.AwaitingPromotion
			break
		}
		if !d.hasRoom(i) {
			break
		}
		if obstacle := d.startObstacle(n); obstacle == "" {
			d.claim(n)
		} else {
			byCluster = cmp.Or(byCluster, obstacle)
			open = d.Verb == state.Undo
		}
	}
	busy := slices.ContainsFunc(d.Nodes, state.RolloutNode.InFlight)
	d.Waiting = cmp.Or(byRequest, byCluster)
	d.Blocker = ""
	if byRequest == "" && byCluster != "" {
		d.Blocker = d.outOfService()
	}
	d.Complete = !pending && !busy && d.Waiting == ""
	switch {
	case busy || byRequest != "" || byCluster == "":
		d.Stalled = time.Time{}
	case d.Stalled.IsZero():
		d.Stalled = d.facts.Now
	case d.facts.Now.Sub(d.Stalled) > d.Strategy.NodeTimeout.Duration:
		d.End(ending, fmt.Sprintf("nothing could move for %s: %s", d.Strategy.NodeTimeout.Duration, byCluster), d.facts.Now)
		if ending == state.Failed && d.Verb == state.Start {
			d.Blame = d.Reason
		}
	}
}

// outOfService names a node that a skip would get the rollout past, or is "".
func (d *decider) outOfService() string {
	for _, n := range d.Nodes {
		live := d.live[n.Name]
		if !n.InFlight() && !n.Skip && !live.Schedulable() && !live.Updating() && !live.ControlPlane() {
			return n.Name
		}
	}
	return ""
}

func (d *decider) requestedWait(pending bool) string {
	switch {
	case d.Paused:
		return state.AwaitingResume
	case pending:
		return OutsideWindow(d.Strategy, d.facts.Now)
	case d.awaitsPromotion():
		return state.AwaitingPromotion
	}
	return ""
}

// lostAfterPassing finds harm that showed only after a node had passed.
func (d *decider) lostAfterPassing() string {
	down := d.Names(func(n state.RolloutNode) bool { return n.State == state.Passed && !n.Skip && !d.live[n.Name].Ready() })
	if len(down) > 0 && d.Verb != state.Undo {
		return mco.ListNames(down) + " had passed, and is now NotReady"
	}
	return ""
}

func (d *decider) awaitsPromotion() bool {
	return d.Strategy.Manual && !d.Promoted && d.CanariesPassed()
}

// hasRoom has a node wait for the canaries ahead of it, for a slot, and for whatever has to go alone.
func (d *decider) hasRoom(position int) bool {
	n, inFlight := d.Nodes[position], 0
	alone := func(n state.RolloutNode) bool { return n.Reset || d.live[n.Name].ControlPlane() }
	for i, other := range d.Nodes {
		// In an undo the canary is the node that failed. Its blocked drain must not hold the others.
		stuck := d.Verb == state.Undo && d.live[other.Name].Draining() && other.State == state.Pending
		if i < position && other.Canary && !n.Canary && (other.InFlight() || other.State == state.Pending) && !stuck {
			return false
		}
		if other.InFlight() {
			inFlight++
			if alone(other) || alone(n) || (d.Verb == state.Undo && needsReset(d.live[n.Name])) {
				return false
			}
		}
	}
	return inFlight < Slots(d.Rollout, d.facts.Snapshot, n.Pool)
}

func (d *decider) startObstacle(n *state.RolloutNode) string {
	switch live := d.live[n.Name]; {
	case d.Verb == state.Undo && needsReset(live):
		// The reset has an availability check of its own.
		return ""
	case d.Verb == state.Undo && (!live.Done() || live.Updating()):
		return NotYetRolledBack(live)
	case d.costsNothing(live):
		return ""
	case !Available(live) && d.Verb != state.Undo:
		return fmt.Sprintf("%s is next, and is %s", n.Name, WhyUnavailable(live))
	}
	return d.admit(n, false)
}

func (d *decider) claim(n *state.RolloutNode) {
	live := d.live[n.Name]
	n.State, n.Started = state.Preparing, d.facts.Now
	n.Reset = d.Verb == state.Undo && needsReset(live)
	if n.Reset {
		n.State = state.Moving
		noteCordon(n, live)
		return
	}
	// In a cluster with one master the daemon drains no node, so the workers have only our drain.
	onlyMaster := live.ControlPlane() && d.facts.SingleNode()
	impact := ImpactOn(d.Rollout, *n, live, d.facts.Impacts)
	n.Drain = !onlyMaster && (d.Verb == state.Restart || impact != NoImpact)
	n.NoReboot = d.Verb != state.Restart && (impact == NoImpact || impact == Drains)
	n.Armed = d.Verb == state.Start && d.Strategy.Arms(*n)
	n.Cordon = n.Drain && !live.Spec.Unschedulable
	noteCordon(n, live)
}

// NotYetRolledBack is for a node whose daemon is at work.
func NotYetRolledBack(live mco.Node) string {
	doing := "updating"
	if live.Draining() && live.DrainedByOperator() {
		doing = "draining"
	}
	return fmt.Sprintf("%s is not yet rolled back: its daemon is still %s it, and cannot be stopped", live.Name, doing)
}

// WhyUnavailable says why a node is not Available.
func WhyUnavailable(live mco.Node) string {
	switch {
	case !live.Ready():
		return "NotReady"
	case live.Degraded():
		return "Degraded"
	case !live.Done() || live.Updating():
		return "updating"
	case live.Spec.Unschedulable:
		return "cordoned"
	case cmp.Or(live.Condition(corev1.NodeDiskPressure).Status, corev1.ConditionFalse) != corev1.ConditionFalse:
		return "under disk pressure"
	}
	return "without a network"
}
