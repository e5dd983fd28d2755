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

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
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

// ErrUnreachable says that no route could run a command.
var ErrUnreachable = errors.New("cannot reach")

// router is the Runner of real nodes. It does each job through the first route that works.
type router struct {
	cluster *cluster.Cluster
	debug   *debugPods
	options Options
	report  func(string)
	// inParallel counts the calls of Access.Each during which ssh must not ask a question.
	inParallel *atomic.Int32
	// fellBack holds the nodes whose change of route has been reported.
	fellBack sync.Map
	// agents holds a function that finds the agent, by architecture.
	agents sync.Map
}

func (r *router) routes(node mco.Node, writing bool) []Route {
	switch {
	case r.options.Via != Auto:
		return []Route{r.options.Via}
	case !node.Ready():
		return []Route{SSH}
	case writing:
		return []Route{Debug, Daemon, SSH}
	}
	return []Route{Daemon, Debug, SSH}
}

// on does idempotent work through the first route that works.
func (r *router) on(ctx context.Context, node mco.Node, writing bool, work func(shell) error) error {
	routes := r.routes(node, writing)
	if !node.Ready() && routes[0] != SSH {
		return fmt.Errorf("%w %[2]s: %[2]s is NotReady, so no pod runs on it; use --via ssh", ErrUnreachable, node.Name)
	}
	var failures []string
	var outage error
	for i, route := range routes {
		if i > 0 && writing {
			if _, said := r.fellBack.LoadOrStore(node.Name+"/"+string(route), true); !said {
				r.report(fmt.Sprintf("%s: using the %s route, after %s", node.Name, route, failures[i-1]))
			}
		}
		err := retryBrokenStream(ctx, func() (err error) {
			switch route {
			case Debug:
				err = r.debug.use(ctx, node, slices.Contains(routes[i:], Daemon), work)
			case Daemon:
				err = r.useDaemon(ctx, node, work)
			default:
				err = r.useSSH(node, i == 0, work)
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
		} else if retry.Transient(err) {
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

// retryBrokenStream repeats work whose stream broke off, unless it is slow to fail.
func retryBrokenStream(ctx context.Context, work func() error) error {
	var began time.Time
	policy := retry.Policy{Attempts: 3, Delay: 100 * time.Millisecond, If: func(err error) bool {
		broken, isBroken := errors.AsType[brokenStream](err)
		return broken.midway || ((isBroken || retry.Transient(err)) && time.Since(began) < 2*time.Second)
	}}
	return policy.Do(ctx, func(context.Context) error {
		began = time.Now()
		return work()
	})
}

func (r *router) useDaemon(ctx context.Context, node mco.Node, work func(shell) error) error {
	pod, err := r.cluster.DaemonPod(ctx, node.Name)
	if err != nil {
		return err
	}
	return work(container{cluster: r.cluster, pod: pod, name: cluster.DaemonName, hostRoot: "/rootfs"})
}
