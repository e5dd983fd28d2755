package effects

import (
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// proposal is a change, sorted by what its objects do. Package generated takes the other kinds.
type proposal struct {
	edits   []mco.Edit
	configs map[string]proposed
	deletes []string
	// pools is nil for one that is deleted.
	pools      map[string]*mco.Pool
	nodeLabels map[string]map[string]string
}

type proposed struct {
	*mco.Config
	edit mco.Edit
}

func proposalOf(edits []mco.Edit) proposal {
	p := proposal{edits: edits, configs: map[string]proposed{}, pools: map[string]*mco.Pool{}, nodeLabels: map[string]map[string]string{}}
	// The objects are valid, so they decode.
	for _, edit := range edits {
		switch {
		case edit.Kind == mco.KindConfig && edit.Wanted == nil:
			p.deletes = append(p.deletes, edit.Name)
		case edit.Kind == mco.KindConfig:
			config, _ := mco.As[mco.Config](edit.Wanted)
			p.configs[edit.Name] = proposed{config, edit}
		case edit.Kind == mco.KindPool && edit.Wanted == nil:
			p.pools[edit.Name] = nil
		case edit.Kind == mco.KindPool:
			p.pools[edit.Name], _ = mco.As[mco.Pool](edit.Wanted)
		case edit.Kind == mco.KindNode && edit.Wanted != nil:
			p.nodeLabels[edit.Name] = edit.Wanted.Labels
		}
	}
	return p
}

func (p proposal) movesNodes() bool { return len(p.pools)+len(p.nodeLabels) > 0 }

// applyTo gives the nodes and pools after the change.
func (p proposal) applyTo(s *mco.Snapshot) *mco.Snapshot {
	pools := map[string]*mco.Pool{}
	for _, pool := range s.Pools {
		pools[pool.Name] = pool
	}
	for name, pool := range p.pools {
		if pools[name] = pool; pool == nil {
			delete(pools, name)
		}
	}
	nodes := slices.Clone(s.Nodes)
	for i, node := range nodes {
		if labels, found := p.nodeLabels[node.Name]; found {
			nodes[i].Node = node.DeepCopy()
			nodes[i].Labels = labels
		}
	}
	return &mco.Snapshot{Nodes: nodes, Pools: byName(pools), Advice: s.Advice}
}
