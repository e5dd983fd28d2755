package missingconfig

import (
	"cmp"
	"context"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

// ReadUnits reads what the updates of the freed daemons will find. It names the nodes that cannot be read in unread.
func (f *Finder) ReadUnits(ctx context.Context, freed []mco.Node, restored ...*mco.Config) (updates []preflight.UnitUpdate, unread []string) {
	probes := f.probe(ctx, freed)
	all := make([]preflight.UnitUpdate, len(probes))
	f.Nodes.Each(freed[:len(probes)], func(i int, n mco.Node) {
		p, update := &probes[i], &all[i]
		if p.err != nil {
			return
		}
		update.Node, update.To = n.Name, n.Desired()
		update.Update, update.Unread = f.updateOf(ctx, *p, restored)
		if update.Unread != nil {
			return
		}
		var query node.Query
		query.Add(ondisk.UnitsOf(update.Target))
		if p.Reading, p.err = f.Nodes.Inspect(ctx, n, query); p.err == nil {
			update.Disk = p.Disk
		}
	})
	for i, p := range probes {
		if p.err != nil {
			unread = append(unread, p.node.Name)
		} else {
			updates = append(updates, all[i])
		}
	}
	return updates, unread
}

// updateOf starts from the config on the disk, as the daemon does. If that is unknown, every unit counts as changed.
func (f *Finder) updateOf(ctx context.Context, p probe, restored []*mco.Config) (update ondisk.Update, err error) {
	load := func(name string) (*mco.Config, error) {
		if i := slices.IndexFunc(restored, func(c *mco.Config) bool { return c.Name == name }); i >= 0 {
			return restored[i], nil
		}
		return f.Cluster.Config(ctx, f.Snapshot, name)
	}
	target, err := load(p.node.Desired())
	if target == nil || err != nil {
		return update, err
	}
	old, err := load(cmp.Or(p.ConfigNames[ondisk.CurrentConfigPath], p.node.Current()))
	if err != nil {
		return update, err
	} else if old != nil {
		update.Old, _ = old.Entries()
	}
	update.Release = cmp.Or(old, target).Release()
	update.Target, err = target.Entries()
	return update, err
}
