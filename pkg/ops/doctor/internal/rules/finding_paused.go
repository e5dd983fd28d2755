package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// PoolPaused is the id of this finding.
const PoolPaused = "pool-paused"

var _ = register(rule{
	ID: PoolPaused, Order: 220, Find: findPausedPools,
	Meaning: "A paused pool has an update waiting, or the cluster is upgrading. `upgrade check` reports any pause that is not part of a control-plane-only " +
		"upgrade. It is not reported while a running rollout or other job has paused the pool.",
	Remedy: "`pool unpause`, unless a controller or an unfinished job paused the pool, or a control-plane-only upgrade is half-way.",
})

// pausedBy finds the unfinished job of ours that keeps the pool paused.
func pausedBy(e *exam, pool *mco.Pool) (state.Job, bool) {
	for _, job := range e.Jobs {
		if pool != nil && slices.Contains(job.Paused, pool.Name) {
			return job, true
		}
	}
	return state.Job{}, false
}

func pausedByRunningJob(e *exam, pool *mco.Pool) bool {
	job, _ := pausedBy(e, pool)
	return job.State == state.JobRunning
}

func findPausedPools(e *exam) {
	for _, pool := range e.Pools {
		target := pool.Spec.Configuration.Name
		behind := e.OffTarget(pool, e.members[pool])
		switch {
		case !pool.Spec.Paused || pausedByRunningJob(e, pool):
		case state.FailureOf(e.Snapshot, pool, e.members[pool]) != nil:
			// That has a finding of its own, and the pause has to stay.
		case e.Upgrade != nil && (len(e.members[pool]) > 0 || mco.RequiredForUpgrade(pool)):
			judgePause(e, pool, behind)
		case len(behind) > 0 || target != pool.Status.Configuration.Name:
			f := e.report(Warning, "pool/%s is paused, and will not update to %s", pool.Name, targetOf(e, pool))
			showPause(e, f, pool, behind)
			adviseOnPause(e, f, pool, fmt.Sprintf("Its nodes then update, and may reboot; %s shows what waits.", e.Advice.MCO("diff pool/{name}", pool.Name)))
		case e.upgrading() && len(e.members[pool]) > 0:
			f := e.report(Warning, "pool/%s is paused, and will not take the upgrade that is under way", pool.Name)
			showPause(e, f, pool, nil)
			adviseOnPause(e, f, pool, "Its nodes then reboot into the new release, once the operator has rendered that.")
		default:
			e.note("pool/%s is paused, and nothing waits for it", pool.Name)
		}
	}
}

// betweenEUSReleases reports a pool that may stay behind, since the control plane is on its way to the release of its EUS channel.
func betweenEUSReleases(e *exam, pool *mco.Pool) bool {
	if e.Version == nil || mco.RequiredForUpgrade(pool) || len(e.members[pool]) == 0 {
		return false
	}
	channel, isEUS := strings.CutPrefix(e.Version.Spec.Channel, "eus-")
	goal, now := mco.MinorOf(channel), mco.MinorOf(e.clusterRelease())
	return isEUS && (now.Before(goal) || (now == goal && e.upgrading())) && !slices.ContainsFunc(e.members[pool], func(n mco.Node) bool {
		has := mco.MinorOf(e.ReleaseOf(n.Current()))
		return !has.Before(now) || goal.Kubernetes()-has.Kubernetes() != goal.AllowedLag()
	})
}

func targetOf(e *exam, pool *mco.Pool) mco.System {
	return mco.System{Config: pool.Spec.Configuration.Name, Image: e.ImageOf(pool).Image}
}

func showPause(e *exam, f *Finding, pool *mco.Pool, behind []mco.Node) {
	f.about("pool", pool.Name).show("spec.paused is set to true%s", lastWriter(pool, "paused"))
	if len(behind) > 0 {
		f.show("the update of %s has been waiting%s", who(behind), e.forHowLong(mco.BehindSince(pool)))
	}
	for _, source := range e.LostSources(pool) {
		f.show("the removal of machineconfig/%s is among what waits", source)
	}
	for _, source := range pool.Spec.Configuration.Source {
		if finished := pool.Status.Configuration.Source; len(finished) > 0 && !mco.Lists(finished, source.Name) {
			f.show("machineconfig/%s is among what waits", source.Name)
		}
	}
	if e.upgrading() {
		f.show("the cluster is upgrading to %s", e.clusterRelease())
	}
	if pool.Name == mco.MasterPool {
		f.Severity = Error
		f.show("a paused master pool that is behind degrades the machine-config operator, and hangs an upgrade")
	}
	if mco.ReleaseBefore(e.ReleaseOf(pool.Status.Configuration.Name), "4.13") {
		f.show("on 4.12 a pause also holds back the kubelet's CA, which in time breaks logs, exec and debug")
	}
}

// adviseOnPause advises an unpause, with its effect, only where nobody else has to do that.
func adviseOnPause(e *exam, f *Finding, pool *mco.Pool, effect string) {
	job, ours := pausedBy(e, pool)
	manager, _ := mco.LastWrite(pool, "paused")
	configuring := mco.Filter(e.members[pool], heldBySRIOV)
	switch revision, finished := pool.Annotations[mco.RolloutKey], pool.Status.Configuration.Name; {
	case revision != "":
		f.advise("Revision %s paused it and has not finished. Resume or undo that; to unpause would take its change to every node, without gates.", revision)
		f.run(e.Advice.MCO("rollout status pool/{name}", pool.Name))
	case ours:
		f.advise("%s, and has paused the pool. Finish that before you unpause.", job.Summary())
		f.run(job.Next)
	case e.Captured.Configs && !e.HasConfig(finished) && e.reported("machineconfig", finished):
		f.advise("Leave it paused while its config is missing, and run doctor again once that is back.")
		f.run(e.Advice.MCO("status pool/{name}", pool.Name))
	case len(configuring) > 0 && pausedBySRIOV(pool, configuring):
		f.Summary += "; the SR-IOV operator has not finished with " + listNodes(configuring)
		leaveToSRIOV(e, f, configuring...)
	case containsAny(manager, "operator", "controller", "sriov", "manager", "argocd"):
		f.advise("%s paused it and should unpause it; do not undo another controller's pause. See what waits, and why that controller waits.", manager)
		f.run(e.Advice.MCO("diff pool/{name} --stat", pool.Name))
	case e.Upgrade == nil && betweenEUSReleases(e, pool):
		f.Summary += ", as a control-plane-only upgrade needs"
		f.advise("Keep it paused until the control plane has reached the release of the channel %s. If that upgrade was given up, run %s.",
			e.Version.Spec.Channel, e.Advice.MCO("pool unpause {name}", pool.Name))
		f.run(e.Advice.Kube("describe clusterversion {name}", e.Version.Name))
	default:
		if len(configuring) > 0 && isUpdating(pool) {
			f.advise("The SR-IOV operator waits for this update before it configures %s.", listNodes(configuring))
		}
		f.advise("If the pause is no longer wanted, unpause it. %s", effect)
		f.run(e.Advice.MCO("pool unpause {name}", pool.Name))
	}
}
