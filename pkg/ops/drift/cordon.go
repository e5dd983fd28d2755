package drift

import (
	"cmp"
	"context"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// These let the run after a killed one go on with a node.
const (
	// releaseKey holds the config of the update that a repair lets go. Any cordon is then ours.
	releaseKey = "oc-mco/cordoned-for"
	// keptCordonKey holds when a repair found an admin's cordon, which the daemon is about to take away.
	keptCordonKey = "oc-mco/cordon-kept"
	// keptCordonLife keeps a forgotten mark from cordoning a node much later.
	keptCordonLife = 24 * time.Hour
)

func cordonedByAdmin(node mco.Node, now time.Time) bool {
	found, _ := time.Parse(time.RFC3339, node.Annotations[keptCordonKey])
	ours := node.Annotations[releaseKey] == node.Desired() && !node.Done()
	return now.Sub(found) < keptCordonLife || (node.Spec.Unschedulable && !node.DrainedByOperator() && !ours)
}

func marked(node mco.Node) bool {
	return node.Annotations[releaseKey]+node.Annotations[keptCordonKey] != ""
}

func (c *changer) keepCordon(ctx context.Context, t *task) error {
	if !t.outcome.Cordoned || (!t.clears && t.update == nil) {
		return nil
	}
	return c.cluster.Writer().SetAnnotation(ctx, t.Name, keptCordonKey, c.cluster.Now().UTC().Format(time.RFC3339))
}

func (c *changer) unmark(ctx context.Context, name string) error {
	return cmp.Or(c.cluster.Writer().SetAnnotation(ctx, name, releaseKey, ""), c.cluster.Writer().SetAnnotation(ctx, name, keptCordonKey, ""))
}

func (c *changer) drain(ctx context.Context, t *task, node mco.Node) error {
	if !t.outcome.Cordoned {
		if err := c.cluster.Writer().SetAnnotation(ctx, t.Name, releaseKey, node.Desired()); err != nil {
			return err
		}
	}
	if node.SingleReplica() {
		return nil
	} else if !t.outcome.Cordoned && !t.node.DrainedByOperator() {
		c.cordoned = t.Name
	}
	return c.cluster.Drain(ctx, node, c.Report)
}
