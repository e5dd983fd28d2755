package rollout

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/rolling"
)

func (r *run) finish(ctx context.Context) error {
	if err := r.reload(ctx); err != nil {
		return err
	} else if r.record.Phase == rolling.Aborted {
		return outcomeOf(r.record)
	}
	if r.record.Verb != rolling.Restart {
		if err := r.putPoolsBack(ctx); err != nil {
			return err
		}
	}
	err := r.amend(ctx, func(record *rolling.Record) error {
		record.End(rolling.Succeeded, "", time.Now())
		return nil
	})
	if err == nil {
		r.awaitUpdated(ctx)
		r.prune(ctx)
	}
	return err
}

// putPoolsBack goes backwards, so that the arbiter stays paused for as long as master.
func (r *run) putPoolsBack(ctx context.Context) error {
	s, err := r.cluster.PoolSnapshot(ctx)
	if err != nil {
		return err
	}
	for _, pool := range r.record.Pools {
		// A config that has come in since would go to the whole pool.
		if live := s.Pool(pool.Name); live != nil && !pool.WasPaused {
			if err := unrendered(s, live, pool.After, 0); err != nil {
				return fmt.Errorf("every node has passed, but %w", err)
			}
		}
	}
	for _, pool := range slices.Backward(r.record.Pools) {
		if err := r.cluster.Writer().PauseFor(ctx, pool.Name, pool.WasPaused, ""); err != nil && !cluster.Absent(err) {
			return err
		}
	}
	return nil
}

// awaitUpdated gives the pools' status a moment, so that whatever runs next finds them Updated.
func (r *run) awaitUpdated(ctx context.Context) {
	_ = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, renderQuiet, true, func(ctx context.Context) (bool, error) {
		pools, err := cluster.List[mco.Pool](ctx, r.cluster, cluster.Pools, "")
		return !slices.ContainsFunc(pools, func(p *mco.Pool) bool { return r.record.Overlaps(p.Name) && p.Status.ObservedGeneration < p.Generation }), err
	})
}
