package drift

import (
	"context"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// cordonKey lets the run after a killed one tell our cordon from an admin's. It holds the pending config.
const cordonKey = "oc-mco/cordoned-for"

func cordonedByAdmin(node mco.Node) bool {
	return node.Spec.Unschedulable && !node.DrainedByOperator() && node.Annotations[cordonKey] != node.Desired()
}

func (c *changer) markCordon(ctx context.Context, name, config string) error {
	return c.cluster.Writer().SetAnnotation(ctx, name, cordonKey, config)
}

func (c *changer) drain(ctx context.Context, t *task, node mco.Node) error {
	if !cordonedByAdmin(t.node) && !t.node.DrainedByOperator() {
		c.cordoned = t.Name
		if err := c.markCordon(ctx, t.Name, node.Desired()); err != nil {
			return err
		}
	}
	return c.cluster.Drain(ctx, node, c.Report)
}
