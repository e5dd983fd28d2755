// Package node runs commands as root on a node, by whichever route works.
package node

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// DefaultParallelism is how many nodes are read at once.
const DefaultParallelism = 32

// Options says how to reach nodes. The zero value works.
type Options struct {
	Via Route
	// Image is the minimal mco-agent image for debug pods. Without it they use
	// the daemon's image, and the agent is streamed in.
	Image string
	// AgentBinary is the Linux mco-agent to stream in, if not the embedded one.
	AgentBinary string
	Parallelism int
	SSH         SSHOptions
	runner      Runner
}

// Runner is all that touches a node. Access builds the rest on it, so a workflow can be tested with test/fakenode.
type Runner interface {
	// Inspect reads a node, and writes nothing to it.
	Inspect(ctx context.Context, node mco.Node, query Query) (*Reading, error)
	// Send hands one request to the agent. Workflows use Access.Apply, which also interprets the response.
	Send(ctx context.Context, node mco.Node, request ondisk.Request) (ondisk.Response, error)
	// AgentChecksum is that of the agent which Send would stream to the node.
	AgentChecksum(node mco.Node) (string, error)
	// Close removes the debug pods and their namespace, even after ctx was cancelled.
	Close(ctx context.Context)
	// Sweep removes the namespaces of killed runs. Call it once the job is done, so that no live run of that job can be using one.
	Sweep(ctx context.Context)
}

// WithRunner returns options with which NewAccess uses the runner in place of the routes.
func WithRunner(options Options, runner Runner) Options {
	options.runner = runner
	return options
}

// Access reaches the nodes of one cluster. Close it to remove its debug pods.
type Access struct {
	Runner
	cluster    *cluster.Cluster
	options    Options
	report     func(string)
	inParallel atomic.Int32
}

// NewAccess sends no request. A later run with the same job clears away what a
// killed one left.
func NewAccess(c *cluster.Cluster, options Options, job string, report func(string)) (*Access, error) {
	switch options.Via {
	case "":
		options.Via = Auto
	case Auto, Debug, Daemon, SSH:
	default:
		return nil, fmt.Errorf("--via is %q; use auto, debug, daemon or ssh", options.Via)
	}
	if (options.Via == Daemon || options.Via == SSH) && options.Image != "" {
		return nil, fmt.Errorf("--image is for debug pods, which --via=%s does not start; drop one of them", options.Via)
	}
	if err := options.SSH.validate(); err != nil {
		return nil, err
	}
	if options.Parallelism < 0 {
		return nil, errors.New("--parallelism must be at least 1")
	} else if options.Parallelism == 0 {
		options.Parallelism = DefaultParallelism
	}
	a := &Access{Runner: options.runner, cluster: c, options: options, report: report}
	if a.Runner == nil {
		a.Runner = &router{cluster: c, debug: newDebugPods(c, options.Image, job), options: options, report: report, inParallel: &a.inParallel}
	}
	return a, nil
}

// Each runs work for every node, a bounded number at a time.
func (a *Access) Each(nodes []mco.Node, work func(int, mco.Node)) {
	if len(nodes) > 1 && a.options.Parallelism > 1 {
		a.inParallel.Add(1)
		defer a.inParallel.Add(-1)
	}
	var group errgroup.Group
	group.SetLimit(a.options.Parallelism)
	for i, node := range nodes {
		group.Go(func() error {
			work(i, node)
			return nil
		})
	}
	_ = group.Wait()
}
