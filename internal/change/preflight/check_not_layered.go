package preflight

import (
	"context"
	"errors"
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
	// Remedy ends the refusal. Without it, Nodes is the one node of a reset.
	Remedy string
}

var _ = Register(Check[Moves]{
	Name:     "not-layered",
	Question: "Are the nodes and their pools free of image layering?",
	Commands: Reset | ResetHost | RestoreSource | Try | Rollout | PoolMembers,
	Run: func(ctx context.Context, m Moves) error {
		layered, err := m.Cluster.LayeredPools(ctx)
		name := ""
		if i := slices.IndexFunc(m.Pools, func(pool string) bool { return layered.Covers(pool) }); i >= 0 {
			name = "pool/" + m.Pools[i]
		} else if i := slices.IndexFunc(m.Nodes, mco.Node.Layered); i >= 0 {
			name = "node/" + m.Nodes[i].Name
		} else {
			return err
		}
		problem := name + " uses image layering, where a node's config and image must change together, and only the operator can do that"
		if m.Remedy != "" {
			return errors.New(problem + "; " + m.Remedy)
		}
		node, client := m.Nodes[0].Name, m.Cluster.Advice
		return fmt.Errorf("%s. To put edited files back, run %s. To replace a worker that a MachineSet owns, run %s. Any other node must be reinstalled",
			problem, client.MCO("drift node/{name} --repair", node), client.MCO("reset node/{name} --mode=replace", node))
	},
})
