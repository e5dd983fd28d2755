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

// Effects is what happens once configs are back.
type Effects struct {
	Configs []string
	// Dependents are the nodes that need one of them.
	Dependents []mco.Node
	// Freed are those whose daemon then runs an update, if only to its own config to leave Degraded.
	Freed []mco.Node
	// Resuming start an update at once, whatever their pool says.
	Resuming []mco.Node
	// Recovering are those of Resuming that have no update waiting, and reboot only because they are layered.
	Recovering []mco.Node
	// Following are updated in turn, by a pool that is no longer held up.
	Following []mco.Node
	// Forced hold a force file, which would fire.
	Forced []mco.Node
	// Unread says why some could not be searched for one.
	Unread []error
}

// Updates is what the availability check has to admit.
func (e Effects) Updates() mco.Updates { return mco.Updates{AtOnce: e.Resuming, InTurn: e.Following} }

// EffectsOf looks at every node that names one of the configs.
func (f *Finder) EffectsOf(ctx context.Context, configs ...string) Effects {
	return effectsOf(f.Snapshot, configs, f.probe(ctx, f.Snapshot.Dependents(configs...)))
}

// effectsOf takes the probes of the dependents, or none if they cannot be read at all.
func effectsOf(s *mco.Snapshot, configs []string, probes []probe) Effects {
	e := Effects{Configs: configs, Dependents: s.Dependents(configs...)}
	onDisk := map[string]string{}
	for _, p := range probes {
		if p.err != nil {
			e.Unread = append(e.Unread, p.err)
			continue
		}
		onDisk[p.node.Name] = p.ConfigNames[ondisk.CurrentConfigPath]
		if p.Has(ondisk.ForceFilePath) {
			e.Forced = append(e.Forced, p.node)
		}
	}
	willExist := func(name string) bool { return slices.Contains(configs, name) || s.HasConfig(name) }
	for _, n := range e.Dependents {
		if n.Updating() || !willExist(n.Current()) || !willExist(n.Desired()) {
			continue
		}
		behind := n.Current() != n.Desired() || cmp.Or(onDisk[n.Name], n.Desired()) != n.Desired() || n.ChangesImage()
		if behind || n.Degraded() {
			e.Freed = append(e.Freed, n)
		}
		if behind || s.RebootsToRecover(n) {
			e.Resuming = append(e.Resuming, n)
		}
		if !behind && s.RebootsToRecover(n) {
			e.Recovering = append(e.Recovering, n)
		}
	}
	e.Following = s.Released(mco.Step{Updates: e.Resuming, Restores: configs}).InTurn
	return e
}

// ConfigsOf lists what was found.
func ConfigsOf(findings []*Finding) (configs []*mco.Config) {
	for _, finding := range findings {
		configs = append(configs, finding.Config)
	}
	return configs
}

// Forget makes the next search read the nodes again.
func (f *Finder) Forget() { f.probes = nil }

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
