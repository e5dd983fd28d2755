package rules

import (
	"cmp"
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

var _ = register(rule{
	ID: "update-stalled", Order: 199, Stage: unexplained, Find: findStalledUpdates,
	Meaning: "A node that is Ready has been updating for three times `--stuck-after`, with no error in its annotations. The finding gives the error in " +
		"which the daemon's log ends. " +
		"Or a node was drained an hour ago, and is still going up and down.",
	Remedy: "Shows the daemon's log.",
})

// updatingSince falls back on the start of the pool's update, while no other node has finished it.
func updatingSince(e *exam, node mco.Node) time.Time {
	pool := e.PoolOf(node)
	if since := node.PhaseSince(pool); !since.IsZero() || pool == nil {
		return since
	} else if slices.ContainsFunc(e.members[pool], func(n mco.Node) bool { return n.Done() && n.Current() == node.Desired() }) {
		return time.Time{}
	}
	return mco.ConditionOf(pool, mcfgv1.MachineConfigPoolUpdating).LastTransitionTime.Time
}

func hasStalled(e *exam, node mco.Node) bool {
	// An update that pulls an OS takes minutes, whatever --stuck-after says.
	least := max(3*e.StuckAfter, 10*time.Minute)
	return node.MidUpdate() && node.Ready() && pastReboot(e, node) && e.lasted(updatingSince(e, node), least)
}

// findRebootLoops is for nodes that are never Ready, or NotReady, for long enough for the other rules.
func findRebootLoops(e *exam) {
	for _, node := range e.NodesWhere(mco.Node.MidUpdate) {
		_, drained := mco.LastWrite(node, ondisk.LastAppliedDrainKey)
		if !node.DrainedFor(node.Desired()) || node.Draining() || pastReboot(e, node) || e.reported("node", node.Name) ||
			!e.lasted(drained, max(6*e.StuckAfter, time.Hour)) {
			continue
		}
		f := e.reportNodes(Warning, []mco.Node{node}, "%s has been drained%s and is still not Done; it may be rebooting in a loop", node.Name,
			e.forHowLong(drained))
		f.show("its Ready condition has been %s only%s", node.Condition(corev1.NodeReady).Status, e.forHowLong(node.ReadyChanged()))
		f.advise("The cause is not known. The node's history lists its boots and their causes.")
		f.run(e.Advice.MCO("history node/{name}", node.Name))
	}
}

func findStalledUpdates(e *exam) {
	nodes := e.NodesWhere(func(n mco.Node) bool { return hasStalled(e, n) && !e.reported("node", n.Name) })
	draining, nodes := split(nodes, func(n mco.Node) bool { return containsAny(lastError(e, n), "when evicting", "when waiting for pod") })
	if len(draining) > 0 {
		reportSlowDrain(e, draining)
	}
	for cause, alike := range groupBy(nodes, func(n mco.Node) []string { return []string{stallCause(e, n).cause} }) {
		reportStall(e, alike, cause)
	}
	findRebootLoops(e)
}

// lastError is the one that the daemon's log ends in, or that its MachineConfigNode has, or "".
func lastError(e *exam, node mco.Node) string {
	return cmp.Or(endingError(ownLog(e, node)), reportedBy(e, node, "NodeDegraded", "ImagePulledFromRegistry"))
}

// stallCause is the zero value unless that error is known.
func stallCause(e *exam, node mco.Node) operatorError {
	if known := nodeError(lastError(e, node)); known.finding != noFinding {
		return known
	}
	return operatorError{}
}

func reportStall(e *exam, nodes []mco.Node, cause string) {
	f := e.reportNodes(Warning, nodes, "The update of %s makes no progress, and gives no error", who(nodes))
	for _, node := range nodes {
		f.show("%s has been updating%s with no error, and is %s", node.Name, e.forHowLong(updatingSince(e, node)), node.State())
	}
	showWaiting(e, f, nodes)
	if last := endingError(ownLog(e, nodes[0])); last != "" {
		f.show("the daemon's log ends in: %s", last)
	} else if last = lastError(e, nodes[0]); last != "" {
		f.show("machineconfignode/%s says: %s", nodes[0].Name, last)
	}
	if cause == "" {
		f.advise("The cause is not known. The end of the daemon's log says what it waits for, such as a slow pull.")
	} else {
		f.Severity, f.Summary = Error, "The update of "+who(nodes)+" makes no progress: "+cause
		stallCause(e, nodes[0]).advise(f)
	}
	f.advise("Do not reboot the node meanwhile.")
	f.run(daemonLog(e, nodes[0]))
}
