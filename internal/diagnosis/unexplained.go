package diagnosis

import (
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
	d.noteSlowUpdates()
	if condition := d.operatorCondition(); condition.Type != "" && len(d.findings) == 0 {
		f := d.report(UnknownReason, Error, "The machine-config operator is Degraded, and no pool or node shows why")
		f.about("clusteroperator", d.Operator.Name)
		f.show("%s: %s", condition.Reason, mco.PlainReason(condition.Message))
		f.advise("The operator's log has the whole error.")
		f.run(d.client("logs", "-n", mco.Namespace, "deployment/machine-config-operator", "--tail=100"))
	}
}

func (d *doctor) noteSlowUpdates() {
	for _, node := range d.NodesWhere(mco.Node.MidUpdate) {
		if since := node.PhaseSince(d.PoolOf(node)); node.Alive() && d.lasted(since, max(3*d.StuckAfter, time.Minute)) && !d.reported("node", node.Name) {
			d.note("%s has been updating%s with no error; see `%s`", node.Name, d.forHowLong(since), d.daemonLog(node))
		}
	}
}
