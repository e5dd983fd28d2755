package cluster

import (
	"context"

	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// Sync has the operator look at a pool. It does not do so by itself when another pool
// is deleted, nor when a MachineConfig's labels make it enter or leave the pool.
func (w Writer) Sync(ctx context.Context, name string) error {
	return retry.OnConflict.Do(ctx, func(ctx context.Context) error {
		pool, err := Get[mco.Pool](ctx, w.cluster, Pools, "", name)
		if err != nil {
			return err
		}
		return w.Patch(ctx, Pools, pool, Fields{"metadata": Fields{"annotations": Fields{mco.SyncKey: pool.ResourceVersion}}})
	})
}
