package rules

import (
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

var _ = register(rule{
	ID: "update-stalled", Order: 199, Stage: unexplained, Find: findStalledUpdates,
	Meaning: "A node that is Ready has been updating for three times `--stuck-after`, with no error.",
	Remedy:  "Shows the daemon's log.",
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

func findStalledUpdates(e *exam) {
	nodes := e.NodesWhere(func(n mco.Node) bool { return hasStalled(e, n) && !e.reported("node", n.Name) })
	if len(nodes) == 0 {
		return
	}
	f := e.reportNodes(Warning, nodes, "The update of %s makes no progress, and gives no error", who(nodes))
	for _, node := range nodes {
		f.show("%s has been updating%s with no error, and is %s", node.Name, e.forHowLong(updatingSince(e, node)), node.State())
	}
	showWaiting(e, f, nodes)
	f.advise("The cause is not known. The end of the daemon's log says what it waits for, such as a slow pull. Do not reboot the node meanwhile.")
	f.run(daemonLog(e, nodes[0]))
}
