package poolpause

import (
	"cmp"
	"context"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// comingRelease is that of an upgrade which has yet to reach the pool's target, or "".
func (w workflow) comingRelease(ctx context.Context) string {
	version, err := w.cluster.Version(ctx)
	switch {
	case err != nil && !cluster.Absent(err):
		w.Warnf("It is not known whether the cluster is upgrading, which would reboot every node of the pool: %v.", err)
		return ""
	case err != nil || !mco.Upgrading(version) || len(w.snapshot.Members(w.pool)) == 0:
		return ""
	}
	if desired := cmp.Or(version.Status.Desired.Version, "another release"); desired != w.snapshot.ReleaseOf(w.pool.Spec.Configuration.Name) {
		return desired
	}
	return ""
}

// expectUpgrade counts on a reboot, since nearly every release has a new OS image.
func (w workflow) expectUpgrade(release string) {
	nodes := w.snapshot.Members(w.pool)
	w.NeedsConfirmation = true
	w.Notef("The cluster is upgrading to %s. As soon as the operator has rendered that, it updates and reboots the pool's %s, %d at a time.",
		release, mco.Count(len(nodes), "node"), mco.MaxUnavailable(w.pool, len(nodes)))
	for _, node := range nodes {
		w.Disrupt(plan.EffectOf(node, mco.Disruption{Reboot: true}), node.Name)
	}
}
