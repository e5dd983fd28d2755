package rollout

import (
	"context"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/oc-mco/oc-mco/internal/change/hold"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// taintWriters is how many nodes get or lose their taint at once.
const taintWriters = 8

// neighbours is what a driver holds against other controllers. It goes by its own writes, since a watch lags behind those.
type neighbours struct {
	hold.Spare
	spared  map[string]spareLevel
	tainted sets.Set[string]
}

type spareLevel int

const (
	halfTaken spareLevel = iota
	withHealthChecks
	nodeOnly
)

// neighboursOf starts from what any earlier driver has left on the nodes of the rollout.
func neighboursOf(c *cluster.Cluster, r state.Rollout, s *mco.Snapshot, report func(string)) *neighbours {
	n := &neighbours{hold.Spare{Cluster: c, Owner: state.ByRollout, Report: report}, map[string]spareLevel{}, sets.New[string]()}
	listed := sets.New(r.Names(func(state.RolloutNode) bool { return true })...)
	for _, node := range s.Nodes {
		if pool := s.PoolOf(node); !listed.Has(node.Name) && (pool == nil || !r.Overlaps(pool.Name)) {
			continue
		}
		if state.Owner(node.Annotations[state.SparedByKey]) == state.ByRollout {
			n.spared[node.Name] = halfTaken
		}
		if state.HasPendingTaint(node) {
			n.tainted.Insert(node.Name)
		}
	}
	return n
}

// take comes before the nodes are cordoned, and giveBack after that, which keeps the gap between two nodes short.
func (n *neighbours) take(ctx context.Context, spared map[string]bool, avoided []string) error {
	for name, pausesChecks := range spared {
		if level := n.spared[name]; level == withHealthChecks || (level == nodeOnly && !pausesChecks) {
			continue
		}
		n.spared[name] = halfTaken
		if err := n.Take(ctx, name); err != nil && !cluster.Absent(err) {
			return err
		}
		n.spared[name] = withHealthChecks
	}
	return n.matchTaints(ctx, n.tainted.Clone().Insert(avoided...))
}

func (n *neighbours) giveBack(ctx context.Context, spared map[string]bool, avoided []string) error {
	for name, pausesChecks := range spared {
		if n.spared[name] == withHealthChecks && !pausesChecks {
			if err := n.ResumeHealthChecks(ctx, name); err != nil {
				return err
			}
			n.spared[name] = nodeOnly
		}
	}
	if over := sets.List(sets.KeySet(n.spared).Difference(sets.KeySet(spared))); len(over) > 0 {
		if err := n.GiveBack(ctx, over...); err != nil {
			return err
		}
		maps.DeleteFunc(n.spared, func(name string, _ spareLevel) bool { return slices.Contains(over, name) })
	}
	return n.matchTaints(ctx, sets.New(avoided...))
}

func (n *neighbours) matchTaints(ctx context.Context, wanted sets.Set[string]) error {
	names := sets.List(wanted.SymmetricDifference(n.tainted))
	problems := make([]error, len(names))
	var writers errgroup.Group
	writers.SetLimit(taintWriters)
	for i, name := range names {
		writers.Go(func() error {
			problems[i] = hold.SetPendingTaint(ctx, n.Cluster, name, wanted.Has(name))
			return problems[i]
		})
	}
	err := writers.Wait()
	for i, name := range names {
		if problems[i] == nil && wanted.Has(name) {
			n.tainted.Insert(name)
		} else if problems[i] == nil {
			n.tainted.Delete(name)
		}
	}
	return err
}

// releaseNeighbours gives back all that any driver of the rollout has held. No driver may be at work.
func releaseNeighbours(ctx context.Context, c *cluster.Cluster, r state.Rollout, report func(string)) error {
	return retry.Briefly.Do(ctx, func(ctx context.Context) error {
		s, err := c.Snapshot(ctx)
		if err != nil {
			return err
		}
		n := neighboursOf(c, r, s, report)
		// A node that was deleted may have left its name on a MachineHealthCheck.
		return errors.Join(n.GiveBack(ctx, slices.Collect(maps.Keys(n.spared))...), n.matchTaints(ctx, nil))
	})
}
