package rules

import (
	"slices"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/oc-mco/oc-mco/internal/mco"
)

var _ = register(rule{
	ID: "drain-would-block", Order: 430, Stage: beforeUpgrade, Find: func(e *exam) { findObstacles(e, true) },
	Meaning: "A PodDisruptionBudget can never allow an eviction, a pod is under two of them, or a deleted pod does not end.",
	Remedy:  "Add a replica, or relax the PDB.",
}, rule{
	ID: "drain-blocked-for-now", Order: 435, Stage: beforeUpgrade, Find: func(e *exam) { findObstacles(e, false) },
	Meaning: "A PodDisruptionBudget allows no eviction until more of its pods are healthy. It only warns during the first hour of that.",
	Remedy:  "Shows the pods.",
}, rule{
	ID: "no-room-for-pods", Order: 440, Stage: beforeUpgrade, Find: findShortages,
	Meaning: "Pods of a drained node fit on no other. That stalls the drain if a PodDisruptionBudget waits for them, and otherwise they are down for a while.",
	Remedy:  "Shows how full the node is.",
	Details: "Each node is drained alone, and so are the busiest nodes of a pool together, up to its `maxUnavailable`. Pods are placed by their requests, " +
		"node selectors, node affinities and tolerations. Pod affinities, spread constraints and the zones of volumes can only leave less room, and " +
		"preemption or an autoscaler may make more. A pod that is tied to its node by name counts only if a budget without an owner waits for it.",
}, rule{
	ID: "bare-pods-lost", Order: 445, Stage: beforeUpgrade, Find: findBarePods,
	Meaning: "A drain deletes pods that no controller starts again.",
	Remedy:  "Shows the pods of one node.",
})

// budgetGrace is about how long an upgrade takes to reach the first drain.
const budgetGrace = time.Hour

// drainedInUpgrade lists the nodes that the daemon drains. It drains none in a cluster with one master.
func drainedInUpgrade(e *exam, pools ...*mco.Pool) (names []string) {
	for _, pool := range pools {
		names = append(names, mco.NodeNames(mco.Filter(e.members[pool], func(n mco.Node) bool { return !n.SingleReplica() }))...)
	}
	return names
}

func nodesNamed(e *exam, names []string) (nodes []mco.Node) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if node, found := e.Node(name); found {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func findObstacles(e *exam, lasting bool) {
	u, drained := e.Upgrade, drainedInUpgrade(e, e.Pools...)
	if len(drained) == 0 && e.Captured.Nodes {
		return
	}
	if !u.BudgetsKnown {
		e.cannotCheck("whether a PodDisruptionBudget would hold up a drain, since they are not known")
	}
	if !u.AllPods {
		e.cannotCheck("pods under two budgets, bare pods and the room for evicted pods, beyond the pods that could be read")
	}
	if u.Drain == nil {
		return
	}
	for _, group := range u.Drain.Obstacles(drained) {
		if first := group[0]; lasting == (first.Permanent() || len(first.Budgets) == 0) {
			reportHeldPods(e, group)
		}
	}
	if count := u.Drain.VirtualMachines(); count > 0 {
		e.cannotCheck("whether the cluster's %s can migrate, which %s shows", mco.Count(count, "virtual machine"),
			e.Advice.Kube("get vmi --all-namespaces -o wide"))
	}
	for _, pdb := range u.Drain.Dormant() {
		if lasting && len(drained) > 0 && !e.reported("poddisruptionbudget", pdb.Namespace+"/"+pdb.Name) {
			f := reportBudget(e, nil, pdb)
			f.Impact = Warns
			f.show("it holds no pod now, only because they are not healthy")
			askOwner(e, f, pdb)
		}
	}
	if u.AllPods {
		return
	}
	for _, pdb := range mco.Filter(u.Drain.Unplaced(), func(pdb *mco.PDB) bool { return lasting == mco.NeverAllows(pdb) }) {
		f := reportBudget(e, nil, pdb)
		f.show("its pods were not read, so it is not known which nodes they hold")
		askOwner(e, f, pdb)
	}
}

func askOwner(e *exam, f *Finding, pdb *mco.PDB) {
	f.advise("Have its owner repair its pods, add a replica or allow an eviction.")
	f.run(e.Advice.Kube("get pods -n {name} -o wide --selector={text}", pdb.Namespace, selectorText(pdb.Spec.Selector)))
}

func reportHeldPods(e *exam, group []mco.Obstacle) {
	var names []string
	for _, obstacle := range group {
		names = append(names, obstacle.Pod.Spec.NodeName)
	}
	first, nodes := group[0], nodesNamed(e, names)
	var f *Finding
	if len(first.Budgets) == 1 {
		f = reportBudget(e, nodes, first.Budgets[0])
	} else {
		f = e.reportImpact(Stalls, nodes, "The drain of %s would not end: %s", who(nodes), first)
		showBudgets(f, first.Budgets...)
	}
	for _, obstacle := range group {
		f.Evidence = append(f.Evidence, "pod "+obstacle.Pod.Namespace+"/"+obstacle.Pod.Name+" is on "+obstacle.Pod.Spec.NodeName)
	}
	clearObstacle(e, f, first)
}

func reportBudget(e *exam, nodes []mco.Node, pdb *mco.PDB) (f *Finding) {
	name := pdb.Namespace + "/" + pdb.Name
	var since time.Time
	if condition := meta.FindStatusCondition(pdb.Status.Conditions, policyv1.DisruptionAllowedCondition); condition != nil {
		since = condition.LastTransitionTime.Time
	}
	switch {
	case mco.NeverAllows(pdb):
		f = e.reportImpact(Stalls, nodes, "PDB %s can never allow an eviction, with %s", name, limitOf(pdb))
	case e.lasted(since, budgetGrace):
		f = e.reportImpact(Stalls, nodes, "PDB %s allows no eviction until its pods recover, and they have not%s", name, e.forHowLong(since))
	default:
		f = e.reportImpact(Warns, nodes, "PDB %s allows no eviction for now, until its pods recover", name)
	}
	showBudgets(f, pdb)
	return f.about("poddisruptionbudget", name)
}

func findShortages(e *exam) {
	drain := e.Upgrade.Drain
	if drain == nil {
		return
	}
	var batches [][]string
	for _, pool := range e.Pools {
		nodes := drainedInUpgrade(e, pool)
		batches = slices.AppendSeq(batches, slices.Chunk(nodes, 1))
		if together := drain.Busiest(nodes, mco.MaxUnavailable(pool, len(e.members[pool]))); len(together) > 1 {
			batches = append(batches, together)
		}
	}
	byPool := map[*mco.Pool][]mco.Shortage{}
	for _, shortage := range drain.Shortages(e.Snapshot, batches) {
		pool := e.PoolOf(nodesNamed(e, shortage.Nodes[:1])[0])
		byPool[pool] = append(byPool[pool], shortage)
	}
	for _, pool := range e.Pools {
		if len(byPool[pool]) > 0 {
			reportShortages(e, pool, byPool[pool])
		}
	}
}

func reportShortages(e *exam, pool *mco.Pool, shortages []mco.Shortage) {
	stalled, others := split(shortages, func(s mco.Shortage) bool { return len(s.Stalled) > 0 })
	shortages = append(stalled, others...)
	var names []string
	for _, shortage := range shortages {
		names = append(names, shortage.Nodes...)
	}
	f := e.reportImpact(Warns, nodesNamed(e, names), "pool/%s has no room for its evicted pods, which would be down while their node updates", pool.Name)
	for _, shortage := range stalled {
		f.Impact, f.Summary = Stalls, "pool/"+pool.Name+" has no room for its evicted pods, and a drain would not end"
		f.show("the drain of %s stalls, since %s", shortage.Nodes[0], shortage.Stall())
	}
	for _, shortage := range shortages {
		f.show("without %s, no node has room for %s", mco.ListNames(shortage.Nodes), mco.ListNames(shortage.Pods))
	}
	f.advise("Add a node that these pods may run on, unless an autoscaler will, or free some room on the others.")
	if len(shortages[0].Nodes) > 1 {
		f.advise("A lower maxUnavailable is enough too.")
	}
	f.run(e.Advice.Kube("describe node {name}", shortages[0].Nodes[0]))
}

func findBarePods(e *exam) {
	drain := e.Upgrade.Drain
	if drain == nil {
		return
	}
	names := mco.Filter(drainedInUpgrade(e, e.Pools...), func(node string) bool { return len(drain.Lost(node)) > 0 })
	if len(names) == 0 {
		return
	}
	f := e.reportImpact(Warns, nodesNamed(e, names), "The drains would delete pods that no controller starts again")
	for _, node := range names {
		f.show("on %s: %s", node, mco.ListNames(drain.Lost(node)))
	}
	f.advise("Tell their owners, who can save their data and make them again afterwards. They hold up no drain.")
	f.run(e.Advice.Kube("get pods --all-namespaces -o wide --field-selector spec.nodeName={name}", names[0]))
}
