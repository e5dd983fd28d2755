// Package status reports where pools and nodes stand.
package status

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// settle gathers a burst of events into one report.
const settle = 100 * time.Millisecond

// Options narrows the report. The zero value is the whole cluster.
type Options struct {
	Pool, Node string
	// Selector picks nodes by label.
	Selector string
}

// Result is the state at Time, which offline is the newest time in the capture.
type Result struct {
	Time  time.Time `json:"time,omitzero"`
	Pools []Pool    `json:"pools"`
	// Nodes is sorted worst first.
	Nodes  []Node    `json:"nodes"`
	Unread []ops.Gap `json:"unread"`
}

// Pool is one pool. Its counts come from the nodes, where those can be read.
type Pool struct {
	Name   string `json:"name"`
	Paused bool   `json:"paused"`
	// Current is the last config that every node finished.
	Current  string `json:"current"`
	Target   string `json:"target"`
	Total    int    `json:"total"`
	Updated  int    `json:"updated"`
	Degraded int    `json:"degraded"`
	// Updating counts the nodes that are draining, updating or rebooting.
	Updating       int  `json:"updating"`
	MaxUnavailable int  `json:"maxUnavailable"`
	Layered        bool `json:"layered"`
	// Phase is degraded, paused, updating, pending or updated.
	Phase string `json:"phase"`
	// Reason is a failure of the pool's own, such as to render. If the nodes could not be read, it has what the pool says of them.
	Reason string `json:"reason"`
}

// Node is one node. State, Current and Desired are the operator's annotations.
type Node struct {
	Name    string `json:"name"`
	Pool    string `json:"pool"`
	State   string `json:"state"`
	Current string `json:"current"`
	Desired string `json:"desired"`
	// Phase is degraded, not-ready, rebooting, draining, updating, cordoned,
	// joining, pending, unmanaged or updated.
	Phase string `json:"phase"`
	// Since is the best evidence of when the phase began, or zero.
	Since    time.Time `json:"since,omitzero"`
	Reason   string    `json:"reason"`
	Ready    bool      `json:"ready"`
	Cordoned bool      `json:"cordoned"`
	Windows  bool      `json:"windows"`
	// Image is the layered image that the node is on, if any.
	Image string `json:"image,omitempty"`
}

// Run reads the state once.
func Run(ctx context.Context, target *ops.Cluster, options Options) (*Result, error) {
	r, snapshot, err := start(ctx, cluster.Of(target), options)
	if err != nil {
		return nil, err
	}
	return r.report(snapshot), nil
}

// Watch calls changed with the state at once and after every change, until ctx
// ends. It calls lost when the API goes away, and carries on when it is back.
func Watch(ctx context.Context, target *ops.Cluster, options Options, changed func(*Result), lost func(error)) error {
	c := cluster.Of(target)
	if c.Offline() {
		return errors.New("offline files do not change, so there is nothing to watch; drop -w")
	}
	r, _, err := start(ctx, c, options)
	if err != nil {
		return err
	}
	if err := c.Authorize(ctx, append(cluster.Nodes.Permissions("", "list", "watch"), cluster.Pools.Permissions("", "list", "watch")...)); err != nil {
		return err
	}
	for follower, away := c.Follow(ctx, cluster.Fleet...), false; ; time.Sleep(settle) {
		select {
		case <-ctx.Done():
			return nil
		case <-follower.Changed():
		}
		switch view := follower.View(); {
		case ctx.Err() != nil || view.PermanentError() != nil:
			return view.PermanentError()
		case view.Snapshot != nil:
			away = false
			changed(r.report(view.Snapshot))
		case view.Lost != nil && !away:
			away = true
			lost(view.Lost)
		}
	}
}

func start(ctx context.Context, c *cluster.Cluster, options Options) (*reporter, *mco.Snapshot, error) {
	selector, err := labels.Parse(options.Selector)
	if err != nil {
		return nil, nil, fmt.Errorf("the selector %q is not one such as KEY=VALUE: %w", options.Selector, err)
	}
	var gaps cluster.Gaps
	var layered []string
	var beside sync.WaitGroup
	// A node's annotations show layering too, so this is not missed much.
	beside.Go(func() { layered, _ = c.LayeredPools(ctx) })
	s, err := c.PartialSnapshot(ctx, &gaps, cluster.Pools, cluster.Nodes)
	if beside.Wait(); err != nil {
		return nil, nil, err
	} else if !s.Captured.Pools && !s.Captured.Nodes {
		return nil, nil, fmt.Errorf("there is nothing to show (%s; %s); %s", gaps.Why(cluster.Pools.Resource), gaps.Why(cluster.Nodes.Resource), gaps.Advice(c.Advice))
	} else if !s.Captured.Nodes && (options.Node != "" || options.Selector != "") {
		return nil, nil, fmt.Errorf("no node can be shown (%s); %s", gaps.Why(cluster.Nodes.Resource), gaps.Advice(c.Advice))
	}
	if err := resolve.Exists(s, options.Pool, options.Node); err != nil {
		return nil, nil, err
	}
	return &reporter{Options: options, selector: selector, now: c.Now, layered: layered, gaps: gaps.List()}, s, nil
}
