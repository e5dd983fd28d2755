package rules

import (
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// FailedTarget is the id of this finding.
const FailedTarget = "failed-target"

var _ = register(rule{
	ID: "node-self-reverted", Order: 125, Find: findSelfReverts,
	Meaning: "A node has reverted an update by itself, and that config is still its pool's target, or the node could not put its OS back.",
	Remedy:  "Shows the node's journal of the boot that failed.",
}, rule{
	ID: FailedTarget, Order: 215, Find: findFailedTargets,
	Meaning: "A pool's target has failed in a rollout, or was undone, and its source is still in the cluster.",
	Remedy:  "`rollout undo`, if the rollout applied the source. Otherwise fix or withdraw the source.",
})

func findSelfReverts(e *exam) {
	for _, node := range e.Nodes {
		report := state.SelfRevertOf(node)
		if report == nil || e.PoolOf(node) == nil {
			continue
		}
		stopped := report.Incomplete != "" && !node.Done()
		if report.To != e.PoolOf(node).Spec.Configuration.Name && !stopped {
			continue
		}
		f := e.reportNodes(Error, []mco.Node{node}, "%s has reverted itself from %s to %s", node.Name, report.To, report.From)
		f.show("that was in revision %d, at %s", report.Revision, report.Time.UTC().Format("2006-01-02 15:04 MST"))
		for _, line := range report.Evidence {
			f.show("the node had found: %s", line)
		}
		f.advise("The node's journal says how the change took it down.")
		if stopped {
			f.show("its files are back, but not its OS: %s", report.Incomplete)
			f.advise("Its daemon is stopped, so that it cannot report Done on the wrong OS. Correct the OS with rpm-ostree and reset the node, or replace it.")
		}
		f.run(onNode(e, node, advice.Local("journalctl --no-pager -n 200 -b {name}", strings.ReplaceAll(report.BootID, "-", ""))))
	}
}

func findFailedTargets(e *exam) {
	for _, pool := range e.Pools {
		failure := state.FailureOf(e.Snapshot, pool, e.members[pool])
		if job, _ := pausedBy(e, pool); failure == nil || job.State == state.JobRunning {
			continue
		}
		f := e.report(Error, "The target of pool/%s, %s, has failed", pool.Name, pool.Spec.Configuration.Name).about("pool", pool.Name)
		f.show("%s", failure.Why)
		if pool.Spec.Paused {
			f.advise("Keep the pool paused, or the operator would send this config to every node.")
		} else {
			f.advise("The pool is not paused, so the operator sends this config to its nodes. Pause it first.")
			f.run(e.Advice.MCO("pool pause {name}", pool.Name))
		}
		adviseOnSource(e, f, pool, failure)
	}
}

func adviseOnSource(e *exam, f *Finding, pool *mco.Pool, failure *state.Failure) {
	if failure.Undoable {
		for _, source := range failure.Sources {
			kind, name := mco.SplitRef(source)
			f.about(strings.ToLower(kind), name)
		}
		f.advise("The undo takes the rollout back, and withdraws any MachineConfig that it applied. If the change was not at fault, run %s instead.",
			e.Advice.MCO("rollout resume pool/{name}", pool.Name))
		f.run(e.Advice.MCO("rollout undo pool/{name}", pool.Name))
		return
	}
	f.advise("Fix or withdraw its source, and the pool gets another target.")
	suspects := slices.DeleteFunc(sourcesOf(e, pool), func(c *mco.Config) bool { return !isNew(c, pool.Status.Configuration) })
	if len(suspects) != 1 {
		f.run(e.Advice.MCO("diff pool/{name}", pool.Name))
		return
	}
	command, _ := withdraw(e, f, pool, suspects[0])
	f.run(command)
}
