// Package decide chooses the next step of a running rollout, and the order of its nodes. It is pure.
package decide

import (
	"cmp"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// Facts is all that a decision rests on, besides the record.
type Facts struct {
	*mco.Snapshot
	Now       time.Time
	Upgrading bool
	Operators []*configv1.ClusterOperator
	// Etcd may be nil until a Step asks for it.
	Etcd *mco.Etcd
	// Impacts has what is known of the moves.
	Impacts map[Move]Impact
	// Finished holds the outcome of each of the record's Tasks that has ended.
	Finished map[Task]error
}

// Move is from one config to another.
type Move struct{ From, To string }

// Impact is what a move does to a node's pods.
type Impact int

// The values of Impact. A node is drained for all but NoImpact.
const (
	UnknownImpact Impact = iota
	NoImpact
	Drains
	Reboots
)

// ImpactOf is for a move that is known.
func ImpactOf(drain, reboot bool) Impact {
	if reboot {
		return Reboots
	} else if drain {
		return Drains
	}
	return NoImpact
}

// Task is work that the driver does for a node while it is in a state.
type Task struct {
	Node  string
	State state.NodeState
}

// Tasks lists what the driver has to be doing, in order.
func Tasks(r state.Rollout) (tasks []Task) {
	for _, node := range r.Nodes {
		moves := node.State == state.Moving && (node.Reset || r.Verb == state.Restart)
		if moves || node.State == state.Preparing || node.State == state.Gating || (node.State == state.Soaking && node.Rebooted) {
			tasks = append(tasks, Task{node.Name, node.State})
		}
	}
	return tasks
}

// Step is a decision. The driver stores the Rollout before it cordons or moves a node.
type Step struct {
	state.Rollout
	// Trigger lists the nodes whose desiredConfig is to be set now.
	Trigger []string
	// FinishCordon lists the nodes that get an admin's cordon back, or lose the rollout's name on a cordon that has ended.
	FinishCordon []string
	// Left has the nodes that have left their pool or were skipped, as they were. Their cordons go back before the record is stored.
	Left []state.RolloutNode
	// Complete says that only the pools remain to be put back.
	Complete bool
	// WantsEtcd asks for the same again, with Facts.Etcd.
	WantsEtcd bool
}

// Ends reports whether the rollout is over after this step.
func (s Step) Ends() bool { return s.Complete || s.Phase != state.Running }

type decider struct {
	Step
	facts Facts
	live  map[string]mco.Node
	// newlyDegraded is "" unless an operator has degraded since the start.
	newlyDegraded string
}

// Advance chooses the next step of a running rollout.
func Advance(r state.Rollout, f Facts) Step {
	d := &decider{Step: Step{Rollout: r.Clone()}, facts: f, live: byName(f.Snapshot)}
	if names := NewlyDegraded(d.Rollout, f.Operators, f.Pools); len(names) > 0 && d.Verb != state.Undo {
		d.newlyDegraded = "clusteroperator/" + strings.Join(names, ", clusteroperator/") + " has become Degraded"
	}
	if why := cmp.Or(PoolInterference(d.Rollout, f.Pools, f.Upgrading), ImageInterference(d.Rollout, f.Snapshot)); why != "" {
		d.End(state.Stopped, why, f.Now)
	} else {
		d.followMembers()
	}
	for i := 0; i < len(d.Nodes) && d.Phase == state.Running; i++ {
		d.follow(&d.Nodes[i])
	}
	if d.Phase == state.Running {
		d.moveNodes()
		d.startNodes()
	}
	if d.Ends() {
		d.Trigger = nil
	}
	return d.Step
}
