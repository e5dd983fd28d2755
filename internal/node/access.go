// Package node runs commands as root on a node, by whichever route works.
package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// Route is a way to reach a node.
type Route string

// The routes.
const (
	// Auto tries Daemon first for reads and Debug first for writes, and SSH
	// last. For a NotReady node it tries only SSH.
	Auto Route = "auto"
	// Debug starts a privileged pod in a temporary namespace.
	Debug Route = "debug"
	// Daemon execs in the node's machine-config-daemon pod.
	Daemon Route = "daemon"
	// SSH runs the system's OpenSSH client, and needs nothing of the node but its network.
	SSH Route = "ssh"
)

// ErrUnreachable says that no route carried a command.
var ErrUnreachable = errors.New("cannot reach")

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
}

// Access reaches the nodes of one cluster. Close it to remove its debug pods.
type Access struct {
	cluster *cluster.Cluster
	options Options
	report  func(string)
	debug   *debugPods
	// fellBack holds the nodes whose change of route has been reported.
	fellBack sync.Map
	// agents holds a function that finds the agent, by architecture.
	agents     sync.Map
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
	return &Access{cluster: c, options: options, report: report, debug: newDebugPods(c, options.Image, job)}, nil
}

// Close removes the debug pods and their namespace, even after ctx was cancelled.
func (a *Access) Close(ctx context.Context) {
	if err := a.debug.close(ctx); err != nil {
		a.report(err.Error())
	}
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

func (a *Access) routes(node mco.Node, writing bool) []Route {
	switch {
	case a.options.Via != Auto:
		return []Route{a.options.Via}
	case !node.Ready():
		return []Route{SSH}
	case writing:
		return []Route{Debug, Daemon, SSH}
	}
	return []Route{Daemon, Debug, SSH}
}

// on does idempotent work through the first route that carries it.
func (a *Access) on(ctx context.Context, node mco.Node, writing bool, work func(shell) error) error {
	routes := a.routes(node, writing)
	if !node.Ready() && routes[0] != SSH {
		return fmt.Errorf("%w %[2]s: %[2]s is NotReady, so no pod runs on it; use --via ssh", ErrUnreachable, node.Name)
	}
	var failures []string
	var outage error
	for i, route := range routes {
		if i > 0 && writing {
			if _, said := a.fellBack.LoadOrStore(node.Name+"/"+string(route), true); !said {
				a.report(fmt.Sprintf("%s: using the %s route, after %s", node.Name, route, failures[i-1]))
			}
		}
		err := again(ctx, func() (err error) {
			switch route {
			case Debug:
				err = a.debug.use(ctx, node, slices.Contains(routes[i:], Daemon), work)
			case Daemon:
				err = a.useDaemon(ctx, node, work)
			default:
				err = a.useSSH(node, i == 0, work)
			}
			if broken, _ := errors.AsType[brokenStream](err); broken.midway {
				outage = io.ErrUnexpectedEOF
			}
			return err
		})
		if err == nil {
			return nil
		} else if ctx.Err() != nil {
			return ctx.Err()
		} else if cluster.Transient(err) {
			outage = err
		}
		failures = append(failures, fmt.Sprintf("%s route: %v", route, err))
	}
	return unreachable{node.Name + ": " + strings.Join(failures, "; "), outage}
}

// unreachable is transient too if the API was away, or the node answered and was cut off, so that a step tries again.
type unreachable struct {
	text   string
	outage error
}

func (u unreachable) Error() string        { return ErrUnreachable.Error() + " " + u.text }
func (u unreachable) Is(target error) bool { return target == ErrUnreachable }
func (u unreachable) Unwrap() error        { return u.outage }

// again repeats work whose stream broke off, unless it is slow to fail.
func again(ctx context.Context, work func() error) error {
	var began time.Time
	return retry.OnError(wait.Backoff{Duration: 50 * time.Millisecond, Factor: 4, Steps: 3}, func(err error) bool {
		broken, isBroken := errors.AsType[brokenStream](err)
		return ctx.Err() == nil && (broken.midway || ((isBroken || cluster.Transient(err)) && time.Since(began) < 2*time.Second))
	}, func() error {
		began = time.Now()
		return work()
	})
}

func (a *Access) useDaemon(ctx context.Context, node mco.Node, work func(shell) error) error {
	pod, err := a.cluster.DaemonPod(ctx, node.Name)
	if err != nil {
		return err
	}
	return work(container{cluster: a.cluster, pod: pod, name: cluster.DaemonName, hostRoot: "/rootfs"})
}
