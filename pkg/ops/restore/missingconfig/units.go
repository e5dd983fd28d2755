package missingconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

// UnitsProblem says which of the freed daemons would fail to enable their units.
// A node that cannot be read is no problem: it is named in unread.
func (f *Finder) UnitsProblem(ctx context.Context, freed []mco.Node, restored ...*mco.Config) (unread []string, _ error) {
	probes, problems := f.Probe(ctx, freed), make([]error, len(freed))
	f.Nodes.Each(freed, func(i int, n mco.Node) {
		if probes[i].Err != nil {
			return
		}
		update, err := f.updateOf(ctx, probes[i], restored)
		if err == nil {
			var query node.Query
			query.Add(ondisk.UnitsOf(update.Target))
			if probes[i].Reading, probes[i].Err = f.Nodes.Inspect(ctx, n, query); probes[i].Err != nil {
				return
			}
			update.Disk = probes[i].Disk
			err = update.UnforcedProblem()
		}
		if err != nil {
			problems[i] = fmt.Errorf("on %s, going to %s: %w", n.Name, mco.NameOrDamaged(n.Desired()), err)
		}
	})
	for _, probe := range probes {
		if probe.Err != nil {
			unread = append(unread, probe.Node.Name)
		}
	}
	return unread, errors.Join(problems...)
}

// updateOf starts from the config on the disk, as the daemon does. If that is unknown, every unit counts as changed.
func (f *Finder) updateOf(ctx context.Context, probe Probe, restored []*mco.Config) (update ondisk.Update, err error) {
	load := func(name string) (*mco.Config, error) {
		if i := slices.IndexFunc(restored, func(c *mco.Config) bool { return c.Name == name }); i >= 0 {
			return restored[i], nil
		}
		return f.Cluster.Config(ctx, f.Snapshot, name)
	}
	target, err := load(probe.Node.Desired())
	if target == nil || err != nil {
		return update, err
	}
	old, err := load(cmp.Or(probe.ConfigNames[ondisk.CurrentConfigPath], probe.Node.Current()))
	if err != nil {
		return update, err
	} else if old != nil {
		update.Old, _ = old.Entries()
	}
	update.Release = cmp.Or(old, target).Release()
	update.Target, err = target.Entries()
	return update, err
}

// ReadUnits reads what the updates of the freed daemons will find. It names the nodes that cannot be read in unread.
func (f *Finder) ReadUnits(ctx context.Context, freed []mco.Node, restored ...*mco.Config) (updates []preflight.UnitUpdate, unread []string) {
	probes, all := f.Probe(ctx, freed), make([]preflight.UnitUpdate, len(freed))
	f.Nodes.Each(freed, func(i int, n mco.Node) {
		probe, update := &probes[i], &all[i]
		update.Node, update.To = n.Name, n.Desired()
		if probe.Err != nil {
			return
		}
		if update.Update, update.Unread = f.updateOf(ctx, *probe, restored); update.Unread != nil {
			return
		}
		var query node.Query
		query.Add(ondisk.UnitsOf(update.Target))
		if probe.Reading, probe.Err = f.Nodes.Inspect(ctx, n, query); probe.Err == nil {
			update.Disk = probe.Disk
		}
	})
	for i, probe := range probes {
		if probe.Err != nil {
			unread = append(unread, probe.Node.Name)
		} else {
			updates = append(updates, all[i])
		}
	}
	return updates, unread
}
