package change

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
)

// Result is a preview, with what it rests on.
type Result struct {
	Present  effects.Cluster
	Pools    []effects.Pool
	Warnings []lint.Warning
	Unread   []cluster.Gap
}

// Run renders every pool as the operator would after the change.
func (c *Change) Run(ctx context.Context, target *cluster.Cluster, showSecrets bool) (*Result, error) {
	var gaps cluster.Gaps
	present, err := readCluster(ctx, target, c.Proposal, &gaps)
	if err != nil {
		return nil, err
	}
	for _, name := range c.Deletes {
		if present.Captured.Configs && !present.HasConfig(name) {
			return nil, fmt.Errorf("--delete: machineconfig/%s does not exist; %s lists them", name, target.Advice.Kube("get mc"))
		}
	}
	c.keepOmitted(present.Snapshot)
	pools, warnings := effects.Of(present, c.Proposal, showSecrets)
	return &Result{present, pools, warnings, gaps.List()}, nil
}

func readCluster(ctx context.Context, c *cluster.Cluster, proposal effects.Proposal, gaps *cluster.Gaps) (present effects.Cluster, err error) {
	present = effects.Cluster{Bodies: map[string]*mco.Config{}, Partial: c.Offline()}
	if present.Snapshot, err = c.PartialSnapshot(ctx, gaps, cluster.Pools, cluster.Configs, cluster.Nodes); err != nil {
		return present, err
	} else if !present.Captured.Pools {
		return present, fmt.Errorf("this needs the pools (%s); %s", gaps.Why(cluster.Pools.Resource), gaps.Advice(c.Advice))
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
	present.Layered, err = c.LayeredPools(ctx)
	present.LayeredUnread = !gaps.Note(cluster.OSConfigs.Resource, err) && !c.Offline()
	present.Policy, err = c.Policy(ctx)
	if !c.Offline() {
		gaps.Note(cluster.MachineConfigurations.Resource, err)
	}
	present.Tolerated, err = c.ToleratedChanges(ctx)
	gaps.Note(cluster.MachineConfigurations.Resource, err)
	return present, ctx.Err()
}
