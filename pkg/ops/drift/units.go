package drift

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

// startsUpdate includes the update to its own config by which a daemon leaves Degraded.
// The daemon of a resumed task is free already.
func (t *task) startsUpdate() bool { return t.update != nil || (t.clears && !t.resumed) }

// checkUnits refuses to release an update that would fail to enable its units.
func (c *changer) checkUnits(ctx context.Context) {
	var problems []error
	released := false
	for _, t := range c.tasks {
		if !t.startsUpdate() {
			continue
		}
		released = true
		if err := c.unitsProblem(ctx, t); err != nil {
			problems = append(problems, fmt.Errorf("on %s, going to %s: %w", t.Name, mco.NameOrDamaged(t.node.Desired()), err))
		}
	}
	if released {
		c.Check(ondisk.UnitsCheck, errors.Join(problems...))
	}
}

func (c *changer) unitsProblem(ctx context.Context, t *task) error {
	next, err := c.load(ctx, t.node.Desired())
	if err != nil {
		return err
	}
	var query node.Query
	query.Add(ondisk.UnitsOf(next.entries))
	reading, err := c.nodes.Inspect(ctx, t.node, query)
	if err != nil {
		return err
	}
	return ondisk.Update{Old: t.entries, Target: next.entries, Release: t.config.Release(), Disk: reading.After(t.request)}.UnforcedProblem()
}
