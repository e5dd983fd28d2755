package rules

import (
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// HoldLeft is the id of this finding.
const HoldLeft = "hold-left-behind"

var _ = register(rule{
	ID: HoldLeft, Order: 265, Stage: breaksLater, Find: findHoldsLeft,
	Meaning: "A rollout or reset that no longer runs still keeps health checks or the autoscaler off a node, or pods away from it.",
	Remedy:  "Finish the job, or remove the marks.",
})

// mayRun is true too of a job whose Lease could not be read, and if the records could not.
func mayRun(e *exam, owner state.Owner, name string) bool {
	var pool string
	if node, exists := e.Node(name); exists && e.PoolOf(node) != nil {
		pool = e.PoolOf(node).Name
	}
	return e.RecordsUnread != nil || slices.ContainsFunc(e.Jobs, func(j state.Job) bool {
		here := slices.Contains(j.Nodes, name) || (j.Kind == state.Rollouts.Name && slices.Contains(j.Pools, pool))
		return here && j.Kind == string(owner.Job()) && (j.State == state.JobRunning || j.State == state.JobUnknown || j.Lingers)
	})
}

func findHoldsLeft(e *exam) {
	spared := e.NodesWhere(func(n mco.Node) bool {
		owner := state.Owner(n.Annotations[state.SparedByKey])
		return owner != "" && !mayRun(e, owner, n.Name)
	})
	tainted := e.NodesWhere(func(n mco.Node) bool { return state.HasPendingTaint(n) && !mayRun(e, state.ByRollout, n.Name) })
	checks := mco.Filter(e.HealthChecks, func(check *machinev1.MachineHealthCheck) bool {
		holders := state.PausedFor(check)
		return len(holders) > 0 && !slices.ContainsFunc(holders, func(holder state.Owner) bool { return mayRun(e, holder, holder.Subject()) })
	})
	if len(spared)+len(tainted)+len(checks) == 0 {
		return
	}
	f := e.reportNodes(Warning, slices.Concat(spared, tainted), "A job that no longer runs still holds other controllers back")
	f.advise("A job that is resumed or aborted gives these back by itself. Otherwise remove them, unless a node is still rebooting or about to revert.")
	for _, check := range checks {
		f.about("machinehealthcheck", check.Name).show("machinehealthcheck/%s is paused, and remediates no machine", check.Name)
		f.run(e.Advice.Kube("annotate machinehealthchecks.machine.openshift.io -n {name} {name} {label}- {label}-",
			machineapi.Namespace, check.Name, state.HealthCheckPausedKey, state.PausedForKey))
	}
	for _, node := range spared {
		f.show("NodeHealthCheck and the autoscaler leave %s alone", node.Name)
		var steps []advice.Command
		if _, set := state.SparedWith(node)[state.ExcludeLabel]; set {
			steps = append(steps, e.Advice.Kube("label node {name} {label}-", node.Name, state.ExcludeLabel))
		}
		if _, set := state.SparedWith(node)[state.NoScaleDownKey]; set {
			steps = append(steps, e.Advice.Kube("annotate node {name} {label}-", node.Name, state.NoScaleDownKey))
		}
		f.run(append(steps, e.Advice.Kube("annotate node {name} {label}- {label}-", node.Name, state.SparedByKey, state.SparedWithKey))...)
	}
	if len(tainted) > 0 {
		f.show("pods avoid %s, for the taint %s", listNodes(tainted), state.PendingTaint)
		f.run(e.Advice.Kube("adm taint node {name...} oc-mco/update-pending-", mco.NodeNames(tainted)...))
	}
}
