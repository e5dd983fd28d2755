package plan

import (
	"context"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

const (
	// simulationTime is short, since a repair must not wait for an API server that is in trouble itself.
	simulationTime = 30 * time.Second
	// Up to fewNodes are asked for their pods one by one.
	fewNodes = 5
)

// simulateDrains warns of what would hold up the plan's drains. That refuses nothing, since a drain waits, and a budget's owner can act meanwhile.
func (p *Plan) simulateDrains(ctx context.Context) {
	nodes := mco.Filter(p.Disrupts, func(name string) bool { return p.Effects[name] != RebootOnly })
	if p.cluster == nil || len(nodes) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, simulationTime)
	defer cancel()
	if err := p.warnOfDrains(ctx, nodes); err != nil && !cluster.Absent(err) {
		p.Warnf("It is not known whether a disruption budget would hold up a drain: %v.", err)
	}
}

func (p *Plan) warnOfDrains(ctx context.Context, nodes []string) error {
	pdbs, err := cluster.List[mco.PDB](ctx, p.cluster, cluster.PDBs, "")
	if err != nil {
		return err
	}
	read := func(nodes ...string) (*mco.Drain, error) {
		drain := mco.NewDrain(pdbs, p.cluster.Now())
		for _, node := range nodes {
			if err := p.cluster.AddPods(ctx, drain, node); err != nil && !cluster.Absent(err) {
				return nil, err
			}
		}
		return drain, nil
	}
	asked, whole := nodes, len(nodes) > fewNodes || p.Offline()
	if whole {
		asked = []string{""}
	}
	drain, err := read(asked...)
	if err != nil {
		return err
	}
	p.warnOfPods(drain, nodes)
	crowded := mco.Filter(nodes, drain.NeedsRoom)
	if len(crowded) == 0 {
		return nil
	}
	if !whole {
		if drain, err = read(""); err != nil {
			return err
		}
	}
	s, err := p.cluster.PartialSnapshot(ctx, nil, cluster.Nodes)
	if err != nil {
		return err
	}
	for _, shortage := range drain.Shortages(s, slices.Collect(slices.Chunk(crowded, 1))) {
		if len(shortage.Stalled) > 0 {
			p.Warnf("The drain of %s would not end, since %s.", shortage.Nodes[0], shortage.Stall())
		}
	}
	return nil
}

func (p *Plan) warnOfPods(drain *mco.Drain, nodes []string) {
	for _, group := range drain.Obstacles(nodes) {
		var held []string
		for _, obstacle := range group {
			held = append(held, obstacle.Pod.Spec.NodeName)
		}
		first, names := group[0], mco.ListNames(slices.Compact(held))
		pod := first.Pod.Namespace + "/" + first.Pod.Name
		// A drain that waits says "is held by", and scripts look for that.
		switch {
		case len(first.Budgets) == 1 && first.Permanent():
			p.Warnf("The drain of %s would not end: disruption budget %s can never allow the eviction of pod %s.", names, first.Budgets[0].Name, pod)
		case len(first.Budgets) == 1:
			p.Warnf("The drain of %s would have to wait: for now, disruption budget %s does not allow the eviction of pod %s.", names,
				first.Budgets[0].Name, pod)
		default:
			p.Warnf("The drain of %s would not end: %s.", names, first)
		}
	}
	if p.Offline() {
		for _, pdb := range drain.Unplaced() {
			p.Warnf("Disruption budget %s/%s allows no eviction, and the offline files do not say where its pods run.", pdb.Namespace, pdb.Name)
		}
	}
	var lost []string
	for _, node := range nodes {
		lost = append(lost, drain.Lost(node)...)
	}
	if len(lost) > 0 {
		p.Warnf("A drain deletes these pods, and no controller starts them again: %s.", mco.ListNames(lost))
	}
}
