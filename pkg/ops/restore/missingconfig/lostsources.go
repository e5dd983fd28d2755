package missingconfig

import (
	"context"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
)

// LostSourcesCheck names the risk of LostSources.
const LostSourcesCheck = "lost-sources"

// LostSources says what the nodes lose on their way to their pool's target, where a source went with its rendered
// config. The missing config is then all that keeps that source on them. Copies may hold what the config was.
func (f *Finder) LostSources(ctx context.Context, moving []mco.Node, copies []*mco.Config) (risks []string, err error) {
	s := f.Snapshot
	for _, pool := range s.Pools {
		finished, lost := pool.Status.Configuration.Name, s.LostSources(pool)
		if len(lost) == 0 || !s.Captured.Configs || s.HasConfig(finished) {
			continue
		}
		losing := slices.DeleteFunc(slices.Clone(moving), func(n mco.Node) bool { return n.Current() != finished || s.PoolOf(n) != pool })
		if len(losing) == 0 {
			continue
		}
		text := fmt.Sprintf("pool/%s no longer has machineconfig/%s, so %s would lose what that set", pool.Name, mco.ListNames(lost), mco.ListNames(mco.NodeNames(losing)))
		if i := slices.IndexFunc(copies, func(c *mco.Config) bool { return c.Name == finished }); i >= 0 {
			changes, err := f.changesAfter(ctx, copies[i], pool)
			if err != nil {
				return nil, err
			} else if len(changes) > 0 {
				text += ": " + mco.ListNames(changes)
			}
		}
		risks = append(risks, text+". If that is not meant, follow the remedy of the doctor command, which holds the nodes, and then apply it again.")
	}
	return risks, nil
}

// changesAfter gives none if the pool's target is missing too.
func (f *Finder) changesAfter(ctx context.Context, old *mco.Config, pool *mco.Pool) (lines []string, err error) {
	next, err := f.Cluster.Config(ctx, f.Snapshot, pool.Spec.Configuration.Name)
	if next == nil || err != nil {
		return nil, err
	}
	changes, err := diff.Compare(old, next, false)
	for _, change := range changes {
		if change.Status == diff.Removed || change.Status == diff.Changed {
			lines = append(lines, fmt.Sprintf("%s %s is %s", change.Kind, change.Name, change.Status))
		}
	}
	return lines, err
}

// UnitsProblem is the check units for the freed daemons.
func (f *Finder) UnitsProblem(ctx context.Context, freed []mco.Node, restored ...*mco.Config) (unread []string, _ error) {
	updates, unread := f.ReadUnits(ctx, freed, restored...)
	if len(updates) == 0 {
		return unread, nil
	}
	return unread, preflight.Units.Run(ctx, updates)
}
