package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

const (
	unknownReason    = "unknown-reason"
	nodeUpdateFailed = "node-update-failed"
)

var _ = register(rule{
	ID: unknownReason, Order: 212, Stage: unexplained, Find: findUnexplained,
	Meaning: "Something is Degraded for a reason that no other finding knows, which is quoted. Or a pool does not start its update, for no visible reason. " +
		"Or a pool has been Degraded for `--stuck-after` while none of its Nodes is, as when a MachineConfigNode is stale.",
	Remedy: "Shows the log.",
	Explain: func(e *exam, _ string, nodes []mco.Node) {
		f := e.reportDegraded(nodes, "%s: Degraded, for a reason that doctor does not know", who(nodes))
		pointToDaemonLog(e, f, nodes[0])
	},
}, rule{
	ID: nodeUpdateFailed, Order: 185,
	Meaning: "A node is Degraded by one of the daemon's rarer errors. The finding gives its cause and what to check.",
	Remedy:  "Shows the log.",
	Explain: func(e *exam, cause string, nodes []mco.Node) {
		f := e.reportDegraded(nodes, "%s cannot update: %s", who(nodes), cause)
		nodeError(wholeReason(e, nodes[0])).advise(f)
		if containsAny(nodes[0].Reason(), "non-RHCOS", "non-CoreOS") {
			showOSSources(e, f, nodes)
		}
		if path, _ := matchFailedWrite(e, nodes[0], mco.PlainReason(nodes[0].Reason())); path != "" {
			showSourceOf(e, f, nodes, path)
		} else {
			showSourceOfSetting(e, f, nodes)
		}
		pointToDaemonLog(e, f, nodes[0])
	},
})

var bareStatus = pattern(`^"?exit status \d+"?$`)

func pointToDaemonLog(e *exam, f *Finding, node mco.Node) {
	isOtherError := func(line string) bool {
		return errorLine().MatchString(line) && !givesUp(line)
	}
	showLog(f, "the daemon's", logOfDaemon(e, node), isOtherError)
	if last := errorBeforeDegraded(logOfDaemon(e, node)); last != "" {
		f.show("the daemon's log says: %s", last)
		f.Summary = strings.Replace(f.Summary, "the message does not say why", "only its log says why", 1)
		nodeError(last).suggest(f, "its")
	} else if step := cmp.Or(lastLines(beforeDegraded(logOfDaemon(e, node), 1), 1, informs().MatchString)...); step != "" &&
		bareStatus().MatchString(node.Reason()) {
		f.show("the daemon's last step was: %s", step)
		nodeError(step).suggest(f, "its")
	} else if f.ID == unknownReason {
		showEarlierError(e, f, node)
	}
	if node.Current() != node.Desired() {
		showNewSources(e, f, []mco.Node{node})
	}
	f.advise("The daemon's log has the whole error.")
	f.run(daemonLog(e, node))
}

// findUnexplained keeps a failure that no other rule accounts for from being dropped.
func findUnexplained(e *exam) {
	for _, find := range []func(*exam, *mco.Pool){findStaleReports, findPoolFailures, findIdleController, findUnseenUpdate} {
		for _, pool := range e.Pools {
			find(e, pool)
		}
	}
}

// findStaleReports is for a pool that goes by MachineConfigNodes, which can say Degraded when the Node does not.
func findStaleReports(e *exam, pool *mco.Pool) {
	condition := mco.ConditionOf(pool, mcfgv1.MachineConfigPoolNodeDegraded)
	reasons := mco.ReasonsIn(condition.Message)
	// While another node is Degraded, the condition's age says nothing of this one.
	overdue := e.stuckSince(condition.LastTransitionTime) && !slices.ContainsFunc(e.members[pool], mco.Node.Degraded)
	var stale []mco.Node
	for name, reason := range sorted(reasons) {
		switch node, read := e.Node(name); {
		case !read || node.Degraded():
		case overdue && node.Done() && !node.UpdateInProgress():
			stale = append(stale, node)
		default:
			e.note("pool/%s still reports %s as degraded, though the node no longer is: %s", pool.Name, name, reason)
		}
	}
	if len(stale) == 0 {
		return
	}
	age := e.forHowLong(condition.LastTransitionTime.Time)
	f := e.reportNodes(Error, stale, "pool/%s has been Degraded%s, and still reports %s, whose Node is Done", pool.Name, age, who(stale))
	for _, node := range stale {
		f.about("pool", pool.Name).show("the pool says of %s: %s", node.Name, reasons[node.Name])
	}
	f.advise("If the node has only just recovered, the pool follows within a minute.")
	f.advise("Otherwise see whether its MachineConfigNode, which the daemon writes, still says NodeDegraded.")
	f.run(e.Advice.Kube("get machineconfignodes {name...} -o yaml", mco.NodeNames(stale)...))
	f.run(daemonLog(e, stale[0]))
}

func findPoolFailures(e *exam, pool *mco.Pool) {
	busy := slices.ContainsFunc(e.members[pool], func(n mco.Node) bool { return n.Degraded() || n.UpdateInProgress() })
	// These two only sum up other failures, and trail them by a few seconds.
	derived := []mcfgv1.MachineConfigPoolConditionType{mcfgv1.MachineConfigPoolNodeDegraded, mcfgv1.MachineConfigPoolDegraded}
	for _, kind := range derived {
		condition := mco.ConditionOf(pool, kind)
		trailing := e.Captured.Nodes && !e.Partial && (busy || !e.stuckSince(condition.LastTransitionTime))
		accounted := e.reported("pool", pool.Name) || mco.ConditionOf(pool, mcfgv1.MachineConfigPoolRenderDegraded).Type != "" || trailing
		if condition.Type != "" && !accounted {
			f := e.report(Error, "pool/%s is %s, for a reason that doctor does not know", pool.Name, kind).about("pool", pool.Name)
			f.show("%s: %s", kind, mco.PlainReason(condition.Reason+" "+condition.Message))
			f.advise("The controller's log has the whole error.")
			f.run(controllerLog(e))
		}
	}
}

// idleEvidence shows a controller that does not do its part. Between two
// nodes nothing moves for some seconds, so it looks only at a pool's first step.
func idleEvidence(e *exam, pool *mco.Pool) string {
	slots := slotsOf(e, pool)
	target, _ := e.Config(pool.Spec.Configuration.Name)
	began := mco.ConditionOf(pool, mcfgv1.MachineConfigPoolUpdating).LastTransitionTime
	waitsForOthers := pool.Spec.Paused || (pool.Name == mco.ArbiterPool && e.ArbiterFollowsMasters()) ||
		mco.ConditionOf(pool, "Building").Type != "" || e.Layered(pool.Name, e.members[pool]...)
	couldStart := !waitsForOthers && !slots.moving && !slots.full && len(slots.waiting) > 0 && len(slots.waiting) == len(e.members[pool]) &&
		!lacksNodes(e, pool)
	switch {
	case pool.Spec.Configuration.Name == "" && e.stuckSince(pool.CreationTimestamp):
		return "it has had no rendered config" + e.forHowLong(pool.CreationTimestamp.Time)
	case couldStart && e.stuckSince(began) && (target.CreationTimestamp.IsZero() || e.stuckSince(target.CreationTimestamp)):
		return "it has been Updating" + e.forHowLong(began.Time) + " and is below its maxUnavailable, but no node has been told to update"
	}
	return ""
}

func findIdleController(e *exam, pool *mco.Pool) {
	evidence := idleEvidence(e, pool)
	if evidence == "" || e.reported("pool", pool.Name) {
		return
	}
	f := e.report(Error, "pool/%s makes no progress, and nothing in it shows why", pool.Name).about("pool", pool.Name)
	f.show("%s", evidence)
	readControllerLog(e, f, pool.Name, "to watch", "to list", "lease", "resource lock")
	f.advise("See whether the controller runs.")
	f.run(controllerLog(e))
}

func lacksNodes(e *exam, pool *mco.Pool) bool {
	return (e.Partial || !e.Captured.Nodes) && len(e.members[pool]) < int(pool.Status.MachineCount)
}

// findUnseenUpdate is for a pool whose nodes were not all read, so that no other rule can judge its update.
func findUnseenUpdate(e *exam, pool *mco.Pool) {
	status, began := pool.Status, mco.ConditionOf(pool, mcfgv1.MachineConfigPoolUpdating).LastTransitionTime.Time
	if !lacksNodes(e, pool) || e.reported("pool", pool.Name) {
		return
	}
	counts := fmt.Sprintf("of its %s, %d are updated, %d unavailable and %d degraded", mco.Count(int(status.MachineCount), "node"),
		status.UpdatedMachineCount, status.UnavailableMachineCount, status.DegradedMachineCount)
	switch {
	case status.DegradedMachineCount > 0 || (status.UpdatedMachineCount == 0 && e.lasted(began, 6*e.StuckAfter)):
		f := e.report(Warning, "pool/%s does not get on with its update, and not all its nodes were read", pool.Name).about("pool", pool.Name)
		f.show("%s", counts)
		f.advise("The cause is on the nodes. Give doctor those too, with their pods and the PDBs.")
		f.run(e.Advice.Kube("get nodes,mcp -o yaml"))
	case isUpdating(pool):
		e.note("pool/%s is Updating%s, and not all its nodes were read; %s", pool.Name, e.forHowLong(began), counts)
	}
}
