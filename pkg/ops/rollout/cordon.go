package rollout

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/hold"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

// cordonOf goes by the record too, since a cordon of an earlier release has no owner.
func cordonOf(c *cluster.Cluster, n state.RolloutNode) hold.Cordon {
	cordon := hold.Cordon{Cluster: c, Owner: state.ByRollout}
	if n.KeepCordon || n.Cordon {
		cordon.Found = hold.Found(n.KeepCordon)
	}
	return cordon
}

// uncordon takes the rollout's own cordon away. In a pool that is not paused, that cordon may be all that holds the masters' update back.
func uncordon(ctx context.Context, cordon hold.Cordon, live mco.Node) error {
	c := cordon.Cluster
	if live.ControlPlane() && live.Spec.Unschedulable && cordon.Finds(live, c.Now()) == state.ByNobody {
		s, err := c.Snapshot(ctx)
		if err != nil {
			return err
		}
		if waiting := s.HeldUpBy(live); len(waiting) > 0 {
			if err := c.AdmitUpdates(ctx, s, mco.Updates{AtOnce: []mco.Node{live}, InTurn: waiting}); err != nil {
				return fmt.Errorf("%s stays cordoned, which holds back the update of the masters: %w", live.Name, err)
			}
		}
	}
	return cordon.GiveBack(ctx, live.Name)
}

func finishCordons(ctx context.Context, c *cluster.Cluster, seen *hold.Seen, nodes []state.RolloutNode) error {
	return onEach(nodes, func(n state.RolloutNode) error {
		cordon := cordonOf(c, n)
		cordon.Seen = seen
		_, err := cordon.Finish(ctx, n.Name)
		return err
	})
}

// mayBeDrained is true of a node that was started, and perhaps not moved.
func mayBeDrained(n state.RolloutNode) bool {
	return n.State == state.Preparing || (n.State == state.NodeFailed && n.BootID == "" && !n.Reset)
}

func needsRelease(n state.RolloutNode) bool { return mayBeDrained(n) || n.KeepCordon || n.Cordon }

// release uncordons the nodes that were drained and have not moved, and puts admins' cordons back. No driver may be at work.
func release(ctx context.Context, c *cluster.Cluster, r *state.Rollout) error {
	for i, n := range r.Nodes {
		if !needsRelease(n) {
			continue
		}
		live, err := c.Node(ctx, n.Name)
		if err == nil {
			err = releaseNode(ctx, cordonOf(c, n), &r.Nodes[i], live, r.Verb != state.Restart && live.Desired() == r.To(n))
		}
		if err != nil && !cluster.Absent(err) {
			return err
		}
	}
	return nil
}

func releaseNode(ctx context.Context, cordon hold.Cordon, n *state.RolloutNode, live mco.Node, moved bool) error {
	if decide.CordonLost(*n, live) {
		if _, err := cordon.Finish(ctx, n.Name); err != nil {
			return err
		}
	}
	switch stillOurs := n.State == state.NodeFailed && live.Spec.Unschedulable; {
	case moved && !n.KeepCordon && !n.Reset && !stillOurs:
		// The daemon ends the cordon, and no driver will be there to see it.
		return cordon.Forget(ctx, n.Name)
	case !mayBeDrained(*n) && !live.Spec.Unschedulable && !n.KeepCordon && !n.Reset:
		// Its daemon has ended the cordon, as after a revert that no driver saw.
		return cordon.Forget(ctx, n.Name)
	case moved || !mayBeDrained(*n) || live.DrainedByOperator():
		return nil
	}
	if err := uncordon(ctx, cordon, live); err != nil {
		return err
	}
	n.Cordon = false
	if n.State == state.Preparing {
		decide.Release(n)
	}
	return nil
}
