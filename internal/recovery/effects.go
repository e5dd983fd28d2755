package recovery

import (
	"context"
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/ondisk"
)

// Effects is what happens once configs are back.
type Effects struct {
	// Dependents are the nodes that need one of them.
	Dependents []mco.Node
	// Resuming start an update at once, whatever their pool says.
	Resuming []mco.Node
	// Following are updated in turn, by a pool that is no longer held up.
	Following []mco.Node
	// Forced hold a force file, which would fire.
	Forced []mco.Node
	// Unread says why some could not be searched for one.
	Unread []error
}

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
	listed, heldUp := map[string]bool{}, map[*mco.Pool]bool{}
	for _, node := range e.Dependents {
		behind := node.Current() != node.Desired() || (onDisk[node.Name] != "" && onDisk[node.Name] != node.Desired())
		if behind && !node.Updating() && willExist(node.Current()) && willExist(node.Desired()) {
			e.Resuming, listed[node.Name] = append(e.Resuming, node), true
		}
		heldUp[f.Snapshot.PoolOf(node)] = true
	}
	e.Following = f.Snapshot.NodesWhere(func(node mco.Node) bool {
		pool := f.Snapshot.PoolOf(node)
		return pool != nil && heldUp[pool] && !pool.Spec.Paused && node.Desired() != pool.Spec.Configuration.Name && !listed[node.Name]
	})
	return e
}

// Forget makes the next Probe read the nodes again.
func (f *Finder) Forget() { f.probes = nil }
