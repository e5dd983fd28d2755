package decide

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// ErrNoVerdict is the outcome of a gate that could not be asked. The node does not pass, and the change is not to blame.
var ErrNoVerdict = errors.New("no answer")

// follow takes one node as far as the facts allow.
func (d *decider) follow(n *state.RolloutNode) {
	live := d.live[n.Name]
	triggered := d.Verb != state.Restart && live.Wants() == d.Destination(*n)
	switch {
	case n.Skip:
		return
	case n.State == state.Preparing && triggered:
		n.State = state.Moving
	case n.State == state.Pending && triggered && (d.Verb == state.Start || !needsReset(live)):
		// Someone else has moved it, and it still has to pass.
		n.State, n.Started = state.Moving, d.facts.Now
		if d.Verb == state.Undo {
			noteCordon(n, live)
		}
	}
	switch n.State {
	case state.Preparing:
		d.followPreparation(n, live)
	case state.Moving, state.Soaking, state.Gating:
		d.followMove(n, live)
	default:
		d.guard(n, live)
	}
}

func needsReset(live mco.Node) bool { return !live.Ready() || (live.Degraded() && !live.Updating()) }

func (d *decider) fail(n *state.RolloutNode, format string, args ...any) {
	moved := n.State != state.Preparing
	n.State, d.Culprit = state.NodeFailed, n.Name
	d.End(state.Failed, n.Name+" "+fmt.Sprintf(format, args...), d.facts.Now)
	if moved && d.Verb == state.Start {
		d.Blame = d.Reason
	}
}

// deadGrace lets a kubelet that was only restarted, or cut off from the API, report again.
const deadGrace = 20 * time.Second

// lateDeath is how long after a node has passed its death is put down to the change. Kubernetes takes a minute to notice.
const lateDeath = 5 * time.Minute

// died reports a node that has gone NotReady where no reboot is due. Only during a reboot does it get the whole timeout.
func (d *decider) died(n *state.RolloutNode, live mco.Node) bool {
	rebootDue := live.Rebooting() || (n.State == state.Moving && !n.NoReboot) || n.Rebooted
	return d.Verb != state.Undo && !rebootDue && !live.Ready() && !live.ReadyChanged().IsZero() && d.facts.Now.Sub(live.ReadyChanged()) > deadGrace
}

func notReadySince(live mco.Node) string {
	return fmt.Sprintf("has been NotReady since %s, and no reboot was due: %s",
		live.ReadyChanged().UTC().Format("15:04:05 MST"), cmp.Or(mco.PlainReason(live.Condition(corev1.NodeReady).Message), "it does not report"))
}

func (d *decider) overdue(n *state.RolloutNode, extra time.Duration) bool {
	return d.facts.Now.Sub(n.Started) > d.Strategy.NodeTimeout.Duration+extra
}

// guard watches a node that is not in flight.
func (d *decider) guard(n *state.RolloutNode, live mco.Node) {
	n.Down = n.State == state.Passed && !live.Ready() && (n.Down || !live.Spec.Unschedulable)
	switch {
	case d.Verb == state.Undo:
	case n.Down && d.died(n, live) && live.ReadyChanged().Sub(n.Ended) < lateDeath:
		d.fail(n, "had passed, but %s", notReadySince(live))
	case n.State != state.Pending && d.Verb == state.Start && live.Wants() != d.Destination(*n):
		d.stopForRetargeting(n, live)
	case live.Degraded() && n.State == state.Passed:
		d.fail(n, "had passed, and is now Degraded: %s", live.Reason())
	case live.Degraded() && !n.Excused:
		d.Culprit = n.Name
		d.End(state.Stopped, n.Name+", which this rollout has not touched, is Degraded: "+live.Reason(), d.facts.Now)
	}
}

func (d *decider) stopForRetargeting(n *state.RolloutNode, live mco.Node) {
	d.End(state.Stopped, "someone set the desiredConfig of "+n.Name+" to "+live.Wants().String(), d.facts.Now)
}

func (d *decider) followPreparation(n *state.RolloutNode, live mco.Node) {
	switch err, finished := d.facts.Finished[Task{n.Name, state.Preparing}]; {
	case err != nil:
		d.fail(n, "could not be prepared: %v", err)
	case live.Degraded():
		d.fail(n, "is Degraded: %s", live.Reason())
	case d.died(n, live):
		d.fail(n, "%s", notReadySince(live))
	case d.overdue(n, 0) && finished:
		d.fail(n, "could not be moved within %s: %s", d.Strategy.NodeTimeout.Duration, cmp.Or(d.moveObstacle(n), "its desiredConfig could not be set"))
	case d.overdue(n, 0):
		d.fail(n, "was not drained within %s", d.Strategy.NodeTimeout.Duration)
	}
}

func (d *decider) followMove(n *state.RolloutNode, live mco.Node) {
	if n.State == state.Moving && !d.followTask(n, live) {
		return
	}
	// An admin's cordon may have come just before ours, in which case only the node says so.
	n.KeepCordon = n.KeepCordon || state.CordonKeeper(live, d.facts.Now) == state.ByRollout
	if d.owesCordon(n, live) {
		d.FinishCordon = append(d.FinishCordon, n.Name)
	}
	// From the first Done, even one that does not count yet, a reboot makes the annotation stale.
	if n.Mark == "" && d.reportsDone(n, live) {
		n.Mark = markOf(live)
	}
	problem := d.healthProblem(n, live)
	switch report := state.SelfRevertOf(live); {
	case report != nil && report.Revision == d.Revision:
		d.fail(n, "%s", report.Summary())
	case d.Verb != state.Restart && live.Wants() != d.Destination(*n):
		d.stopForRetargeting(n, live)
	case live.Degraded() && d.Verb == state.Undo && !live.Updating() && !d.overdue(n, 0):
		n.State, n.Reset = state.Moving, true
	case live.Degraded() && d.Verb != state.Undo:
		d.fail(n, "is Degraded: %s", live.Reason())
	case d.died(n, live):
		d.fail(n, "%s", notReadySince(live))
	case n.State == state.Moving && problem != "":
		if d.overdue(n, 0) {
			d.fail(n, "has not passed within %s: %s", d.Strategy.NodeTimeout.Duration, problem)
		}
	default:
		d.followChecks(n, live, cmp.Or(problem, d.newlyDegraded))
	}
}

// followTask reports whether a move that the driver makes itself is out of the way.
func (d *decider) followTask(n *state.RolloutNode, live mco.Node) bool {
	if !n.Reset && d.Verb != state.Restart {
		return true
	}
	switch err, finished := d.facts.Finished[Task{n.Name, state.Moving}]; {
	case err != nil && n.Reset:
		d.fail(n, "could not be reset: %v", err)
	case err != nil:
		d.fail(n, "could not be restarted: %v", err)
	case !finished && d.overdue(n, 0) && d.Verb == state.Restart:
		d.fail(n, "is not back within %s: %s", d.Strategy.NodeTimeout.Duration, d.restartProblem(n, live))
	case finished && n.Reset:
		// It may have come back by itself, on the config that is being undone.
		n.Reset = false
		if live.Wants() != d.Destination(*n) {
			Release(n)
		}
		n.Started = d.facts.Now
	default:
		return finished
	}
	return false
}

func (d *decider) restartProblem(n *state.RolloutNode, live mco.Node) string {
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

func (d *decider) reportsDone(n *state.RolloutNode, live mco.Node) bool {
	return live.Done() && !live.Updating() && (d.Verb == state.Restart || live.Has() == d.Destination(*n))
}

// followChecks restarts the soak timer whenever the node has been unhealthy.
func (d *decider) followChecks(n *state.RolloutNode, live mco.Node, problem string) {
	mark := markOf(live)
	if !n.Healthy.IsZero() && n.Mark != mark {
		problem = cmp.Or(problem, "it has been NotReady or rebooted during the soak")
	}
	if d.awaitsVerdict(n, live, mark) {
		problem = cmp.Or(problem, "it has rebooted during the soak, and its daemon has yet to validate the disk")
	}
	if problem != "" {
		n.State, n.Healthy = state.Soaking, time.Time{}
		if d.overdue(n, d.Strategy.Soak.Duration) {
			d.fail(n, "has not passed within %s: %s", d.Strategy.NodeTimeout.Duration, problem)
		}
		return
	}
	if n.Healthy.IsZero() {
		n.State, n.Healthy, n.Mark = state.Soaking, d.facts.Now, mark
	}
	switch err, finished := d.facts.Finished[Task{n.Name, state.Gating}]; {
	case d.facts.Now.Sub(n.Healthy) < d.Strategy.Soak.Duration:
	case n.State == state.Soaking && (len(d.Strategy.AllGates()) > 0 || n.Armed):
		n.State = state.Gating
	case n.State == state.Gating && errors.Is(err, ErrNoVerdict):
		n.State, d.Culprit = state.NodeFailed, n.Name
		d.End(state.Stopped, fmt.Sprintf("%s has not passed %v", n.Name, err), d.facts.Now)
	case n.State == state.Gating && err != nil:
		d.fail(n, "failed %v", err)
	case n.State == state.Soaking || finished:
		started := n.Started
		Release(n)
		n.State, n.Started, n.Ended = state.Passed, started, d.facts.Now
		d.Lost = 0
	}
}

// awaitsVerdict keeps a Done from before a reboot from counting, until the node's task has had it confirmed.
func (d *decider) awaitsVerdict(n *state.RolloutNode, live mco.Node, mark string) bool {
	if err, finished := d.facts.Finished[Task{n.Name, state.Soaking}]; n.Rebooted && finished && err == nil {
		// It waits for one more step, so that a further reboot gets a new task.
		n.Rebooted = false
		return true
	}
	if bootID, _, _ := strings.Cut(n.Mark, " "); n.Mark != "" && bootID != live.BootID() {
		n.Rebooted, n.Mark = true, mark
	}
	return n.Rebooted
}

func (d *decider) healthProblem(n *state.RolloutNode, live mco.Node) string {
	switch {
	case !live.Ready():
		return "it is NotReady"
	case live.Draining() && live.DrainedByOperator():
		return "its daemon is still draining it"
	case !d.reportsDone(n, live):
		return "its daemon has not reported Done"
	case d.owesCordon(n, live):
		return "its cordon is not yet as it was before"
	case d.Verb == state.Undo || n.KeepCordon:
		// An impaired node is no better off with the bad config, and an admin has taken a cordoned one out of service.
	case live.Spec.Unschedulable:
		return "it is cordoned"
	case !live.Schedulable():
		return "it is " + WhyUnavailable(live)
	}
	return ""
}
