package drift

import (
	"cmp"
	"context"
	"fmt"
	"path"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// move is a step from one rendered config to another. What starts the sentence that names a further change in it.
type move struct{ what, from, to string }

type pendingChanges struct {
	cluster *cluster.Cluster
	adopted paths
	moves   []move
}

var _ = preflight.Register(preflight.Check[pendingChanges]{
	Name: "pending-changes",
	Question: "Do the nodes get only the adopted edits? " +
		"Another change may be waiting in the pool, or may have been made while an interrupted adoption had it paused.",
	Commands:  preflight.Adopt,
	Skippable: preflight.Every,
	Run: func(ctx context.Context, p pendingChanges) error {
		for _, m := range p.moves {
			if err := m.onlyChanges(ctx, p.cluster, p.adopted); err != nil {
				return err
			}
		}
		return nil
	},
})

// onlyChanges fails if the two configs differ in more than the adopted paths.
func (m move) onlyChanges(ctx context.Context, c *cluster.Cluster, adopted paths) error {
	if m.from == m.to {
		return nil
	}
	from, fromErr := cluster.Get[mco.Config](ctx, c, cluster.Configs, "", m.from)
	to, toErr := cluster.Get[mco.Config](ctx, c, cluster.Configs, "", m.to)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return fmt.Errorf("%s the changes from %s to %s, which could not be read: %w", m.what, m.from, m.to, err)
	}
	changes, err := diff.Compare(from, to, false)
	var others []string
	for _, change := range changes {
		file := change.Name
		if change.Kind == diff.Unit || change.Kind == diff.Dropin {
			file = path.Join(ondisk.UnitDir, change.Name)
		}
		if !adopted.covers(file) {
			others = append(others, change.Name)
		}
	}
	if len(others) > 0 {
		return fmt.Errorf("%s another change, to %s; %s shows it", m.what, mco.ListNames(others), c.Advice.MCO("diff {name} {name}", m.from, m.to))
	}
	return err
}
