package rules

import (
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
)

func (d *doctor) checkPauses() {
	for _, pool := range d.Pools {
		if !pool.Spec.Paused {
			continue
		}
		target := pool.Spec.Configuration.Name
		behind := slices.DeleteFunc(slices.Clone(d.members[pool]), func(n mco.Node) bool { return n.Current() == target })
		if d.Driven[pool.Name] {
			d.note("pool/%s is paused for revision %s, which is being driven; see %s", pool.Name, pool.Annotations[mco.RolloutKey], d.Advice.MCO("rollout status"))
		} else if len(behind) > 0 || target != pool.Status.Configuration.Name || (d.upgrading() && len(d.members[pool]) > 0) {
			d.paused(pool, behind)
		} else {
			d.note("pool/%s is paused, and nothing waits for it", pool.Name)
		}
	}
}

func (d *doctor) paused(pool *mco.Pool, behind []mco.Node) {
	f := d.report(Paused, Warning, "pool/%s is paused, and will not update to %s", pool.Name, pool.Spec.Configuration.Name)
	nothingWaits := len(behind) == 0 && pool.Spec.Configuration.Name == pool.Status.Configuration.Name
	if nothingWaits {
		f.Summary = "pool/" + pool.Name + " is paused, and will not take the upgrade that is under way"
	}
	f.about("pool", pool.Name)
	manager, _ := mco.LastWrite(pool, "paused")
	f.show("spec.paused is set to true%s", by(manager))
	if len(behind) > 0 {
		f.show("the update of %s has been waiting%s", who(behind), d.forHowLong(mco.BehindSince(pool)))
	}
	for _, source := range d.LostSources(pool) {
		f.show("the removal of machineconfig/%s is among what waits", source)
	}
	for _, source := range pool.Spec.Configuration.Source {
		if finished := pool.Status.Configuration.Source; len(finished) > 0 && !mco.Lists(finished, source.Name) {
			f.show("machineconfig/%s is among what waits", source.Name)
		}
	}
	if d.upgrading() {
		f.show("the cluster is upgrading to %s", d.Version.Status.Desired.Version)
	}
	if pool.Name == mco.MasterPool {
		f.Severity = Error
		f.show("a paused master pool that is behind degrades the machine-config operator, and hangs an upgrade")
	}
	if config, _ := d.Config(pool.Status.Configuration.Name); mco.ReleaseBefore((&mco.Config{ObjectMeta: config}).Release(), "4.13") {
		f.show("on 4.12 a pause also holds back the kubelet's CA, which in time breaks logs, exec and debug")
	}
	if revision := pool.Annotations[mco.RolloutKey]; revision != "" {
		f.advise("Revision %s paused it and has not finished. Resume or undo that; to unpause would take its change to every node, without gates.", revision)
		f.run(d.Advice.MCO("rollout status pool/{name}", pool.Name))
		return
	}
	if d.Captured.Configs && !d.HasConfig(pool.Status.Configuration.Name) && d.reported("machineconfig", pool.Status.Configuration.Name) {
		f.advise("Leave it paused while its config is missing, and run doctor again once that is back.")
		f.run(d.Advice.MCO("status pool/{name}", pool.Name))
		return
	}
	if containsAny(manager, "operator", "controller", "sriov", "manager", "argocd") {
		f.advise("%s paused it and should unpause it; do not undo another controller's pause. See what waits, and why that controller does.", manager)
		f.run(d.Advice.MCO("diff pool/{name} --stat", pool.Name))
		return
	}
	if nothingWaits {
		f.advise("If the pause is no longer wanted, unpause it. Its nodes then reboot into the new release, once the operator has rendered that.")
	} else {
		f.advise("If the pause is no longer wanted, unpause it. Its nodes then update, and may reboot; %s shows what waits.", d.Advice.MCO("diff pool/{name}", pool.Name))
	}
	f.run(d.Advice.MCO("pool unpause {name}", pool.Name))
}
