package rollout

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

// checkCordons refuses an undo that would stand still. An automatic one gets as far as it can, since nobody is there to answer.
func (r *run) checkCordons(s *mco.Snapshot) {
	if r.record.Automatic {
		return
	}
	var problems []error
	for _, pool := range r.record.Pools {
		if names := decide.BlockingCordons(r.record, s, pool.Name); len(names) > 0 {
			problems = append(problems, fmt.Errorf("an undo keeps the cordon of %s, which leaves pool/%s at its maxUnavailable, so its other nodes could not go back; "+
				"give --max-unavailable %d, or run %s", mco.ListNames(names), pool.Name, len(names)+1, r.Advice().Kube("adm uncordon {name...}", names...)))
		}
	}
	r.Check("cordons", errors.Join(problems...))
}

func (r *run) release(ctx context.Context) error {
	return r.amend(ctx, func(record *state.Rollout) error { return release(ctx, r.cluster, record) })
}

// mayBeDrained is true of a node that was started, and perhaps not moved.
func mayBeDrained(node state.RolloutNode) bool {
	return node.State == state.Preparing || (node.State == state.NodeFailed && node.BootID == "" && !node.Reset)
}

func needsRelease(node state.RolloutNode) bool { return mayBeDrained(node) || node.KeepCordon }

// release uncordons the nodes that were drained and have not moved, and puts admins' cordons back. No driver may be at work.
func release(ctx context.Context, c *cluster.Cluster, record *state.Rollout) error {
	for i := range record.Nodes {
		node := &record.Nodes[i]
		if !needsRelease(*node) {
			continue
		}
		live, err := c.Node(ctx, node.Name)
		if cluster.Absent(err) {
			continue
		} else if err != nil {
			return err
		}
		if decide.CordonLost(*node, live) {
			if err := c.Writer().SetCordon(ctx, node.Name, true); err != nil {
				return err
			}
		}
		moved := record.Verb != state.Restart && live.Desired() == record.To(*node)
		if !mayBeDrained(*node) || moved || live.DrainedByOperator() {
			continue
		}
		if node.Cordon {
			if err := uncordon(ctx, c, live); err != nil {
				return err
			}
		}
		if node.Cordon = false; node.State == state.Preparing {
			decide.Release(node)
		}
	}
	return nil
}
