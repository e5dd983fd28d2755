// Package nodeagent keeps the agent on nodes, so that they can be reset from their consoles.
package nodeagent

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// Options says which nodes to look at.
type Options struct {
	Target ops.Target
	Nodes  ops.NodeOptions
}

// Report has an entry for every node of the target.
type Report struct {
	Nodes []Node `json:"nodes"`
}

// Node is the install on one node.
type Node struct {
	Name string `json:"name"`
	// State is "" for a node that could not be read.
	State State `json:"state"`
	// Config names the copy that the node holds.
	Config string `json:"config"`
	// Reasons say why it is outdated.
	Reasons []string `json:"reasons"`
	Error   string   `json:"error"` // What went wrong on this node, if anything.
}

// State says whether the agent is there.
type State = ondisk.InstallState

// The values of State.
const (
	Installed = ondisk.Installed
	Missing   = ondisk.NotInstalled
	Outdated  = ondisk.Outdated
)

// Status writes nothing. A node that cannot be read is an error for that node only.
func Status(ctx context.Context, target *ops.Cluster, options Options) (*Report, error) {
	f, err := openFleet(ctx, target, options, func(string) {})
	if err != nil {
		return nil, err
	}
	defer f.access.Close(ctx)
	f.each(func(i int) error {
		if _, err := f.read(ctx, i, nil); err != nil || f.states[i].State != Installed {
			return err
		}
		if err := f.access.HaveAgent(f.nodes[i]); err != nil {
			f.states[i].State = ""
			return fmt.Errorf("there is no agent to compare the installed one with: %w", err)
		}
		return nil
	})
	return &Report{f.states}, ctx.Err()
}

type fleet struct {
	cluster  *cluster.Cluster
	access   *node.Access
	snapshot *mco.Snapshot
	nodes    []mco.Node
	states   []Node
}

func openFleet(ctx context.Context, target *ops.Cluster, options Options, report func(string)) (f *fleet, err error) {
	f = &fleet{cluster: cluster.Of(target)}
	if f.cluster.Offline() {
		return nil, errors.New("offline data holds no files of nodes, so this needs the cluster; drop --offline")
	}
	if f.access, err = node.NewAccess(f.cluster, options.Nodes, "agent/"+options.Target.String(), report); err != nil {
		return nil, err
	}
	if f.snapshot, err = f.cluster.Snapshot(ctx); err != nil {
		return nil, err
	}
	f.nodes, err = resolve.NodesOf(f.snapshot, options.Target)
	f.states = make([]Node, len(f.nodes))
	for i, n := range f.nodes {
		f.states[i] = Node{Name: n.Name, Reasons: []string{}}
	}
	return f, err
}

// each works on the nodes that have no Error yet, and makes a failure that node's Error.
func (f *fleet) each(work func(i int) error) {
	f.access.Each(f.nodes, func(i int, _ mco.Node) {
		if f.states[i].Error != "" {
			return
		} else if err := work(i); err != nil {
			f.states[i].Error = err.Error()
		}
	})
}

// read fills in the state of node i, and also reads the entries.
func (f *fleet) read(ctx context.Context, i int, entries []ondisk.Entry) (ondisk.Disk, error) {
	state := &f.states[i]
	*state = Node{Name: state.Name, Reasons: []string{}}
	query := node.Query{Contents: []string{ondisk.HealthyConfigPath}}
	query.Add(entries)
	query.AddInstall()
	reading, err := f.access.Inspect(ctx, f.nodes[i], query)
	if err != nil {
		return ondisk.Disk{}, err
	}
	found, reasons := f.access.InstallOn(f.nodes[i], reading)
	*state = Node{Name: state.Name, State: found, Config: reading.ConfigNames[ondisk.HealthyConfigPath], Reasons: append(state.Reasons, reasons...)}
	if data, held := reading.Contents[ondisk.HealthyConfigPath]; held {
		if config, err := ondisk.ParseRendered(data); err != nil || !config.Intact {
			state.State = Outdated
			state.Reasons = append(state.Reasons, "its copy of the config is damaged")
		}
	}
	return reading.Disk, nil
}
