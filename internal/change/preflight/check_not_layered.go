package preflight

import (
	"context"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// Moves are the nodes whose desired config a plan sets or changes, and the pools that they are in or go to.
type Moves struct {
	Cluster *cluster.Cluster
	Nodes   []mco.Node
	Pools   []string
}

var _ = Register(Check[Moves]{
	Name:     "not-layered",
	Question: "Are the nodes and their pools free of image layering?",
	Commands: Reset | Rollout | PoolMembers,
	Run: func(ctx context.Context, m Moves) error {
		const why = "uses image layering, where a node's config and image must change together, and only the operator can do that; " +
			"let the operator update the node, or replace its machine"
		layered, err := m.Cluster.LayeredPools(ctx)
		for _, pool := range m.Pools {
			if slices.Contains(layered, pool) {
				return fmt.Errorf("pool/%s %s", pool, why)
			}
		}
		if i := slices.IndexFunc(m.Nodes, mco.Node.Layered); i >= 0 {
			return fmt.Errorf("node/%s %s", m.Nodes[i].Name, why)
		}
		return err
	},
})
