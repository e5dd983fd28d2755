package rollout

import (
	"context"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// releasedAtTheEnd lists the nodes whose waiting update the operator starts once the pools are unpaused.
func releasedAtTheEnd(s *mco.Snapshot, record state.Rollout) []mco.Node {
	behind := map[string]bool{}
	for _, name := range toUnpause(record) {
		if pool := s.Pool(name); pool != nil {
			for _, node := range s.Behind(pool) {
				behind[node.Name] = true
			}
		}
	}
	return s.NodesWhere(func(n mco.Node) bool { return behind[n.Name] })
}

// describeWaiting is about the pools that are only paused, since the rollout moves the others' nodes itself.
func (r *run) describeWaiting(s *mco.Snapshot) {
	waiting := slices.DeleteFunc(releasedAtTheEnd(s, r.record), func(n mco.Node) bool { return !r.record.Pool(s.PoolOf(n).Name).Held })
	if len(waiting) > 0 {
		r.Warnf("When the rollout unpauses the pools, the operator goes on to update %s.", mco.ListNames(mco.NodeNames(waiting)))
		r.Disrupts = append(r.Disrupts, mco.NodeNames(waiting)...)
	}
}

// admitUnpause first waits for etcd, whose health lags behind the master that has just passed.
func (r *run) admitUnpause(ctx context.Context) error {
	if !r.movesControlPlane() {
		return nil
	}
	s, err := r.cluster.Snapshot(ctx)
	if err != nil {
		return err
	}
	waiting := releasedAtTheEnd(s, r.record)
	i := slices.IndexFunc(waiting, mco.Node.ControlPlane)
	if i < 0 {
		return nil
	}
	if err := r.AwaitTurn(ctx, waiting[i].Name); err != nil {
		return fmt.Errorf("the operator would go on to update %s, but %w", waiting[i].Name, err)
	}
	if s, err = r.cluster.Snapshot(ctx); err != nil {
		return err
	}
	return r.cluster.AdmitUpdates(ctx, s, mco.Updates{InTurn: releasedAtTheEnd(s, r.record)})
}

// uncordon takes the rollout's own cordon away. In a pool that is not paused, that cordon may be all that holds the masters' update back.
func uncordon(ctx context.Context, c *cluster.Cluster, node mco.Node) error {
	if node.ControlPlane() && node.Spec.Unschedulable {
		s, err := c.Snapshot(ctx)
		if err != nil {
			return err
		}
		if waiting := s.HeldUpBy(node); len(waiting) > 0 {
			if err := c.AdmitUpdates(ctx, s, mco.Updates{AtOnce: []mco.Node{node}, InTurn: waiting}); err != nil {
				return fmt.Errorf("%s stays cordoned, which holds back the update of the masters: %w", node.Name, err)
			}
		}
	}
	return c.Writer().SetCordon(ctx, node.Name, false)
}
