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
	spared map[string]spareLevel
	// tainted is false for a node whose last write failed, and so may or may not have the taint.
	tainted map[string]bool
	// leaving is nil unless holds are being given back.
	leaving *giveBack
}

// holds are those that a record calls for, from decide.Spared and decide.Avoided.
type holds struct {
	spared  map[string]bool
	avoided []string
}

// giveBack runs beside the driver, so that the next node does not wait for it. The maps count it as done from its start.
type giveBack struct {
	// The first get their health checks back, the second all their holds, and the third lose their taint.
	checked, over, untainted []string
	// err is set before done is closed.
	done chan struct{}
	err  error
}

func (g *giveBack) writes(name string) bool {
	return slices.Contains(slices.Concat(g.checked, g.over, g.untainted), name)
}

func (g *giveBack) run(ctx context.Context, spare hold.Spare) {
	defer close(g.done)
	if len(g.checked) > 0 {
		g.err = spare.ResumeHealthChecks(ctx, g.checked...)
	}
	if len(g.over) > 0 {
		g.err = errors.Join(g.err, spare.GiveBack(ctx, g.over...))
	}
	g.err = errors.Join(g.err, setTaints(ctx, spare.Cluster, nil, g.untainted, false))
}

type spareLevel int

const (
	halfTaken spareLevel = iota
	withHealthChecks
	nodeOnly
)

// neighboursOf starts from what any earlier driver has left on the nodes of the rollout.
func neighboursOf(c *cluster.Cluster, r state.Rollout, s *mco.Snapshot, report func(string)) *neighbours {
	n := &neighbours{Spare: hold.Spare{Cluster: c, Owner: state.ByRollout, Report: report}, spared: map[string]spareLevel{}, tainted: map[string]bool{}}
	listed := sets.New(r.Names(func(state.RolloutNode) bool { return true })...)
	for _, node := range s.Nodes {
		if pool := s.PoolOf(node); !listed.Has(node.Name) && (pool == nil || !r.Overlaps(pool.Name)) {
			continue
		}
		if state.Owner(node.Annotations[state.SparedByKey]) == state.ByRollout {
			n.spared[node.Name] = halfTaken
		}
		if state.HasPendingTaint(node) {
			n.tainted[node.Name] = true
		}
	}
	return n
}

// take comes before the nodes are cordoned.
func (n *neighbours) take(ctx context.Context, seen *hold.Seen, wanted holds) error {
	names := mco.Filter(slices.Collect(maps.Keys(wanted.spared)), func(name string) bool {
		return n.spared[name] == halfTaken || (n.spared[name] == nodeOnly && wanted.spared[name])
	})
	untainted := mco.Filter(wanted.avoided, func(name string) bool { return !n.tainted[name] })
	if n.leaving != nil && slices.ContainsFunc(slices.Concat(names, untainted), n.leaving.writes) {
		if err := n.awaitGiveBack(); err != nil {
			return err
		}
	}
	spare := n.Spare
	spare.Seen = seen
	for _, name := range names {
		n.spared[name] = halfTaken
	}
	if err := onEach(names, func(name string) error { return spare.Take(ctx, name) }); err != nil {
		return err
	}
	for _, name := range names {
		n.spared[name] = withHealthChecks
	}
	err := setTaints(ctx, n.Cluster, seen, untainted, true)
	for _, name := range untainted {
		n.tainted[name] = err == nil
	}
	return err
}

// startGiveBack reports how the last one has ended, and leaves the next to a later step while that is still at work.
func (n *neighbours) startGiveBack(ctx context.Context, wanted holds) error {
	if n.leaving != nil && !closed(n.leaving.done) {
		return nil
	} else if err := n.awaitGiveBack(); err != nil {
		return err
	}
	g := &giveBack{done: make(chan struct{}), untainted: sets.List(sets.KeySet(n.tainted).Delete(wanted.avoided...))}
	for _, name := range g.untainted {
		delete(n.tainted, name)
	}
	for name, level := range n.spared {
		if pausesChecks, needed := wanted.spared[name]; !needed {
			g.over = append(g.over, name)
			delete(n.spared, name)
		} else if level == withHealthChecks && !pausesChecks {
			g.checked, n.spared[name] = append(g.checked, name), nodeOnly
		}
	}
	n.leaving = g
	go g.run(ctx, n.Spare)
	return nil
}

// awaitGiveBack has the next one try again after an error.
func (n *neighbours) awaitGiveBack() error {
	g := n.leaving
	if g == nil {
		return nil
	}
	<-g.done
	if n.leaving = nil; g.err != nil {
		for _, name := range slices.Concat(g.checked, g.over) {
			n.spared[name] = halfTaken
		}
		for _, name := range g.untainted {
			n.tainted[name] = false
		}
	}
	return g.err
}

func setTaints(ctx context.Context, c *cluster.Cluster, seen *hold.Seen, names []string, tainted bool) error {
	return onEach(names, func(name string) error { return hold.SetPendingTaint(ctx, c, seen, name, tainted) })
}

// onEach works on nodes side by side, and passes over those that are gone.
func onEach[Node any](nodes []Node, work func(Node) error) error {
	var workers errgroup.Group
	workers.SetLimit(nodeWriters)
	for _, node := range nodes {
		workers.Go(func() error {
			if err := work(node); !cluster.Absent(err) {
				return err
			}
			return nil
		})
	}
	return workers.Wait()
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
		return errors.Join(n.GiveBack(ctx, slices.Collect(maps.Keys(n.spared))...), setTaints(ctx, c, nil, slices.Collect(maps.Keys(n.tainted)), false))
	})
}
