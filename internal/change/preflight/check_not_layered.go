package preflight

import (
	"context"
	"errors"
	"slices"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// Moves are the nodes whose desired config a plan sets or changes, and the pools that they are in or go to.
type Moves struct {
	Cluster *cluster.Cluster
	Nodes   []mco.Node
	Pools   []string
	// Remedy ends the refusal.
	Remedy string
}

var _ = Register(Check[Moves]{
	Name:     "not-layered",
	Question: "Are the nodes and their pools free of image layering?",
	Commands: ResetHost | RestoreSource | Adopt | Try | PoolMembers,
	Run: func(ctx context.Context, m Moves) error {
		layering := m.Cluster.Layering(ctx)
		name := ""
		if i := slices.IndexFunc(m.Pools, func(pool string) bool { return layering.Layered(pool) }); i >= 0 {
			name = "pool/" + m.Pools[i]
		} else if i := slices.IndexFunc(m.Nodes, mco.Node.Layered); i >= 0 {
			name = "node/" + m.Nodes[i].Name
		} else {
			if len(layering.OSConfigs) > 0 {
				// Only builds can be unread then, and those are of other pools.
				return nil
			}
			return layering.LayeringUnread
		}
		return errors.New(name + " uses image layering, where a node's config and image must change together; " + m.Remedy)
	},
})
