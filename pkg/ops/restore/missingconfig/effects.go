package missingconfig

import (
	"cmp"
	"context"
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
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

// Forget makes the next search read the nodes again.
func (f *Finder) Forget() { f.probes = nil }
