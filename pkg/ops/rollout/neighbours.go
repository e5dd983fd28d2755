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

// nodeWriters is how many nodes are written at once.
const nodeWriters = 8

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
	var names []string
	for name, pausesChecks := range spared {
		if level := n.spared[name]; level == halfTaken || (level == nodeOnly && pausesChecks) {
			names, n.spared[name] = append(names, name), halfTaken
		}
	}
	taken, err := onEachNode(names, func(name string) error { return n.Take(ctx, name) })
	for _, name := range taken {
		n.spared[name] = withHealthChecks
	}
	if err != nil {
		return err
	}
	return n.matchTaints(ctx, n.tainted.Clone().Insert(avoided...))
}

func (n *neighbours) giveBack(ctx context.Context, spared map[string]bool, avoided []string) error {
	var untainting errgroup.Group
	untainting.Go(func() error { return n.matchTaints(ctx, sets.New(avoided...)) })
	return errors.Join(n.unspare(ctx, spared), untainting.Wait())
}

func (n *neighbours) unspare(ctx context.Context, spared map[string]bool) error {
	back := mco.Filter(slices.Collect(maps.Keys(spared)), func(name string) bool { return n.spared[name] == withHealthChecks && !spared[name] })
	if len(back) > 0 {
		if err := n.ResumeHealthChecks(ctx, back...); err != nil {
			return err
		}
	}
	for _, name := range back {
		n.spared[name] = nodeOnly
	}
	if over := sets.List(sets.KeySet(n.spared).Difference(sets.KeySet(spared))); len(over) > 0 {
		if err := n.GiveBack(ctx, over...); err != nil {
			return err
		}
		maps.DeleteFunc(n.spared, func(name string, _ spareLevel) bool { return slices.Contains(over, name) })
	}
	return nil
}

func (n *neighbours) matchTaints(ctx context.Context, wanted sets.Set[string]) error {
	written, err := onEachNode(sets.List(wanted.SymmetricDifference(n.tainted)), func(name string) error {
		return hold.SetPendingTaint(ctx, n.Cluster, n.Seen, name, wanted.Has(name))
	})
	n.tainted = n.tainted.SymmetricDifference(sets.New(written...))
	return err
}

// onEachNode writes nodes side by side, and lists those that are done or gone.
func onEachNode(names []string, write func(name string) error) (done []string, err error) {
	problems := make([]error, len(names))
	var writers errgroup.Group
	writers.SetLimit(nodeWriters)
	for i, name := range names {
		writers.Go(func() error {
			if err := write(name); !cluster.Absent(err) {
				problems[i] = err
			}
			return problems[i]
		})
	}
	err = writers.Wait()
	for i, name := range names {
		if problems[i] == nil {
			done = append(done, name)
		}
	}
	return done, err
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
