package rollout

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

// trigger sets the desiredConfig of some nodes. It runs beside the driver, so that a free slot does not wait for it.
// There is one at a time, so nodes move in order. The driver never cancels it, since a cancelled write may still land.
type trigger struct {
	names []string
	// moved and err are set before done is closed.
	done  chan struct{}
	moved []string
	err   error
}

// overtakenBy reports a step that would treat one of the nodes as not moved, while its write may be on the way.
func (t *trigger) overtakenBy(step decide.Step) bool {
	return t != nil && slices.ContainsFunc(t.names, func(name string) bool {
		at := slices.IndexFunc(step.Nodes, func(n state.RolloutNode) bool { return n.Name == name })
		return at < 0 || step.Nodes[at].State == state.Pending || step.Nodes[at].State == state.Skipped
	})
}

// startTrigger reports how the last one has ended, and leaves the nodes to a later step while that is still at work.
func (d *driver) startTrigger(ctx context.Context, names []string) error {
	if d.sending != nil && !closed(d.sending.done) {
		return nil
	} else if err := d.awaitTrigger(); err != nil {
		return err
	}
	names = mco.Filter(names, func(name string) bool { return d.preparing(name) != nil && !d.preparing(name).triggered })
	if len(names) == 0 {
		return nil
	}
	t, record := &trigger{names: names, done: make(chan struct{})}, d.record.Clone()
	d.sending = t
	go func() {
		defer close(t.done)
		t.moved, t.err = setDesiredConfig(ctx, d.cluster, record, names)
	}()
	return nil
}

func (d *driver) awaitTrigger() error {
	t := d.sending
	if t == nil {
		return nil
	}
	<-t.done
	d.sending = nil
	for _, name := range t.moved {
		if task := d.preparing(name); task != nil {
			task.triggered = true
		}
	}
	return t.err
}

func (d *driver) preparing(name string) *task {
	return d.tasks.running[decide.Task{Node: name, State: state.Preparing}]
}

// setDesiredConfig asks the server itself once more, because the daemon cannot be called back.
func setDesiredConfig(ctx context.Context, c *cluster.Cluster, r state.Rollout, names []string) (moved []string, _ error) {
	var pools []*mco.Pool
	var upgrading bool
	var nodes sync.Map
	var reads errgroup.Group
	reads.Go(func() (err error) {
		pools, err = cluster.List[mco.Pool](ctx, c, cluster.Pools, "")
		return err
	})
	reads.Go(func() (err error) {
		upgrading, err = c.Upgrading(ctx)
		return err
	})
	err := onEach(names, func(name string) error {
		live, err := c.Node(ctx, name)
		if err == nil && live.Done() && !live.Updating() {
			nodes.Store(name, live)
		}
		return err
	})
	if err = errors.Join(err, reads.Wait()); err != nil || decide.PoolInterference(r, pools, upgrading) != "" {
		return nil, err
	}
	for _, node := range r.Nodes {
		if live, idle := nodes.Load(node.Name); idle {
			if err := c.Writer().Annotate(ctx, live.(mco.Node), r.Destination(node).Annotations()); err != nil {
				return moved, err
			}
			moved = append(moved, node.Name)
		}
	}
	return moved, nil
}
