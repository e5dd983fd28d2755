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
	// Remedy ends the refusal.
	Remedy string
}

var _ = Register(Check[Moves]{
	Name:     "not-layered",
	Question: "Is the node free of image layering? A trial's pool has no MachineOSConfig.",
	Commands: Try,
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
		return errors.New(name + " uses image layering; " + m.Remedy)
	},
})

// Images are the pools and nodes of a plan that follows their layered images.
type Images struct {
	Snapshot *mco.Snapshot
	Nodes    []mco.Node
	Pools    []string
}

var _ = Register(Check[Images]{
	Name:     "not-layered",
	Question: "Could the MachineOSConfigs and MachineOSBuilds be read, which say what image each node gets?",
	Commands: RestoreSource | Adopt | PoolMembers,
	Run: func(_ context.Context, i Images) error {
		s := i.Snapshot
		layered := slices.ContainsFunc(i.Nodes, mco.Node.Layered) || slices.ContainsFunc(i.Pools, func(pool string) bool { return s.Layered(pool) })
		switch {
		case layered && !s.LayeringKnown:
			// Wrapped, a kind that the offline files lack would pass for a check that was not run.
			return fmt.Errorf("image layering is in use, and the MachineOSConfigs and MachineOSBuilds could not be read (%s); offline, add the output of %s",
				fmt.Sprint(s.LayeringUnread), s.Advice.Kube("get machineosconfigs,machineosbuilds -o yaml"))
		case len(s.OSConfigs) > 0:
			// Only builds can be unread then, and those are of other pools.
			return nil
		}
		return s.LayeringUnread
	},
})
