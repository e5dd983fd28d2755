package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// lookAgain bounds the wait for what no watch shows, such as a file on a node.
const lookAgain = 5 * time.Second

// Until calls done whenever something watched changes, and every few seconds,
// until it returns true or an error. It outlasts an API outage.
func (c *Cluster) Until(ctx context.Context, watched []Watched, done func(View) (bool, error)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// No heartbeat: many of these may run at once, and none has to say that it is out of date.
	f := c.newFollower(watched)
	f.start(ctx)
	for ctx.Err() == nil {
		if view := f.View(); view.PermanentError() != nil {
			return view.Lost
		} else if view.Snapshot != nil {
			if finished, err := done(view); finished || err != nil {
				return err
			}
		}
		f.Await(ctx, lookAgain)
	}
	return ctx.Err()
}

// Await returns at the next change, or after that long.
func (f *Follower) Await(ctx context.Context, atMost time.Duration) {
	select {
	case <-f.changed:
	case <-time.After(atMost):
	case <-ctx.Done():
	}
}

// UntilNodes is Until for some nodes, which it gives in the order of the names.
func (c *Cluster) UntilNodes(ctx context.Context, names []string, done func([]mco.Node) (bool, error)) error {
	watched := Watched{Kind: Nodes}
	if len(names) == 1 {
		watched.Name = names[0]
	}
	return c.Until(ctx, []Watched{watched}, func(view View) (bool, error) {
		nodes := make([]mco.Node, len(names))
		for i, name := range names {
			var found bool
			if nodes[i], found = view.Node(name); !found {
				return false, fmt.Errorf("node/%s was deleted", name)
			}
		}
		return done(nodes)
	})
}

// UntilAllNodes is UntilNodes for whichever nodes there are.
func (c *Cluster) UntilAllNodes(ctx context.Context, done func([]mco.Node) (bool, error)) error {
	return c.Until(ctx, []Watched{{Kind: Nodes}}, func(view View) (bool, error) { return done(view.Nodes) })
}

// UntilPools is Until for the pools, and for no longer than patience. After that it fails with ErrOverdue.
func (c *Cluster) UntilPools(ctx context.Context, patience time.Duration, done func(*mco.Snapshot) (bool, error)) error {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var failure error
	err := c.Until(limited, []Watched{{Kind: Pools}}, func(view View) (finished bool, _ error) {
		finished, failure = done(view.Snapshot)
		return finished, failure
	})
	if err != nil && failure == nil && limited.Err() != nil && ctx.Err() == nil {
		return ErrOverdue
	}
	return err
}

// ErrOverdue ends a wait that has had its time.
var ErrOverdue = errors.New("the wait is overdue")
