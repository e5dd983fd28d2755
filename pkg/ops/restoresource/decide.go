package restoresource

import (
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
)

// facts is the cluster when the plan is made.
type facts struct {
	snapshot *mco.Snapshot
	name     string
	// live is nil if the config was deleted.
	live, wanted *mco.Config
	// previews says what the pools render to with the wanted one.
	previews []effects.Pool
}

func (f facts) ownsPause(pool *mco.Pool) bool {
	config, _ := state.PauseOwner(pool).Restores()
	return config == f.name
}

// ownPauses lists the pools that an earlier run holds.
func (f facts) ownPauses() []*mco.Pool { return mco.Filter(f.snapshot.Pools, f.ownsPause) }

// ends reports a pool that is not paused afterwards.
func (f facts) ends(pool *mco.Pool) bool { return !pool.Spec.Paused || f.ownsPause(pool) }

// pools lists those that select either version, or did in an earlier run.
func (f facts) pools() []*mco.Pool {
	return mco.Filter(f.snapshot.Pools, func(pool *mco.Pool) bool {
		selects := func(c *mco.Config) bool { return c != nil && mco.Selects(pool.Spec.MachineConfigSelector, c.Labels) }
		return selects(f.live) || selects(f.wanted) || f.ownsPause(pool)
	})
}

func namesOf(pools []*mco.Pool) (names []string) {
	for _, pool := range pools {
		names = append(names, pool.Name)
	}
	return names
}

func (f facts) previewOf(pool *mco.Pool) effects.Pool {
	if i := slices.IndexFunc(f.previews, func(p effects.Pool) bool { return p.Name == pool.Name }); i >= 0 {
		return f.previews[i]
	}
	return effects.Pool{Verdict: effects.Unknown}
}

// missing lists the deleted rendered configs that nodes of the pools need.
func (f facts) missing() []string {
	return mco.Filter(f.snapshot.MissingConfigs(), func(name string) bool {
		return slices.Contains(namesOf(f.pools()), mco.RenderedFor(name)) && len(f.snapshot.Dependents(name)) > 0
	})
}

// mayTakeBack reports a node that was told to update and could not begin. A pause does not hold it: it would begin once its config is back.
func mayTakeBack(s *mco.Snapshot, node mco.Node) bool {
	return node.Has() != node.Wants() && !s.HasConfig(node.Current()) && node.StalledOnCurrent()
}

// effectOn says whether the restore has a node update, and what that does to it.
func (f facts) effectOn(pool *mco.Pool, node mco.Node) (_ plan.Effect, updates bool) {
	preview, next := f.previewOf(pool), node.Wants()
	if mayTakeBack(f.snapshot, node) {
		next = node.Has()
	}
	otherImage := f.imageOf(pool).Differs(next.Image)
	switch {
	case !f.snapshot.HasConfig(node.Current()) && node.Degraded() && node.Layered() && mco.MayBeBefore(f.snapshot.Release(), "4.20"):
		// It reboots as it leaves Degraded, whatever its pool says.
		return plan.MayReboot, true
	case next.Config == preview.Rendered && preview.Exact && !otherImage:
		return "", false
	case !f.ends(pool):
		return "", true
	case next.Config != preview.Current || next != node.Has() || !preview.Exact || (otherImage && !preview.Reboot):
		// The preview is of a node that is Done on the pool's target. One that is on its way there cannot be stopped.
		return plan.MayReboot, true
	}
	return plan.EffectOf(node, mco.Disruption{Reboot: preview.Reboot, Drain: preview.Drain}), true
}

// otherChanges is "" unless the nodes that still have the source would be updated all the same.
func (f facts) otherChanges(pool *mco.Pool) string {
	preview, finished := f.previewOf(pool), pool.Status.Configuration.Name
	waiting := slices.ContainsFunc(f.snapshot.Members(pool), func(n mco.Node) bool { return n.Current() == finished })
	if !waiting || finished == preview.Current || finished == preview.Rendered || !f.ends(pool) {
		return ""
	}
	return fmt.Sprintf("With this version, pool/%s is not known to render as %s again, so its nodes may get other changes. To look first, run %s before this.",
		pool.Name, finished, f.snapshot.Advice.MCO("pool pause {name}", pool.Name))
}
