// Package preview tells what a change to MachineConfigs would do, and changes nothing.
package preview

import (
	"context"
	"fmt"
	"io"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/forecast"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// Options says what the change is.
type Options struct {
	// Files are manifests, folders, archives or "-" for Stdin. Each MachineConfig
	// and MachineConfigPool in them replaces any of its name.
	Files []string
	Stdin io.Reader
	// Delete names MachineConfigs that would be deleted.
	Delete      []string
	ShowSecrets bool
}

// Result lists every pool.
type Result struct {
	Pools    []Pool    `json:"pools"`
	Warnings []Warning `json:"warnings"`
	// NotPreviewed lists what else in the files changes nodes.
	NotPreviewed []Skipped `json:"notPreviewed"`
	Unread       []ops.Gap `json:"unread"`
}

// Pool is what becomes of one pool: its Verdict and Rendered name, whether that
// is Exact, whether its Nodes Reboot or Drain, the Reasons and the Changes.
type Pool = forecast.Pool

// Warning has an ID and a Message.
type Warning = forecast.Warning

// Verdict is what becomes of a pool.
type Verdict = forecast.Verdict

// The values of Verdict.
const (
	Unchanged = forecast.Unchanged
	OK        = forecast.OK
	// Irreconcilable is valid, but not for running nodes.
	Irreconcilable = forecast.Irreconcilable
	Invalid        = forecast.Invalid
	// Unknown is for a pool whose rendered config or sources cannot be read.
	Unknown = forecast.Unknown
)

// Run renders every pool as the operator would after the change.
func Run(ctx context.Context, target *ops.Cluster, options Options) (*Result, error) {
	change, err := readChange(options)
	if err != nil {
		return nil, err
	}
	var gaps cluster.Gaps
	present, err := readCluster(ctx, cluster.Of(target), change.Proposal, &gaps)
	if err != nil {
		return nil, err
	}
	for _, name := range options.Delete {
		if present.Captured.Configs && !present.HasConfig(name) {
			return nil, fmt.Errorf("--delete: machineconfig/%s does not exist; `oc get mc` lists them", name)
		}
	}
	change.keepUnsaid(present.Snapshot)
	pools, warnings := forecast.Of(present, change.Proposal, options.ShowSecrets)
	return &Result{Pools: pools, Warnings: append(warnings, change.warnings...), NotPreviewed: change.skipped, Unread: gaps.List()}, nil
}

func readCluster(ctx context.Context, c *cluster.Cluster, proposal forecast.Proposal, gaps *cluster.Gaps) (present forecast.Cluster, err error) {
	present = forecast.Cluster{Bodies: map[string]*mco.Config{}, Partial: c.Offline()}
	if present.Snapshot, err = c.PartialSnapshot(ctx, gaps, cluster.Pools, cluster.Configs, cluster.Nodes); err != nil {
		return present, err
	} else if !present.Captured.Pools {
		return present, fmt.Errorf("a preview needs the pools (%s); `oc get mcp,mc,nodes -o yaml` has all that it needs", gaps.Why(cluster.Pools.Resource))
	}
	names := append(present.SourceNames(present.Pools...), present.SourceNames(proposal.Pools...)...)
	for _, pool := range present.Pools {
		names = append(names, pool.Spec.Configuration.Name)
	}
	for _, node := range present.Nodes {
		names = append(names, node.Current())
	}
	configs, err := c.ConfigsNamed(ctx, present.Snapshot, names)
	if err != nil {
		return present, err
	}
	for _, config := range configs {
		present.Bodies[config.Name] = config
	}
	// The self-check shows whether a render could do without these.
	present.Defaults, _ = c.RenderDefaults(ctx)
	present.Layered, _ = c.LayeredPools(ctx)
	if present.Policy, err = c.Policy(ctx); !c.Offline() {
		gaps.Note(cluster.MachineConfigurations.Resource, err)
	}
	present.Tolerated, _ = c.ToleratedChanges(ctx)
	return present, ctx.Err()
}
