package rules

import (
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// checkUnexplained keeps a failure that no other check accounts for from being dropped.
func (d *doctor) checkUnexplained() {
	d.checkStaleReports()
	for _, pool := range d.Pools {
		for _, kind := range []mcfgv1.MachineConfigPoolConditionType{"ImageBuildDegraded", mcfgv1.MachineConfigPoolPinnedImageSetsDegraded, mcfgv1.MachineConfigPoolNodeDegraded, mcfgv1.MachineConfigPoolDegraded} {
			condition := mco.ConditionOf(pool, kind)
			// These two only sum up other failures, and trail them by a few seconds.
			derived := kind == mcfgv1.MachineConfigPoolNodeDegraded || kind == mcfgv1.MachineConfigPoolDegraded
			busy := slices.ContainsFunc(d.members[pool], func(n mco.Node) bool { return n.Degraded() || n.UpdateInProgress() })
			trailing := d.Captured.Nodes && !d.Partial && (busy || !d.lasted(condition.LastTransitionTime.Time, d.StuckAfter))
			accounted := d.reported("pool", pool.Name) || mco.ConditionOf(pool, mcfgv1.MachineConfigPoolRenderDegraded).Type != "" || trailing
			if condition.Type != "" && (!derived || !accounted) {
				f := d.report(UnknownReason, Error, "pool/%s is %s, for a reason that is not a known one", pool.Name, kind)
				f.about("pool", pool.Name)
				f.show("%s: %s", kind, mco.PlainReason(condition.Reason+" "+condition.Message))
				f.advise("The controller's log has the whole error.")
				f.run(d.controllerLog())
			}
		}
	}
	d.noteSlowUpdates()
	d.checkStandstills()
	condition := d.operatorCondition()
	explained := condition.Reason == daemonFailed || (len(d.findings) > 0 && containsAny(condition.Reason+condition.Message, "RequiredPoolsFailed", "syncRequiredMachineConfigPools"))
	if condition.Type != "" && !explained && (!d.Driven[mco.MasterPool] || !mco.BlamesPause(condition, mco.MasterPool)) {
		f := d.report(UnknownReason, Error, "The machine-config operator is Degraded, and no pool or node shows why")
		f.about("clusteroperator", d.Operator.Name)
		f.show("%s: %s", condition.Reason, mco.PlainReason(condition.Message))
		f.advise("The operator's log has the whole error.")
		f.run(d.Advice.Kube("logs -n {name} deployment/machine-config-operator --tail=100", mco.Namespace))
	}
}

// checkStandstills finds a controller that does not do its part. Between two
// nodes nothing moves for some seconds, so it looks only at a pool's first step.
func (d *doctor) checkStandstills() {
	for _, pool := range d.Pools {
		state := d.allowanceOf(pool)
		target, _ := d.Config(pool.Spec.Configuration.Name)
		began := mco.ConditionOf(pool, mcfgv1.MachineConfigPoolUpdating).LastTransitionTime.Time
		waitsForOthers := pool.Spec.Paused || (pool.Name == mco.ArbiterPool && d.ArbiterFollowsMasters()) || mco.ConditionOf(pool, "Building").Type != "" || slices.ContainsFunc(d.members[pool], mco.Node.Layered)
		var evidence string
		switch {
		case d.reported("pool", pool.Name):
		case pool.Spec.Configuration.Name == "" && d.lasted(pool.CreationTimestamp.Time, d.StuckAfter):
			evidence = "it has had no rendered config" + d.forHowLong(pool.CreationTimestamp.Time)
		case !waitsForOthers && !state.moving && !state.exhausted && len(state.waiting) > 0 && len(state.waiting) == len(d.members[pool]) &&
			d.lasted(began, d.StuckAfter) && (target.CreationTimestamp.IsZero() || d.lasted(target.CreationTimestamp.Time, d.StuckAfter)):
			evidence = "it has been Updating" + d.forHowLong(began) + " with room to spare, and no node has been told to update"
		}
		if evidence != "" {
			f := d.report(UnknownReason, Error, "pool/%s stands still, and nothing in it shows why", pool.Name)
			f.about("pool", pool.Name)
			f.show("%s", evidence)
			f.advise("See whether the controller runs.")
			f.run(d.controllerLog())
		}
	}
}

func (d *doctor) noteSlowUpdates() {
	for _, node := range d.NodesWhere(mco.Node.MidUpdate) {
		if since := node.PhaseSince(d.PoolOf(node)); node.Ready() && d.lasted(since, max(3*d.StuckAfter, time.Minute)) && !d.reported("node", node.Name) {
			d.note("%s has been updating%s with no error; see %s", node.Name, d.forHowLong(since), d.daemonLog(node))
		}
	}
}

// checkStaleReports is for a pool that goes by MachineConfigNodes, which can say Degraded when the Node does not.
func (d *doctor) checkStaleReports() {
	for _, pool := range d.Pools {
		condition := mco.ConditionOf(pool, mcfgv1.MachineConfigPoolNodeDegraded)
		since, reasons := condition.LastTransitionTime.Time, mco.ReasonsIn(condition.Message)
		// While another node is Degraded, the condition's age says nothing of this one.
		overdue := d.lasted(since, d.StuckAfter) && !slices.ContainsFunc(d.members[pool], mco.Node.Degraded)
		var stale []mco.Node
		for _, name := range keysOf(reasons) {
			switch node, read := d.Node(name); {
			case !read || node.Degraded():
			case overdue && node.Done() && !node.UpdateInProgress():
				stale = append(stale, node)
			default:
				d.note("pool/%s still reports %s as degraded, though the node no longer is: %s", pool.Name, name, reasons[name])
			}
		}
		if len(stale) == 0 {
			continue
		}
		f := d.report(UnknownReason, Error, "pool/%s has been Degraded%s, and still reports %s, whose Node is Done", pool.Name, d.forHowLong(since), who(stale))
		d.aboutNodes(f, stale)
		f.about("pool", pool.Name)
		for _, node := range stale {
			f.show("the pool says of %s: %s", node.Name, reasons[node.Name])
		}
		f.advise("If the node has only just recovered, the pool follows within a minute. Otherwise see whether its MachineConfigNode, which the daemon writes, still says NodeDegraded.")
		f.run(d.Advice.Kube("get machineconfignodes {name...} -o yaml", mco.NodeNames(stale)...))
		f.run(d.daemonLog(stale[0]))
	}
}
