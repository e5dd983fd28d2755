package rules

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

const leftoverDrain = "drain-without-update"

var _ = register(rule{
	ID: leftoverDrain, Order: 205, Find: findLeftoverDrains,
	Meaning: "A node is Done, but its `desiredDrain` annotation still asks for a drain, as after annotations were mended by hand.",
	Remedy:  "Withdraws the request, which also uncordons the node.",
})

// drainsForNothing relies on the daemon, which says Working before it asks for a drain, and asks for the uncordon before it says Done.
func drainsForNothing(e *exam, node mco.Node) bool {
	return node.Done() && node.DrainedByOperator() && !node.Rebooting() && node.Ready() &&
		!slices.ContainsFunc(e.Jobs, func(job state.Job) bool { return job.Locks(e.Snapshot, node) || slices.Contains(job.Nodes, node.Name) })
}

func findLeftoverDrains(e *exam) {
	nodes := e.NodesWhere(func(n mco.Node) bool { return drainsForNothing(e, n) && n.Damage() == nil })
	if len(nodes) == 0 {
		return
	}
	f := e.reportNodes(Error, nodes, "The controller drains %s for no update", who(nodes))
	f.advise("Withdraw the request in the annotation %s, and the controller stops evicting and uncordons the node.", ondisk.DesiredDrainKey)
	f.advise("An uncordon by hand does not end the drain, and no PDB needs a change. If someone has set the node to Done by hand, check it with %s.",
		showDrift(e, nodes))
	for _, node := range nodes {
		f.show("%s is Done on %s, but its desiredDrain is %s", node.Name, node.Current(), node.Annotations[ondisk.DesiredDrainKey])
	}
	for _, alike := range groupBy(nodes, func(n mco.Node) []string { return poolNames(e.poolsOf([]mco.Node{n})) }) {
		var steps []advice.Command
		for _, node := range alike {
			steps = append(steps, e.Advice.Kube("annotate node {name} --overwrite {label}=uncordon-{name}", node.Name, ondisk.DesiredDrainKey, node.Current()))
		}
		runReleasing(e, f, e.PoolOf(alike[0]), steps[0].Then(steps[1:]...), alike, func(node *corev1.Node) {
			node.Spec.Unschedulable = false
			delete(node.Annotations, ondisk.DesiredDrainKey)
		})
	}
	if len(f.Remedy) == 0 {
		f.run(controllerLog(e))
	}
}
