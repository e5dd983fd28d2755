package rules

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

const drainBlocked = "drain-blocked"

var _ = register(rule{
	ID: drainBlocked, Order: 210, MatchOrder: 70, Find: findBlockedDrains,
	Meaning: "A PodDisruptionBudget, a webhook or a pod that does not end holds up a drain.",
	Remedy:  "Add a replica, or relax the PDB.",
	Details: "A drain is reported at once if a PDB could not allow an eviction even with every pod healthy. A PDB that is only used up for now " +
		"is a note at first, and a warning after 45 seconds. The same goes for a pod that is 45 seconds past its grace period. " +
		"A PDB stays a note while the pods that it waits for are starting and have not failed. One of Rook's is no error before `--stuck-after`. " +
		"Any drain is an error after `--stuck-after`, which is also how long a virtual machine gets to migrate.",
	Match: saying("failed to drain node", "failed to uncordon node", "failed to cordon"),
})

// evictionGrace lets a PDB that is briefly used up refill, and still reports within a minute.
const evictionGrace = 45 * time.Second

// Draining lists the nodes that wait for their pods to go.
func Draining(s *mco.Snapshot) []mco.Node {
	e := &exam{Facts: Facts{Snapshot: s}}
	return s.NodesWhere(func(n mco.Node) bool { return awaitsDrain(n) || failedToDrain(e, n) || mayDrainItself(n) })
}

// mayDrainItself is for a daemon before 4.11, whose annotations do not say when its drain is over.
func mayDrainItself(node mco.Node) bool {
	return node.Annotations[ondisk.DesiredDrainKey] == "" && node.MidUpdate() && node.Spec.Unschedulable && node.Ready()
}

func awaitsDrain(node mco.Node) bool { return node.Draining() && node.DrainedByOperator() }

func failedToDrain(e *exam, node mco.Node) bool {
	if !node.Degraded() {
		return false
	}
	id, _ := causeOf(e, node)
	return id == drainBlocked
}

func drainOverdue(e *exam, node mco.Node) bool {
	return failedToDrain(e, node) || e.lasted(node.CordonedAt(), e.StuckAfter) || (node.CordonedAt().IsZero() && hasStalled(e, node))
}

func findBlockedDrains(e *exam) {
	nodes := mco.Filter(Draining(e.Snapshot), func(n mco.Node) bool { return !drainsForNothing(e, n) })
	for _, node := range e.degraded[drainBlocked][""] {
		if read, _ := e.Node(node.Name); read.Node != node.Node && !slices.Contains(mco.NodeNames(nodes), node.Name) {
			nodes = append(nodes, node)
		}
	}
	// Each PDB, and each pod that does not end, is one cause.
	byCause := map[string][]mco.Obstacle{}
	var unknownCause, unjudged []mco.Node
	for _, node := range nodes {
		if slices.ContainsFunc(e.findingsOf(notReady), func(f *Finding) bool { return f.names("node", node.Name) }) {
			continue
		}
		obstacles := obstaclesOn(e, node)
		for _, obstacle := range obstacles {
			byCause[obstacle.Cause()] = append(byCause[obstacle.Cause()], obstacle)
		}
		switch {
		case len(obstacles) > 0, mayDrainItself(node), !node.Ready() && e.reported("node", node.Name):
		case drainOverdue(e, node):
			unknownCause = append(unknownCause, node)
		case node.CordonedAt().IsZero() && e.Pods == nil:
			unjudged = append(unjudged, node)
		}
	}
	if len(unjudged) > 0 {
		e.note("their pods were not read, so it is not known whether these drains are blocked: %s", listNodes(unjudged))
	}
	for _, obstacles := range sorted(byCause) {
		reportObstacles(e, obstacles)
	}
	if f := controllerDown(e); f != nil && len(unknownCause) > 0 {
		f.about("node", mco.NodeNames(unknownCause)...).show("as an effect: %s cannot finish draining", who(unknownCause))
	} else if len(unknownCause) > 0 {
		reportSlowDrain(e, unknownCause)
	}
}

// obstaclesOn only notes those that may yet go by themselves.
func obstaclesOn(e *exam, node mco.Node) (obstacles []mco.Obstacle) {
	overdue, budgets := drainOverdue(e, node), mco.BudgetsOf(e.PDBs)
	waited := e.lasted(node.CordonedAt(), evictionGrace) || (node.CordonedAt().IsZero() && e.Partial)
	for _, pod := range e.Pods[node.Name] {
		// A pod takes a moment to go even once its grace period is over.
		switch obstacle, blocks := budgets.ObstacleTo(pod, e.Now.Add(-evictionGrace)); {
		case !blocks || !mco.Drained(pod):
		case !overdue && refills(e, obstacle):
			e.note("%s is draining, and for now %s, whose other pods are still starting", node.Name, obstacle)
		case overdue || ((obstacle.Permanent() || waited) && !slices.ContainsFunc(obstacle.Budgets, mco.GuardsVM)):
			obstacles = append(obstacles, obstacle)
		default:
			e.note("%s is draining, and for now %s", node.Name, obstacle)
		}
	}
	return obstacles
}

func reportObstacles(e *exam, obstacles []mco.Obstacle) {
	first := obstacles[0]
	nodes := e.NodesWhere(func(n mco.Node) bool {
		return slices.ContainsFunc(obstacles, func(o mco.Obstacle) bool { return o.Pod.Spec.NodeName == n.Name })
	})
	f := e.reportNodes(Warning, nodes, "%s cannot drain: %s", who(nodes), first)
	if (first.Permanent() && !waitsForPeers(first)) || slices.ContainsFunc(nodes, func(n mco.Node) bool { return drainOverdue(e, n) }) {
		f.Severity = Error
	}
	showBudgets(f, first.Budgets...)
	for _, obstacle := range obstacles {
		node, _ := e.Node(obstacle.Pod.Spec.NodeName)
		f.show("pod %s/%s is on %s, which has been draining%s", obstacle.Pod.Namespace, obstacle.Pod.Name, node.Name, e.forHowLong(node.CordonedAt()))
	}
	showReasons(f, nodes)
	showWaiting(e, f, nodes)
	switch {
	case len(first.Budgets) == 0:
	case e.SingleNode() && len(e.Nodes) == 1:
		f.Summary += ", and the cluster has no other node"
		f.advise("No pod that the PDB waits for can run elsewhere, so this drain cannot end by itself.")
	case !slices.ContainsFunc(e.Nodes, takesPods) && !nodes[0].ControlPlane() && len(e.Nodes) > len(nodes):
		f.Summary += ", and no other node takes ordinary pods"
		f.advise("A replacement has nowhere to run, so first add a worker, or bring another back into service.")
	}
	clearObstacle(e, f, first)
}

func takesPods(node mco.Node) bool {
	return node.Schedulable() && !slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Effect == corev1.TaintEffectNoSchedule })
}

func showBudgets(f *Finding, budgets ...*mco.PDB) {
	for _, pdb := range budgets {
		f.show("PDB %s/%s needs %d healthy, has %d of %d, and allows %s", pdb.Namespace, pdb.Name,
			pdb.Status.DesiredHealthy, pdb.Status.CurrentHealthy, pdb.Status.ExpectedPods, mco.Count(int(pdb.Status.DisruptionsAllowed), "eviction"))
	}
}

var refusedPod = pattern(`(?:evicting|waiting for) pods?[/ ]"([a-z0-9.-]+)"(?: (?:-n|in namespace) "([a-z0-9-]+)")?`)

// refusalOf is the last answer to an eviction or a cordon. Before 4.11 the daemon drains by itself.
func refusalOf(e *exam, node mco.Node) string {
	log, texts := logOf(e, controllerName)+ownLog(e, node), []string{"when evicting", "when waiting for pod", "cordon failed", "failed to cordon"}
	// The error that ends a try says only that its time is up, and the lines before it say why.
	answers := lastLines(log, 1, func(line string) bool {
		return containsAny(line, texts...) && (!strings.Contains(line, "when evicting") || !strings.Contains(line, "global timeout"))
	})
	return cmp.Or(cmp.Or(answers...), lastKnown(inADrain, log, texts...), reportedBy(e, node, "Drained"), mco.PlainReason(node.Reason()))
}

func reportSlowDrain(e *exam, nodes []mco.Node) {
	f := e.reportDegraded(nodes, "%s cannot finish draining", who(nodes))
	f.ID = drainBlocked
	for _, node := range mco.Filter(nodes, func(n mco.Node) bool { return !n.Degraded() }) {
		if node.Spec.Unschedulable {
			f.show("%s has been draining%s", node.Name, e.forHowLong(node.CordonedAt()))
		} else {
			f.show("%s has asked for a drain, and is not even cordoned", node.Name)
			f.advise("The controller does the cordon, so see whether it runs.")
		}
	}
	showWaiting(e, f, nodes)
	showControllerLog(e, f, append(mco.NodeNames(nodes), "when evicting", "when waiting for pod", "cordon failed")...)
	f.run(controllerLog(e))
	if strings.Contains(nodes[0].Reason(), "failed to uncordon") {
		f.Summary = who(nodes) + " cannot be uncordoned, as the controller does not answer"
		f.advise("See whether the controller runs.")
		return
	}
	refusal, allRead := refusalOf(e, nodes[0]), e.Pods != nil && !e.Partial
	known, next := lookUp(inADrain, refusal), e.Advice.Kube("get pdb --all-namespaces")
	switch blamesBudget := known.step == "" || strings.Contains(known.cause, "disruption budget"); {
	case blamesBudget && allRead:
		known = operatorError{}
		f.advise("No PDB holds a pod now. The controller's log says what does, such as a webhook or a long grace period.")
	case blamesBudget:
		for _, pdb := range mco.Filter(e.PDBs, mco.AllowsNone) {
			f.show("PDB %s/%s allows no eviction, and may be the cause", pdb.Namespace, pdb.Name)
		}
		f.advise("Not all pods and PDBs could be read.")
		if known.step == "" {
			f.advise("Look for a PDB that allows no disruption; the controller's log names the pod.")
		}
	case strings.Contains(known.cause, "webhook"):
		next = e.Advice.Kube("get validatingwebhookconfigurations,mutatingwebhookconfigurations")
	default:
		next = e.Advice.Kube("get pods --all-namespaces --field-selector spec.nodeName={name}", nodes[0].Name)
	}
	if known.step != "" {
		f.Summary += known.because()
		known.advise(f)
		if !strings.Contains(strings.Join(f.Evidence, "\n"), refusal) {
			f.show("the drain's last error is: %s", refusal)
		}
		if strings.Contains(known.cause, "webhook") {
			nameRefuser(e, f, refusal)
		}
		// A webhook that is down refuses whichever pod comes first.
		if pod := refusedPod().FindStringSubmatch(refusal); pod != nil && !strings.Contains(refusal, "failed calling webhook") {
			f.about("pod", pod[1]).Summary += " (pod " + strings.TrimPrefix(pod[2]+"/", "/") + pod[1] + ")"
		}
	}
	f.advise("Never edit the drain annotations: the node would reboot undrained.")
	f.run(next)
}
