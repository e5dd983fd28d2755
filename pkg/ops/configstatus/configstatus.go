// Package configstatus says which nodes run a MachineConfig as it is now. It goes by their rendered configs, and reads no disk.
package configstatus

import (
	"context"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// Options names a source MachineConfig, or a rendered one.
type Options struct {
	Name string
}

// Result has the pools that select the config, and their nodes.
type Result struct {
	Name     string   `json:"name"`
	Pools    []Pool   `json:"pools"`
	Nodes    []Node   `json:"nodes"`
	Warnings []string `json:"warnings"` // What was not judged.
}

// Pool is one that selects the config.
type Pool struct {
	Name   string `json:"name"`
	Paused bool   `json:"paused"`
	// Overridden lists what later MachineConfigs of the pool set otherwise.
	Overridden []Override `json:"overridden"`
}

// Override has the Kind and Name of an item, and the config that it is overridden By.
type Override = diff.Override

// Node is one of those pools'.
type Node struct {
	Name   string `json:"name"`
	Pool   string `json:"pool"`
	Config string `json:"config"` // The rendered config that it is on.
	// An overridden node has all of the config but what a later one overrides.
	State  State  `json:"state"`
	Detail string `json:"detail"` // What it lacks and why, in words.
}

// State says how far the config has come on a node.
type State string

// The values of State.
const (
	Running    State = "running"
	Overridden State = "overridden"
	Waiting    State = "waiting"
	Unknown    State = "unknown"
)

// Run fails if the config does not exist or is not valid.
func Run(ctx context.Context, target *ops.Cluster, options Options) (*Result, error) {
	c := cluster.Of(target)
	s, err := c.Snapshot(ctx)
	if err != nil {
		return nil, err
	} else if !s.Captured.Pools || !s.Captured.Configs || !s.Captured.Nodes {
		return nil, fmt.Errorf("this needs nodes, pools and configs; add the output of %s", s.Advice.Kube("get nodes,mcp,mc -o yaml"))
	}
	names := append(s.SourceNames(s.Pools...), options.Name)
	for _, node := range s.Nodes {
		names = append(names, node.Current())
	}
	for _, pool := range s.Pools {
		names = append(names, pool.Spec.Configuration.Name)
	}
	configs, err := c.ConfigsNamed(ctx, s, names)
	if err != nil {
		return nil, err
	}
	f := facts{s, configs, nil}
	if f.config = f.named(options.Name); f.config == nil {
		return nil, fmt.Errorf("machineconfig/%s does not exist; %s lists those that do", options.Name, s.Advice.Kube("get mc"))
	} else if _, err := f.config.Ignition(); err != nil {
		return nil, fmt.Errorf("%w; no pool can render it, so see %s", err, s.Advice.MCO("doctor"))
	}
	return f.report(), nil
}

// facts has the bodies of the sources, and of the rendered configs that are in use.
type facts struct {
	*mco.Snapshot
	configs []*mco.Config
	config  *mco.Config
}

func (f facts) named(name string) *mco.Config {
	if i := slices.IndexFunc(f.configs, func(c *mco.Config) bool { return c.Name == name }); i >= 0 {
		return f.configs[i]
	}
	return nil
}
