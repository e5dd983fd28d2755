package diagnosis

import (
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// checkUnexplained keeps a failure that no other check accounts for from being dropped.
func (d *doctor) checkUnexplained() {
	for _, pool := range d.Pools {
		for _, kind := range []mcfgv1.MachineConfigPoolConditionType{"ImageBuildDegraded", mcfgv1.MachineConfigPoolPinnedImageSetsDegraded, mcfgv1.MachineConfigPoolNodeDegraded, mcfgv1.MachineConfigPoolDegraded} {
			condition := mco.ConditionOf(pool, kind)
			// These two only sum up other failures, and trail them by a few seconds.
			derived := kind == mcfgv1.MachineConfigPoolNodeDegraded || kind == mcfgv1.MachineConfigPoolDegraded
			accounted := d.reported("pool", pool.Name) || mco.ConditionOf(pool, mcfgv1.MachineConfigPoolRenderDegraded).Type != "" || (d.Captured.Nodes && !d.Partial)
			if condition.Type != "" && (!derived || !accounted) {
				f := d.report(UnknownReason, Error, "pool/%s is %s, for a reason that is not a known one", pool.Name, kind)
				f.about("pool", pool.Name)
				f.show("%s: %s", kind, mco.PlainReason(condition.Reason+" "+condition.Message))
				f.advise("The controller's log has the whole error.")
				f.run(d.controllerLog())
			}
		}
	}
	d.noteStaleReports()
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
		if since := node.PhaseSince(d.PoolOf(node)); node.Alive() && d.lasted(since, max(3*d.StuckAfter, time.Minute)) && !d.reported("node", node.Name) {
			d.note("%s has been updating%s with no error; see %s", node.Name, d.forHowLong(since), d.daemonLog(node))
		}
	}
}

// noteStaleReports is for a pool that goes by MachineConfigNodes, which can say Degraded when the Node does not.
func (d *doctor) noteStaleReports() {
	for _, pool := range d.Pools {
		reasons := mco.ReasonsIn(mco.ConditionOf(pool, mcfgv1.MachineConfigPoolNodeDegraded).Message)
		for _, name := range keysOf(reasons) {
			if node, read := d.Node(name); read && !node.Degraded() {
				d.note("pool/%s still reports %s as degraded, though the node no longer is: %s", pool.Name, name, reasons[name])
			}
		}
	}
}
