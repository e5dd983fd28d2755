package missingconfig

import (
	"context"
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// Effects is what happens once configs are back.
type Effects struct {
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
	e := Effects{Dependents: f.Snapshot.Dependents(configs...)}
	onDisk := map[string]string{}
	if !f.Cluster.Offline() {
		for _, probe := range f.Probe(ctx, e.Dependents) {
			if probe.Err != nil {
				e.Unread = append(e.Unread, probe.Err)
				continue
			}
			if onDisk[probe.Node.Name] = probe.ConfigNames[ondisk.CurrentConfigPath]; probe.Has(ondisk.ForceFilePath) {
				e.Forced = append(e.Forced, probe.Node)
			}
		}
	}
	willExist := func(name string) bool { return slices.Contains(configs, name) || f.Snapshot.HasConfig(name) }
	resuming := map[string]bool{}
	for _, node := range e.Dependents {
		behind := node.Current() != node.Desired() || (onDisk[node.Name] != "" && onDisk[node.Name] != node.Desired())
		if node.Updating() || !willExist(node.Current()) || !willExist(node.Desired()) {
			continue
		}
		if behind = behind || node.ChangesImage(); behind || f.Snapshot.RebootsToRecover(node) {
			e.Resuming, resuming[node.Name] = append(e.Resuming, node), true
		}
		if resuming[node.Name] || node.Degraded() {
			e.Freed = append(e.Freed, node)
		}
		if resuming[node.Name] && !behind {
			e.Recovering = append(e.Recovering, node)
		}
	}
	e.Following = slices.DeleteFunc(f.Snapshot.HeldUpBy(e.Dependents...), func(n mco.Node) bool { return resuming[n.Name] })
	return e
}

// ConfigsOf lists what was found.
func ConfigsOf(findings []*Finding) (configs []*mco.Config) {
	for _, finding := range findings {
		configs = append(configs, finding.Config)
	}
	return configs
}

// ByTarget groups the nodes by the config that each goes to. It leaves out
// a node whose own config stays missing, since its daemon starts no update.
func (f *Finder) ByTarget(updates mco.Updates, restored []*mco.Config) map[string][]mco.Node {
	byTarget := map[string][]mco.Node{}
	add := func(node mco.Node, target string) {
		if f.Snapshot.HasConfig(node.Current()) || slices.ContainsFunc(restored, func(c *mco.Config) bool { return c.Name == node.Current() }) {
			byTarget[target] = append(byTarget[target], node)
		}
	}
	for _, node := range updates.AtOnce {
		add(node, node.Desired())
	}
	for _, node := range updates.InTurn {
		add(node, f.Snapshot.PoolOf(node).Spec.Configuration.Name)
	}
	return byTarget
}

// Forget makes the next Probe read the nodes again.
func (f *Finder) Forget() { f.probes = nil }
