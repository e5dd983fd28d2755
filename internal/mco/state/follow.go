package state

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// follow takes one node as far as the facts allow.
func (d *decider) follow(n *RolloutNode) {
	live := d.live[n.Name]
	aimed := d.Verb != Restart && live.Desired() == d.To(*n)
	switch {
	case n.State == Preparing && aimed:
		n.State = Moving
	case n.State == Pending && aimed && (d.Verb == Start || !needsReset(live)):
		// Someone else has moved it, and it still has to pass.
		n.State, n.Started = Moving, d.facts.Now
		if d.Verb == Undo {
			n.noteCordon(live)
		}
	}
	switch n.State {
	case Preparing:
		d.followPreparation(n, live)
	case Moving, Soaking, Gating:
		d.followMove(n, live)
	default:
		d.guard(n, live)
	}
}

func needsReset(live mco.Node) bool { return !live.Ready() || (live.Degraded() && !live.Updating()) }

func (d *decider) fail(n *RolloutNode, format string, args ...any) {
	n.State, d.Culprit = NodeFailed, n.Name
	d.End(Failed, n.Name+" "+fmt.Sprintf(format, args...), d.facts.Now)
}

func (d *decider) overdue(n *RolloutNode, extra time.Duration) bool {
	return d.facts.Now.Sub(n.Started) > d.Strategy.NodeTimeout.Duration+extra
}

// guard watches a node that is not in flight.
func (d *decider) guard(n *RolloutNode, live mco.Node) {
	switch {
	case d.Verb == Undo:
	case n.State != Pending && d.Verb == Start && live.Desired() != d.To(*n):
		d.stopForRetargeting(n, live)
	case live.Degraded() && n.State == Passed:
		d.fail(n, "had passed, and is now Degraded: %s", live.Reason())
	case live.Degraded() && !n.Excused:
		d.Culprit = n.Name
		d.End(Stopped, n.Name+", which this rollout has not touched, is Degraded: "+live.Reason(), d.facts.Now)
	}
}

func (d *decider) stopForRetargeting(n *RolloutNode, live mco.Node) {
	d.End(Stopped, "someone set the desiredConfig of "+n.Name+" to "+mco.NameOrDamaged(live.Desired()), d.facts.Now)
}

func (d *decider) followPreparation(n *RolloutNode, live mco.Node) {
	switch err, finished := d.facts.Finished[Task{n.Name, Preparing}]; {
	case err != nil:
		d.fail(n, "could not be prepared: %v", err)
	case live.Degraded():
		d.fail(n, "is Degraded: %s", live.Reason())
	case d.overdue(n, 0) && finished:
		d.fail(n, "could not be moved within %s: %s", d.Strategy.NodeTimeout.Duration, cmp.Or(d.aimObstacle(n), "its desiredConfig could not be set"))
	case d.overdue(n, 0):
		d.fail(n, "was not drained within %s", d.Strategy.NodeTimeout.Duration)
	}
}

func (d *decider) followMove(n *RolloutNode, live mco.Node) {
	if n.State == Moving && !d.followTask(n, live) {
		return
	}
	if n.CordonLost(live) {
		d.Cordon = append(d.Cordon, n.Name)
	}
	// From the first Done, even one that does not count yet, a reboot makes the annotation stale.
	if n.Mark == "" && d.reportsDone(n, live) {
		n.Mark = markOf(live)
	}
	problem := d.healthProblem(n, live)
	switch {
	case d.Verb != Restart && live.Desired() != d.To(*n):
		d.stopForRetargeting(n, live)
	case live.Degraded() && d.Verb == Undo && !live.Updating() && !d.overdue(n, 0):
		n.State, n.Reset = Moving, true
	case live.Degraded() && d.Verb != Undo:
		d.fail(n, "is Degraded: %s", live.Reason())
	case n.State == Moving && problem != "":
		if d.overdue(n, 0) {
			d.fail(n, "has not passed within %s: %s", d.Strategy.NodeTimeout.Duration, problem)
		}
	default:
		d.followChecks(n, live, cmp.Or(problem, d.newlyDegraded))
	}
}

// followTask reports whether a move that the driver makes itself is out of the way.
func (d *decider) followTask(n *RolloutNode, live mco.Node) bool {
	if !n.Reset && d.Verb != Restart {
		return true
	}
	switch err, finished := d.facts.Finished[Task{n.Name, Moving}]; {
	case err != nil && n.Reset:
		d.fail(n, "could not be reset: %v", err)
	case err != nil:
		d.fail(n, "could not be restarted: %v", err)
	case !finished && d.overdue(n, 0) && d.Verb == Restart:
		d.fail(n, "is not back within %s: %s", d.Strategy.NodeTimeout.Duration, d.restartProblem(n, live))
	case finished && n.Reset:
		// It may have come back by itself, on the config that is being undone.
		if n.Reset = false; live.Desired() != d.To(*n) {
			n.Release()
		}
		n.Started = d.facts.Now
	default:
		return finished
	}
	return false
}

func (d *decider) restartProblem(n *RolloutNode, live mco.Node) string {
	switch {
	case !live.Ready():
		return "it is NotReady"
	case live.BootID() == n.BootID:
		return "it has not rebooted"
	}
	return "it has rebooted, and is not known to be Done"
}

func markOf(live mco.Node) string {
	return live.BootID() + " " + live.ReadyChanged().UTC().Format(time.RFC3339)
}

func (d *decider) reportsDone(n *RolloutNode, live mco.Node) bool {
	return live.Done() && !live.Updating() && (d.Verb == Restart || live.Current() == d.To(*n))
}

// followChecks starts the soak afresh whenever the node has been unhealthy.
func (d *decider) followChecks(n *RolloutNode, live mco.Node, problem string) {
	mark := markOf(live)
	if !n.Healthy.IsZero() && n.Mark != mark {
		problem = cmp.Or(problem, "it has been NotReady or rebooted during the soak")
	}
	if d.awaitsVerdict(n, live, mark) {
		problem = cmp.Or(problem, "it has rebooted during the soak, and its daemon has yet to validate the disk")
	}
	if problem != "" {
		if n.State, n.Healthy = Soaking, (time.Time{}); d.overdue(n, d.Strategy.Soak.Duration) {
			d.fail(n, "has not passed within %s: %s", d.Strategy.NodeTimeout.Duration, problem)
		}
		return
	}
	if n.Healthy.IsZero() {
		n.State, n.Healthy, n.Mark = Soaking, d.facts.Now, mark
	}
	switch err, finished := d.facts.Finished[Task{n.Name, Gating}]; {
	case d.facts.Now.Sub(n.Healthy) < d.Strategy.Soak.Duration:
	case n.State == Soaking && len(d.Strategy.Gates) > 0:
		n.State = Gating
	case n.State == Gating && err != nil:
		d.fail(n, "failed %v", err)
	case n.State == Soaking || finished:
		started := n.Started
		n.Release()
		n.State, n.Started, n.Ended = Passed, started, d.facts.Now
	}
}

// awaitsVerdict keeps a Done from before a reboot from counting, until the node's task has had it confirmed.
func (d *decider) awaitsVerdict(n *RolloutNode, live mco.Node, mark string) bool {
	if err, finished := d.facts.Finished[Task{n.Name, Soaking}]; n.Rebooted && finished && err == nil {
		// It waits for one more step, so that a further reboot gets a new task.
		n.Rebooted = false
		return true
	}
	if bootID, _, _ := strings.Cut(n.Mark, " "); n.Mark != "" && bootID != live.BootID() {
		n.Rebooted, n.Mark = true, mark
	}
	return n.Rebooted
}

func (d *decider) healthProblem(n *RolloutNode, live mco.Node) string {
	switch {
	case !live.Ready():
		return "it is NotReady"
	case live.Draining() && live.DrainedByOperator():
		return "its daemon is still draining it"
	case !d.reportsDone(n, live):
		return "its daemon has not reported Done"
	case n.CordonLost(live):
		return "its cordon has yet to be put back"
	case d.Verb == Undo || n.KeepCordon:
		// An impaired node is no better off with the bad config, and an admin has taken a cordoned one out of service.
	case live.Spec.Unschedulable:
		return "it is cordoned"
	case !live.Schedulable():
		return "it reports disk pressure, or no network"
	}
	return ""
}
