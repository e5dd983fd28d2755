// Package nodeagent keeps the agent on nodes, so that they can be reset from their consoles.
package nodeagent

import (
	"context"
	"errors"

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
	// Reasons say why it is Outdated.
	Reasons []string `json:"reasons"`
	Error   string   `json:"error"`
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
	f.access.Each(f.nodes, func(i int, n mco.Node) {
		if _, err := f.read(ctx, i, node.Query{}); err != nil || f.states[i].State != Installed {
			return
		}
		if err := f.access.HaveAgent(n); err != nil {
			f.states[i].State, f.states[i].Error = "", "there is no agent to compare the installed one with: "+err.Error()
		}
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
		return nil, errors.New("a capture holds no files of nodes, so this needs the cluster; drop --offline")
	}
	if f.access, err = node.NewAccess(f.cluster, options.Nodes, "agent/"+options.Target.String(), report); err != nil {
		return nil, err
	}
	if f.snapshot, err = f.cluster.Snapshot(ctx); err != nil {
		return nil, err
	}
	f.nodes, err = resolve.NodesOf(f.snapshot, options.Target)
	f.states = make([]Node, len(f.nodes))
	return f, err
}

// read fills in the state of node i, and answers any further questions.
func (f *fleet) read(ctx context.Context, i int, query node.Query) (*node.Reading, error) {
	node, state := f.nodes[i], &f.states[i]
	*state = Node{Name: node.Name, Reasons: []string{}}
	query.AddInstall()
	query.Contents = append(query.Contents, ondisk.HealthyConfigPath)
	reading, err := f.access.Inspect(ctx, node, query)
	if err != nil {
		state.Error = err.Error()
		return nil, err
	}
	found, reasons := f.access.InstallOn(node, reading)
	if data, held := reading.Contents[ondisk.HealthyConfigPath]; held {
		if config, err := ondisk.ParseRendered(data); err != nil || !config.Intact {
			found, reasons = Outdated, append(reasons, "its copy of the config is damaged")
		}
	}
	state.State, state.Config, state.Reasons = found, reading.ConfigNames[ondisk.HealthyConfigPath], append(state.Reasons, reasons...)
	return reading, nil
}
