package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
)

// Loss is what nodes lose on the way to their pool's target, where a source was deleted together with the rendered
// config. The missing config is then all that keeps that source on them.
type Loss struct {
	Pool           string
	Sources, Nodes []string
	// Changes are known only if there is a copy of the missing config.
	Changes []string
}

// LostSources asks before the deletion of a source, which was probably an accident, reaches the nodes.
var LostSources = Register(Check[[]Loss]{
	Name:      "lost-sources",
	Question:  "Does the pool still have every MachineConfig that went into the missing rendered config? If not, the next update removes what it set.",
	Commands:  Reset | Restore,
	Skippable: Every,
	Confirm:   true,
	Run: func(_ context.Context, losses []Loss) error {
		var risks []error
		for _, loss := range losses {
			text := fmt.Sprintf("pool/%s no longer has machineconfig/%s, so %s would lose what that set",
				loss.Pool, mco.ListNames(loss.Sources), mco.ListNames(loss.Nodes))
			if len(loss.Changes) > 0 {
				text += ": " + mco.ListNames(loss.Changes)
			}
			risks = append(risks, errors.New(text+". To keep it, follow the remedy of the doctor command, and then apply the MachineConfig again."))
		}
		return errors.Join(risks...)
	},
})

// ReadLosses takes the nodes that go to their pool's target. Copies may hold what the missing configs were.
func ReadLosses(ctx context.Context, c *cluster.Cluster, s *mco.Snapshot, moving []mco.Node, copies []*mco.Config) (losses []Loss, err error) {
	for _, pool := range s.Pools {
		finished := pool.Status.Configuration.Name
		loss := Loss{Pool: pool.Name, Sources: s.LostSources(pool)}
		loss.Nodes = mco.NodeNames(mco.Filter(moving, func(n mco.Node) bool { return n.Current() == finished && s.PoolOf(n) == pool }))
		if len(loss.Sources) == 0 || len(loss.Nodes) == 0 || !s.Captured.Configs || s.HasConfig(finished) {
			continue
		}
		if i := slices.IndexFunc(copies, func(c *mco.Config) bool { return c.Name == finished }); i >= 0 {
			if loss.Changes, err = changesTo(ctx, c, s, copies[i], pool.Spec.Configuration.Name); err != nil {
				return nil, err
			}
		}
		losses = append(losses, loss)
	}
	return losses, nil
}

// changesTo gives none if the target is missing too.
func changesTo(ctx context.Context, c *cluster.Cluster, s *mco.Snapshot, old *mco.Config, target string) (lines []string, err error) {
	next, err := c.Config(ctx, s, target)
	if next == nil || err != nil {
		return nil, err
	}
	changes, err := diff.Compare(old, next, false)
	for _, change := range changes {
		if change.Status == diff.Removed || change.Status == diff.Changed {
			lines = append(lines, fmt.Sprintf("%s %s is %s", change.Kind, change.Name, change.Status))
		}
	}
	return lines, err
}
