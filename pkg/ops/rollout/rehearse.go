package rollout

import (
	"context"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// rehearseMoves dry-runs a driver's writes as the user of c: to one node of each pool, and then to the pool.
func (r *run) rehearseMoves(ctx context.Context, c *cluster.Cluster) error {
	for _, pool := range r.record.Pools {
		if i := slices.IndexFunc(r.record.Nodes, func(node state.RolloutNode) bool { return node.Pool == pool.Name }); i >= 0 {
			if err := c.ProbeNode(ctx, r.record.Nodes[i].Name); err != nil {
				return err
			}
		}
		if r.record.Verb == state.Restart {
			continue
		}
		live, err := cluster.Get[mco.Pool](ctx, c, cluster.Pools, "", pool.Name)
		if err == nil {
			// The other value makes it a real change, whether or not the pool has been paused yet.
			err = c.DryRunWriter().Patch(ctx, cluster.Pools, live, cluster.Fields{"spec": cluster.Fields{"paused": !live.Spec.Paused}})
		}
		if err != nil {
			return fmt.Errorf("the server would refuse to unpause pool/%s: %w", pool.Name, err)
		}
	}
	return nil
}

// rehearseJob is rehearseMoves and, for a Job that undoes a failure, a write of a MachineConfig.
func (r *run) rehearseJob(ctx context.Context, account *cluster.Cluster) error {
	if err := r.rehearseMoves(ctx, account); err != nil || !r.record.Strategy.UndoOnFailure {
		return err
	}
	return account.ProbeConfig(ctx)
}
