package rules

import (
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

const uncordonWaits = "uncordon-not-applied"

var _ = register(rule{
	ID: uncordonWaits, Order: 207, Find: findWaitingUncordons,
	Meaning: "The daemon has asked for an uncordon, and the controller has not applied it within `--stuck-after`.",
	Remedy:  "Shows the controller's log.",
})

// waitsForUncordon leaves out a node whose daemon has given up waiting, which is Degraded.
func waitsForUncordon(e *exam, node mco.Node) bool {
	if !node.Draining() || node.DrainedByOperator() || !node.Ready() || node.Degraded() {
		return false
	}
	since := slices.MaxFunc([]time.Time{lastChange(node, ondisk.DesiredDrainKey), node.CordonedAt(), node.ReadyChanged()}, time.Time.Compare)
	// The controller waits five seconds before it acts on a request.
	return e.lasted(since, max(e.StuckAfter, 10*time.Second))
}

func findWaitingUncordons(e *exam) {
	nodes := e.NodesWhere(func(n mco.Node) bool { return waitsForUncordon(e, n) })
	if len(nodes) == 0 {
		return
	}
	f := controllerDown(e)
	if f == nil {
		f = e.reportNodes(Error, nodes, "The controller has not applied the uncordon of %s", who(nodes))
		f.advise("See whether the controller runs, and whether a webhook or policy refuses its change to the Node.")
		f.advise("An uncordon by hand does not end the wait, since the daemon goes by the annotation %s.", ondisk.LastAppliedDrainKey)
		f.run(controllerLog(e))
	}
	for _, node := range nodes {
		f.about("node", node.Name).show("%s has the desiredDrain %s, and the lastAppliedDrain %q", node.Name,
			node.Annotations[ondisk.DesiredDrainKey], node.Annotations[ondisk.LastAppliedDrainKey])
	}
	showWaiting(e, f, nodes)
	readControllerLog(e, f, append(mco.NodeNames(nodes), "cordon failed")...)
}
