package rules

import (
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

const atMaxUnavailable = "rollout-budget-exhausted"

var _ = register(rule{
	ID: atMaxUnavailable, Order: 230, Find: findPoolsAtMaxUnavailable,
	Meaning: "An update waits only for nodes that are cordoned or down for other reasons.",
	Remedy:  "Uncordon the nodes, or finish the job that cordoned them.",
})

// slots is how the node controller sees a pool.
type slots struct {
	maxUnavailable int
	// waiting nodes have not been told to update. Idle ones are out of service with no update or failure to blame.
	waiting, idle []mco.Node
	// moving says that some node is on its way, and full that the pool is at its maxUnavailable.
	moving, full bool
}

func slotsOf(e *exam, pool *mco.Pool) slots {
	target := pool.Spec.Configuration.Name
	s := slots{maxUnavailable: mco.MaxUnavailable(pool, len(e.members[pool]))}
	used, image := 0, e.ImageOf(pool)
	for _, node := range e.members[pool] {
		failing := node.Degraded() && node.Current() != node.Desired()
		if !node.Schedulable() || (!node.Done() && !failing) || (failing && node.Desired() == target) {
			used++
		}
		young := !node.CreationTimestamp.IsZero() && !e.stuckSince(node.CreationTimestamp)
		joining := young && (node.Current() == "" || (!node.Ready() && !node.Spec.Unschedulable))
		// A node that was down before it was told to update is not moving.
		stranded := node.MidUpdate() && !node.Ready() && !downForUpdate(node)
		job, _ := jobAt(e, node)
		s.moving = s.moving || (node.MidUpdate() && !stranded) || joining || (!node.Schedulable() && (leaving(e, node) || job.State == state.JobRunning))
		if node.Done() && (node.Current() != target || (image.Ready() && image.Differs(node.Image()))) {
			s.waiting = append(s.waiting, node)
		}
		if !joining && !node.Degraded() && (stranded || node.Current() == "" || (node.Done() && !node.Schedulable())) {
			s.idle = append(s.idle, node)
		}
	}
	s.full = used >= s.maxUnavailable
	return s
}

// leaving reports a node that is being drained in order to be removed.
func leaving(e *exam, node mco.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == "ToBeDeletedByClusterAutoscaler" }) ||
		slices.ContainsFunc(e.Machines, func(m *machinev1.Machine) bool {
			return m.DeletionTimestamp != nil && m.Status.NodeRef != nil && m.Status.NodeRef.Name == node.Name
		})
}

// showWaiting says what waits for the nodes, so that no finding of its own has to.
func showWaiting(e *exam, f *Finding, nodes []mco.Node) {
	for _, pool := range e.poolsOf(nodes) {
		if s := slotsOf(e, pool); s.full && len(s.waiting) > 0 && !pool.Spec.Paused {
			f.show("pool/%s is at its maxUnavailable of %d, so %s cannot start to update", pool.Name, s.maxUnavailable, who(s.waiting))
		}
	}
}

func findPoolsAtMaxUnavailable(e *exam) {
	for _, pool := range e.Pools {
		s := slotsOf(e, pool)
		canGoOn := !s.full && slices.ContainsFunc(s.waiting, mco.Node.Schedulable)
		switch {
		case !slices.ContainsFunc(s.idle, func(n mco.Node) bool { return !hasOwnFinding(e, n) }):
		case pool.Spec.Paused || s.moving || canGoOn:
		case len(s.waiting) > 0 || pool.Spec.Configuration.Name != pool.Status.Configuration.Name:
			reportIdleNodes(e, pool, s)
		case s.full:
			e.note("pool/%s could not start an update now, since these are out of service: %s", pool.Name, listNodes(s.idle))
			if cordoned := mco.Filter(s.idle, func(n mco.Node) bool { return n.Spec.Unschedulable }); len(cordoned) > 0 && isUpdating(pool) {
				e.note("pool/%s says Updating only because these are cordoned: %s", pool.Name, listNodes(cordoned))
			}
		}
	}
}

// hasOwnFinding reports a node that only looks as if it were out of service for other reasons.
func hasOwnFinding(e *exam, node mco.Node) bool {
	return waitsForCertificate(e, node) || drainsForNothing(e, node) || waitsForUncordon(e, node) || downForConfig(e, node) || lacksGuard(e, node)
}

func reportIdleNodes(e *exam, pool *mco.Pool, s slots) {
	f := e.reportNodes(Error, s.idle, "pool/%s cannot finish its update, with %s out of service for other reasons", pool.Name, who(s.idle))
	f.show("its maxUnavailable is %d; still to update: %s", s.maxUnavailable, mco.Count(len(s.waiting), "node"))
	f.advise("Repair those nodes, or uncordon them if whoever cordoned them agrees. The update then goes on, with its drains and reboots.")
	var cordoned []mco.Node
	for _, node := range s.idle {
		if !node.Ready() || !node.Spec.Unschedulable {
			f.show("%s %s", node.Name, impairment(node))
			f.run(e.Advice.Kube("describe node {name}", node.Name))
			continue
		}
		showCordon(e, f, node)
		if job, ours := jobAt(e, node); ours {
			f.advise("%s. Finish that in place of uncordoning %s.", job.Summary(), node.Name)
			f.run(job.Next)
		} else if heldBySRIOV(node) {
			leaveToSRIOV(e, f, node)
		} else {
			cordoned = append(cordoned, node)
		}
	}
	if len(cordoned) > 0 {
		uncordon := e.Advice.Kube("adm uncordon {name...}", mco.NodeNames(cordoned)...)
		runReleasing(e, f, pool, uncordon, cordoned, func(node *corev1.Node) { node.Spec.Unschedulable = false })
	}
	if !slices.ContainsFunc(e.members[pool], mco.Node.ControlPlane) {
		f.advise("With spare capacity, raising the pool's maxUnavailable lets the others go first.")
	}
}

func showCordon(e *exam, f *Finding, node mco.Node) {
	f.show("%s has been cordoned%s%s", node.Name, e.forHowLong(node.CordonedAt()), lastWriter(node, "unschedulable"))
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
