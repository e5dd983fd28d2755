package rules

import (
	"fmt"
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

var _ = register(rule{
	ID: "pool-status-stale", Order: 195, Stage: unexplained, Find: findStaleStatus,
	Meaning: "For longer than `--stuck-after`, a pool has said Updated while a node of it is on another config, or Updating while all its nodes are Done. " +
		"Or its counts are not those of its nodes.",
	Remedy: "Shows the controller's log.",
})

// lastChange is when an object was made, or one of the fields last written.
func lastChange(object metav1.Object, fields ...string) time.Time {
	times := []time.Time{object.GetCreationTimestamp().Time}
	for _, field := range fields {
		_, when := mco.LastWrite(object, field)
		times = append(times, when)
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

func findStaleStatus(e *exam) {
	for _, pool := range e.Pools {
		name, members := pool.Spec.Configuration.Name, e.members[pool]
		target, _ := e.Config(name)
		// The controller takes some seconds to follow a change to any of these.
		settled := func(n mco.Node) bool {
			times := []time.Time{lastChange(pool, "spec"), target.CreationTimestamp.Time, lastChange(n, "labels", "annotations", "unschedulable"),
				n.ReadyChanged()}
			return e.lasted(slices.MaxFunc(times, time.Time.Compare), max(e.StuckAfter, time.Minute))
		}
		left := mco.Filter(members, func(n mco.Node) bool {
			return n.Done() && n.Current() != name && settled(n) && !e.reported("node", n.Name)
		})
		allDone := len(members) > 0 && (!e.Partial || len(members) == int(pool.Status.MachineCount)) && !slices.ContainsFunc(members, func(n mco.Node) bool {
			return !n.Done() || n.Current() != name || !n.Schedulable() || n.Layered() || !settled(n)
		})
		switch updating := mco.ConditionOf(pool, mcfgv1.MachineConfigPoolUpdating); {
		case name == "" || pool.Spec.Paused:
		case len(left) > 0 && mco.ConditionOf(pool, mcfgv1.MachineConfigPoolUpdated).Type != "" && pool.Status.Configuration.Name == name:
			f := controllerFinding(e, pool, "pool/%s says Updated, but nothing moves %s to its config", pool.Name, who(left))
			f.about("node", mco.NodeNames(left)...)
			for _, node := range left {
				f.show("pool/%s says Updated on %s, but its node %s is still on %s", pool.Name, name, node.Name, node.Current())
			}
		case allDone && e.stuckSince(updating.LastTransitionTime) && e.OSConfigOf(pool.Name) == nil:
			f := controllerFinding(e, pool, "pool/%s says Updating, but all its nodes are Done", pool.Name)
			f.show("pool/%s has been Updating%s, and all its nodes are Done on %s", pool.Name, e.forHowLong(updating.LastTransitionTime.Time), name)
		}
		// A node that has just left the pool is no member, so all of them must have settled.
		if wrong := wrongCounts(e, pool); len(wrong) > 0 && !e.reported("pool", pool.Name) &&
			!slices.ContainsFunc(e.Nodes, func(n mco.Node) bool { return !settled(n) }) {
			f := controllerFinding(e, pool, "The counts of pool/%s disagree with its nodes", pool.Name)
			// A deleted node leaves no time behind.
			f.Severity = Warning
			f.Evidence = append(f.Evidence, wrong...)
			f.advise("If a node has only just been deleted, the pool follows within a minute.")
		}
	}
}

// wrongCounts allows for offline files that hold only some of the nodes.
func wrongCounts(e *exam, pool *mco.Pool) (wrong []string) {
	members, status := e.members[pool], pool.Status
	if !e.Captured.Nodes || len(status.Conditions) == 0 || slices.ContainsFunc(members, mco.Node.MidUpdate) {
		return nil
	}
	whole := !e.Partial || len(members) >= int(status.MachineCount)
	compare := func(field string, says int32, nodes []mco.Node, are string) {
		if len(nodes) > int(says) || (whole && len(nodes) < int(says)) {
			wrong = append(wrong, fmt.Sprintf("pool/%s says %s: %d, but has %s %s", pool.Name, field, says, mco.Count(len(nodes), "node"), are))
		}
	}
	compare("machineCount", status.MachineCount, members, "in it")
	if !e.Layered(pool.Name, members...) {
		updated := mco.Filter(members, func(n mco.Node) bool { return n.Done() && n.Current() == pool.Spec.Configuration.Name })
		compare("updatedMachineCount", status.UpdatedMachineCount, updated, "Done on its config")
	}
	// A pool that says NodeDegraded has the findings about that.
	if mco.ConditionOf(pool, mcfgv1.MachineConfigPoolNodeDegraded).Type == "" {
		compare("degradedMachineCount", status.DegradedMachineCount, mco.Filter(members, mco.Node.Degraded), "Degraded")
	}
	return wrong
}

// controllerFinding is for work that the controller has not done. If that is down, its finding is the one.
func controllerFinding(e *exam, pool *mco.Pool, summary string, args ...any) *Finding {
	if f := controllerDown(e); f != nil {
		return f
	}
	f := e.report(Error, summary, args...).about("pool", pool.Name)
	f.advise("The cause is not known. See whether the controller runs, and what it says of the pool.")
	f.run(controllerLog(e))
	return f
}

// controllerDown is the finding about the controller's pod, or nil.
func controllerDown(e *exam) *Finding {
	for _, f := range e.findingsOf(podDown) {
		if f.names("deployment", controllerName) {
			return f
		}
	}
	return nil
}
