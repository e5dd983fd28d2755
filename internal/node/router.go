package node

import (
	"bytes"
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

const (
	// commandTimeout keeps one hung node from holding up the rest.
	commandTimeout = 3 * time.Minute
	maxOutput      = 256 << 20
	scriptPrelude  = "export LC_ALL=C PATH=/usr/sbin:/usr/bin:/sbin:/bin\n"
)

// shell is root in a node's own file system.
type shell interface {
	// bash runs a script. Data goes in as arguments or stdin, never as code.
	bash(ctx context.Context, script string, stdin []byte, arguments ...string) ([]byte, error)
}

// collect bounds a command's time and output, and adds its stderr to an error.
func collect(ctx context.Context, command func(ctx context.Context, stdout, stderr io.Writer) error) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var stdout, stderr boundedBuffer
	err := command(ctx, &stdout, &stderr)
	switch said := strings.TrimSpace(stderr.data.String()); {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("no answer within %s", commandTimeout)
	case err != nil && said != "":
		// The cause comes last, after any login banner.
		return nil, fmt.Errorf("%w: %s", err, strings.Join(strings.Fields(said[max(0, len(said)-500):]), " "))
	}
	return stdout.data.Bytes(), err
}

type boundedBuffer struct{ data bytes.Buffer }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > maxOutput {
		return 0, errors.New("the node's answer is too large")
	}
	return b.data.Write(p)
}

// brokenStream is a failure of the way to a command, as opposed to one of the command. It hides
// its cause, since a kubelet that does not answer would pass for an outage of the API.
type brokenStream struct {
	error
	// midway is set if the stream had been opened.
	midway bool
}

var errCutShort = brokenStream{errors.New("the node's answer was cut short"), true}
