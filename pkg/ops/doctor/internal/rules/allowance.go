package rules

import (
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// allowance is how the node controller sees a pool.
type allowance struct {
	limit int
	// waiting nodes have not been told to update. Idle ones are out of service with no update or failure to blame.
	waiting, idle     []mco.Node
	moving, exhausted bool
}

func (d *doctor) allowanceOf(pool *mco.Pool) allowance {
	members, target := d.members[pool], pool.Spec.Configuration.Name
	state, used := allowance{limit: mco.MaxUnavailable(pool, len(members))}, 0
	for _, node := range members {
		failing := node.Degraded() && node.Current() != node.Desired()
		if !node.Schedulable() || (!node.Done() && !failing) || (failing && node.Desired() == target) {
			used++
		}
		young := !node.CreationTimestamp.IsZero() && !d.lasted(node.CreationTimestamp.Time, d.StuckAfter)
		joining := young && (node.Current() == "" || (!node.Ready() && !node.Spec.Unschedulable))
		// A node that was down before it was told to update is not moving.
		stranded := node.MidUpdate() && !node.Ready() && !tookDown(node)
		state.moving = state.moving || (node.MidUpdate() && !stranded) || joining || (!node.Schedulable() && d.leaving(node))
		if node.Done() && node.Current() != target {
			state.waiting = append(state.waiting, node)
		}
		if !joining && !node.Degraded() && (stranded || node.Current() == "" || (node.Done() && !node.Schedulable())) {
			state.idle = append(state.idle, node)
		}
	}
	state.exhausted = used >= state.limit
	return state
}

// leaving reports a node that is being drained in order to be removed.
func (d *doctor) leaving(node mco.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == "ToBeDeletedByClusterAutoscaler" }) ||
		slices.ContainsFunc(d.Machines, func(m *machinev1.Machine) bool {
			return m.DeletionTimestamp != nil && m.Status.NodeRef != nil && m.Status.NodeRef.Name == node.Name
		})
}

func (d *doctor) checkAllowances() {
	for _, pool := range d.Pools {
		state := d.allowanceOf(pool)
		canGoOn := !state.exhausted && slices.ContainsFunc(state.waiting, mco.Node.Schedulable)
		switch behind := len(state.waiting) > 0 || pool.Spec.Configuration.Name != pool.Status.Configuration.Name; {
		case pool.Spec.Paused || len(state.idle) == 0 || state.moving || canGoOn:
		case behind:
			d.budgetExhausted(pool, state)
		case state.exhausted:
			d.note("pool/%s could not start an update now, since these are out of service: %s", pool.Name, mco.ListNames(mco.NodeNames(state.idle)))
		}
	}
}

func (d *doctor) budgetExhausted(pool *mco.Pool, state allowance) {
	f := d.report(BudgetExhausted, Error, "pool/%s cannot finish its update, with %s out of service for other reasons", pool.Name, who(state.idle))
	d.aboutNodes(f, state.idle)
	f.show("the pool allows %d unavailable; still to update: %s", state.limit, mco.Count(len(state.waiting), "node"))
	var cordoned []mco.Node
	for _, node := range state.idle {
		if node.Ready() && node.Spec.Unschedulable {
			manager, _ := mco.LastWrite(node, "unschedulable")
			f.show("%s has been cordoned%s%s", node.Name, d.forHowLong(node.CordonedAt()), by(manager))
			cordoned = append(cordoned, node)
			continue
		}
		f.show("%s %s", node.Name, impairment(node))
		f.run(d.Advice.Kube("describe node {name}", node.Name))
	}
	f.advise("Repair those nodes, or uncordon them if whoever cordoned them agrees. The update then goes on, with its drains and reboots.")
	if len(cordoned) > 0 {
		uncordon := d.Advice.Kube("adm uncordon {name...}", mco.NodeNames(cordoned)...)
		d.runReleasing(f, pool, uncordon, cordoned, func(node *corev1.Node) { node.Spec.Unschedulable = false })
	}
	if !slices.ContainsFunc(d.members[pool], mco.Node.ControlPlane) {
		f.advise("With spare capacity, raising the pool's maxUnavailable lets the others go first.")
	}
}

func impairment(node mco.Node) string {
	switch {
	case !node.Ready():
		return "is NotReady"
	case node.Current() == "":
		return "has never reported a config"
	case node.Condition(corev1.NodeDiskPressure).Status == corev1.ConditionTrue:
		return "has disk pressure"
	}
	return "reports a disk or network problem"
}

func by(manager string) string {
	if manager == "" {
		return ""
	}
	return ", by " + manager
}
