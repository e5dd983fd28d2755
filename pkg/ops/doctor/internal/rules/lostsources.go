package rules

import (
	"slices"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
)

// DeletedWithASource names the missing rendered configs whose copy would show what the nodes are about to lose.
func DeletedWithASource(s *mco.Snapshot) (names []string) {
	for _, pool := range s.Pools {
		if name := pool.Status.Configuration.Name; s.Captured.Configs && !s.HasConfig(name) && len(s.LostSources(pool)) > 0 {
			names = append(names, name)
		}
	}
	return names
}

// holdLostSources gives the remedy for a missing config whose return would roll out the loss of a source. It reports whether that is so.
func (d *doctor) holdLostSources(f *Finding, name string) bool {
	i := slices.IndexFunc(d.Pools, func(pool *mco.Pool) bool { return pool.Status.Configuration.Name == name })
	if i < 0 {
		return false
	}
	pool := d.Pools[i]
	lost := d.LostSources(pool)
	if len(lost) == 0 {
		return false
	}
	f.about("machineconfig", lost...)
	for _, source := range lost {
		if d.HasConfig(source) {
			f.show("its source machineconfig/%s is no longer selected by pool/%s", source, pool.Name)
		} else {
			f.show("its source machineconfig/%s was deleted too", source)
		}
	}
	d.showLosses(f, pool, name)
	f.advise("Once it is back, the operator updates the nodes of pool/%s, and they lose all that %s set.", pool.Name, mco.ListNames(lost))
	var steps []advice.Command
	if !pool.Spec.Paused {
		steps = append(steps, d.Advice.MCO("pool pause {name}", pool.Name))
	}
	// A pause does not hold a node that was told to update already.
	var begun []string
	for _, node := range d.members[pool] {
		switch {
		case node.Current() != name || node.Desired() == name:
		case d.stalledBeforeUpdate(node):
			steps = append(steps, d.retarget(node, name))
		default:
			begun = append(begun, node.Name)
		}
	}
	if len(begun) > 0 {
		f.advise("Nothing can hold %s, which may have begun that update, so the restore is only a dry run. Applying the source again lets the update finish too, and a second one then brings the files back.", mco.ListNames(begun))
		f.run(append(steps, d.Advice.MCO("restore-rendered {name} --dry-run", name))...)
		return true
	}
	f.advise("This holds the nodes where they are and restores the config, after which %s shows the loss. If it is not meant, apply the source again before you unpause.",
		d.Advice.MCO("diff pool/{name}", pool.Name))
	f.run(append(steps, d.Advice.MCO("restore-rendered {name}", name))...)
	return true
}

// stalledBeforeUpdate reports a daemon that could not read its current config, and so has drained and written nothing.
func (d *doctor) stalledBeforeUpdate(node mco.Node) bool {
	disk, read := d.Disks[node.Name]
	return node.Ready() && node.Degraded() && mco.ConfigMissingIn(node.Reason()) == node.Current() &&
		!node.Updating() && !node.DrainedFor(node.Desired()) && (!read || disk.Current == node.Current())
}

func (d *doctor) showLosses(f *Finding, pool *mco.Pool, name string) {
	old, next := d.Copies[name], d.Bodies[pool.Spec.Configuration.Name]
	if old == nil || next == nil {
		f.show("what the nodes would lose is known only from a node's copy of %s, which --nodes reads", name)
		return
	}
	changes, err := diff.Compare(old, next, false)
	if err != nil {
		f.show("what the nodes would lose is not known: %v", err)
	}
	for _, change := range changes {
		f.show("on the nodes, %s %s would be %s", change.Kind, change.Name, change.Status)
	}
}
