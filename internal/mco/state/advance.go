package state

import (
	"fmt"
	"slices"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// Facts is all that a decision rests on, besides the record.
type Facts struct {
	*mco.Snapshot
	Now       time.Time
	Upgrading bool
	Operators []*configv1.ClusterOperator
	// Etcd may be nil until a Step asks for it.
	Etcd *mco.Etcd
	// Quiet holds the moves that need no drain.
	Quiet map[Move]bool
	// Finished holds the outcome of each of the record's Tasks that has ended.
	Finished map[Task]error
}

// Move is from one config to another.
type Move struct{ From, To string }

// Task is work that the driver does for a node while it is in a state.
type Task struct {
	Node  string
	State NodeState
}

// Tasks lists what the driver has to be doing, in order.
func (r Rollout) Tasks() (tasks []Task) {
	for _, node := range r.Nodes {
		moves := node.State == Moving && (node.Reset || r.Verb == Restart)
		if moves || node.State == Preparing || node.State == Gating || (node.State == Soaking && node.Rebooted) {
			tasks = append(tasks, Task{node.Name, node.State})
		}
	}
	return tasks
}

// Step is a decision. The driver stores the Record before it does anything else.
type Step struct {
	Rollout
	// Aim lists the nodes whose desiredConfig is to be set now.
	Aim []string
	// Cordon lists the nodes that get an admin's cordon back.
	Cordon []string
	// Complete says that only the pools remain to be put back.
	Complete bool
	// WantsEtcd asks for the same again, with Facts.Etcd.
	WantsEtcd bool
}

// Ends reports whether the rollout is over after this step.
func (s Step) Ends() bool { return s.Complete || s.Phase != Running }

type decider struct {
	Step
	facts Facts
	live  map[string]mco.Node
	// newlyDegraded is "" unless an operator has degraded since the start.
	newlyDegraded string
}

// Advance chooses the next step of a running rollout.
func Advance(r Rollout, f Facts) Step {
	d := &decider{Step: Step{Rollout: r.Clone()}, facts: f, live: byName(f.Snapshot)}
	if d.Verb == Undo {
		// A health check may well delete the node that failed, and that must not strand the others.
		d.Sync(f.Snapshot)
	} else if names := d.NewlyDegraded(f.Operators, f.Pools); len(names) > 0 {
		d.newlyDegraded = "clusteroperator/" + strings.Join(names, ", clusteroperator/") + " has become Degraded"
	}
	if why := d.Interference(f.Snapshot, f.Upgrading); why != "" {
		d.End(Stopped, why, f.Now)
	}
	for i, node := range d.Nodes {
		// A health check deletes a dead node long before its timeout.
		if _, exists := d.live[node.Name]; !exists && node.InFlight() && node.State != Preparing {
			d.fail(&d.Nodes[i], "was deleted before it had passed")
		}
	}
	for i := 0; i < len(d.Nodes) && d.Phase == Running; i++ {
		d.follow(&d.Nodes[i])
	}
	if d.Phase == Running {
		d.aimNodes()
		d.startNodes()
	}
	if d.Ends() {
		d.Aim = nil
	}
	return d.Step
}

// PoolInterference says what someone has done that no node may be moved after, or is "".
func (r Rollout) PoolInterference(pools []*mco.Pool, upgrading bool) string {
	if upgrading {
		return "a cluster upgrade has started, which will hang on a paused master pool"
	}
	for _, pool := range r.Pools {
		switch live := (&mco.Snapshot{Pools: pools}).Pool(pool.Name); {
		case live == nil || live.DeletionTimestamp != nil:
			return "pool/" + pool.Name + " was deleted"
		case !live.Spec.Paused && r.Verb != Restart:
			return "someone unpaused pool/" + pool.Name + ", so the operator now updates its nodes, without gates"
		case live.Spec.Configuration.Name != pool.After:
			return fmt.Sprintf("another config was applied: the target of pool/%s is now %s, not %s", pool.Name, live.Spec.Configuration.Name, pool.After)
		}
	}
	return ""
}

// Interference adds nodes that have come or gone to PoolInterference.
func (r Rollout) Interference(s *mco.Snapshot, upgrading bool) string {
	if why := r.PoolInterference(s.Pools, upgrading); why != "" {
		return why
	}
	pools := r.poolsOf(s)
	for _, node := range r.Nodes {
		if pools[node.Name] != node.Pool {
			return "node/" + node.Name + " was deleted, or has left pool/" + node.Pool
		}
		delete(pools, node.Name)
	}
	if i := slices.IndexFunc(s.Nodes, func(n mco.Node) bool { return pools[n.Name] != "" }); i >= 0 {
		return "node/" + s.Nodes[i].Name + " has joined pool/" + pools[s.Nodes[i].Name]
	}
	return ""
}

// NewlyDegraded leaves out the operators that were so before, and what the pause of any rollout does to machine-config.
func (r Rollout) NewlyDegraded(operators []*configv1.ClusterOperator, pools []*mco.Pool) (names []string) {
	for _, operator := range operators {
		for _, condition := range operator.Status.Conditions {
			ours := operator.Name == "machine-config" && slices.ContainsFunc(pools, func(p *mco.Pool) bool {
				return p.Annotations[mco.RolloutKey] != "" && mco.BlamesPause(condition, p.Name)
			})
			if condition.Type == configv1.OperatorDegraded && condition.Status == configv1.ConditionTrue && !ours && !slices.Contains(r.DegradedOperators, operator.Name) {
				names = append(names, operator.Name)
			}
		}
	}
	slices.Sort(names)
	return names
}
