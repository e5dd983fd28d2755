package rules

import (
	"cmp"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

var _ = register(rule{
	ID: "upgrade-under-way", Order: 400, Stage: beforeUpgrade, Find: findUpgradeUnderWay,
	Meaning: "Another upgrade has not finished.",
	Remedy:  "Shows how far it is.",
}, rule{
	ID: "job-unfinished", Order: 405, Stage: beforeUpgrade, Find: findUnfinishedJobs,
	Meaning: "A rollout, reset or other job of this plugin has not finished. An upgrade changes the targets under it.",
	Remedy:  "Finish the job.",
}, rule{
	ID: "pool-degraded", Order: 410, Stage: beforeUpgrade, Find: findDegradedPools,
	Meaning: "A pool is Degraded, and no other finding says why. That blocks a minor upgrade and stalls any other, even if the pool is paused.",
	Remedy:  "Shows the pool.",
}, rule{
	ID: "pool-unfinished", Order: 415, Stage: beforeUpgrade, Find: findUnfinishedPools,
	Meaning: "A pool is still updating. Before 4.16 that blocks a minor upgrade.",
	Remedy:  "Shows how far it is.",
}, rule{
	ID: "node-unavailable", Order: 420, Stage: beforeUpgrade, Find: findUnavailableNodes,
	Meaning: "A node is cordoned or not ready. The operator does not update it, and it counts against its pool's `maxUnavailable`.",
	Remedy:  "Shows the node.",
})

func findUpgradeUnderWay(e *exam) {
	if !e.upgrading() {
		return
	} else if e.Upgrade.Arrived {
		e.note("the upgrade to %s is under way, and is the one that was checked", e.Upgrade.From)
		return
	}
	impact := Stalls
	if e.Upgrade.minor() {
		impact = Blocks
	}
	f := e.reportImpact(impact, nil, "The upgrade to %s has not finished", cmp.Or(e.clusterRelease(), "another release")).about("clusterversion",
		e.Version.Name)
	f.show("clusterversion/%s is Progressing: %s", e.Version.Name, textOf(conditionOf(e.Version.Status.Conditions, "Progressing", true)))
	f.advise("Wait for it, and check again.")
	f.run(e.Advice.MCO("status"))
}

func findUnfinishedJobs(e *exam) {
	for _, job := range e.Jobs {
		// Of a trial that is over, only an empty pool is left.
		if slices.ContainsFunc(state.Trials(e.Snapshot), func(t state.Trial) bool {
			return job.State == state.JobTrial && t.Node == job.Subject && !t.On && !t.Returning
		}) {
			continue
		}
		f := e.reportImpact(Stalls, nil, "%s", job.Summary()).about(job.Kind, job.Subject).about("pool", job.Pools...).about("node", job.Nodes...)
		f.show("an upgrade gives every pool a new target, which stops a rollout")
		if len(job.Paused) > 0 {
			f.show("it keeps %s paused", mco.ListNames(job.Paused))
		}
		f.advise("Let it finish, or end it, before you upgrade.")
		f.run(job.Next)
	}
}

// stopsAlready reports that a finding that is an error names the object.
func stopsAlready(e *exam, kind, name string) bool {
	return slices.ContainsFunc(e.findings, func(f *Finding) bool { return f.names(kind, name) && cmp.Or(f.Impact, impactOf(e, f)) != Warns })
}

func findDegradedPools(e *exam) {
	for _, pool := range e.Pools {
		named := slices.ContainsFunc(e.findings, func(f *Finding) bool { return f.names("pool", pool.Name) && f.Impact == "" && impactOf(e, f) != Warns })
		if !poolDegraded(e, pool) || named {
			continue
		}
		f := e.report(Error, "pool/%s is Degraded", pool.Name).about("pool", pool.Name)
		for _, condition := range pool.Status.Conditions {
			if condition.Status == "True" && condition.Type != mcfgv1.MachineConfigPoolUpdated && condition.Type != mcfgv1.MachineConfigPoolUpdating {
				f.show("it is %s: %s", condition.Type, cmp.Or(mco.PlainReason(condition.Message), "(it gives no reason)"))
			}
		}
		showReasons(f, e.members[pool])
		f.advise("If that does not clear by itself within minutes, run doctor.")
		f.run(e.Advice.MCO("status pool/{name}", pool.Name))
	}
}

func findUnfinishedPools(e *exam) {
	for _, pool := range e.Pools {
		target := pool.Spec.Configuration.Name
		busy := slices.ContainsFunc(e.members[pool], func(n mco.Node) bool { return !n.Done() })
		updating := busy || len(e.OffTarget(pool, e.members[pool])) > 0 || (!e.Captured.Nodes && target != pool.Status.Configuration.Name)
		if !updating || pool.Spec.Paused || e.upgrading() || stopsAlready(e, "pool", pool.Name) {
			continue
		}
		impact := Stalls
		if e.Upgrade.minor() && mco.ReleaseBefore(e.Upgrade.From, "4.16") {
			impact = Blocks
		}
		f := e.reportImpact(impact, nil, "pool/%s has not finished its update to %s", pool.Name, targetOf(e, pool)).about("pool", pool.Name)
		f.show("it has been updating%s, with %d of %d nodes done", e.forHowLong(mco.BehindSince(pool)), pool.Status.UpdatedMachineCount,
			pool.Status.MachineCount)
		f.advise("Wait for it. If that update fails on a node, the upgrade stalls there too.")
		f.run(e.Advice.MCO("status pool/{name}", pool.Name))
	}
}

func findUnavailableNodes(e *exam) {
	for _, pool := range e.Pools {
		s := slotsOf(e, pool)
		nodes := mco.Filter(s.idle, func(n mco.Node) bool { return !n.Schedulable() && !leaving(e, n) && !stopsAlready(e, "node", n.Name) })
		if len(nodes) == 0 {
			continue
		}
		f := e.reportImpact(Stalls, nodes, "pool/%s would not finish, since the operator does not update %s", pool.Name, listNodes(nodes))
		for _, node := range nodes {
			f.show("%s", node.Unavailable())
		}
		if len(s.idle) >= s.maxUnavailable {
			f.show("that is all of the pool's maxUnavailable of %d, so no other node of it would update either", s.maxUnavailable)
		}
		f.advise("Bring the nodes back and uncordon them, or remove them from the cluster.")
		f.run(e.Advice.Kube("describe node {name...}", mco.NodeNames(nodes)...))
	}
}

// waitsOutUpgrade reports a pool that a control-plane-only upgrade keeps paused.
func waitsOutUpgrade(e *exam, pool *mco.Pool) bool {
	return e.Upgrade.ControlPlaneOnly && len(e.members[pool]) > 0 && !mco.RequiredForUpgrade(pool)
}

// judgePause allows the pause of a control-plane-only upgrade, as long as nothing but the upgrade waits for the pool.
func judgePause(e *exam, pool *mco.Pool, behind []mco.Node) {
	if _, ours := pausedBy(e, pool); ours {
		return
	}
	onlyUpgrade := len(e.OnOtherRelease(behind, e.ReleaseOf(pool.Spec.Configuration.Name))) == len(behind)
	if waitsOutUpgrade(e, pool) && onlyUpgrade {
		e.note("pool/%s is paused, as a control-plane-only upgrade needs", pool.Name)
		return
	}
	f := e.reportImpact(Stalls, nil, "pool/%s is paused, and would not take the upgrade", pool.Name)
	showPause(e, f, pool, behind)
	effect := "Nothing waits for it, so no node reboots before the upgrade."
	if len(behind) > 0 || e.upgrading() {
		effect = "Its nodes then update, and may reboot. Let them finish before you upgrade."
	}
	adviseOnPause(e, f, pool, effect)
	if !e.Upgrade.ControlPlaneOnly && e.Upgrade.minor() && !mco.RequiredForUpgrade(pool) {
		f.advise("For a control-plane-only upgrade, name the EUS release with --to.")
	}
}
