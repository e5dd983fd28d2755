package reset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/hold"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// notReadyTime is ample for the API to notice that a node has gone down.
const notReadyTime = 90 * time.Second

// job is the reset of one node, planned.
type job struct {
	*plan.Plan
	// outcome is complete once the plan has run.
	outcome  *Node
	onFinish func(context.Context, Node) error
}

// place is where a node stands among those of a call.
type place struct {
	// queued leaves to the node's turn the checks whose answer will have changed by then.
	queued bool
	// next marks a queued node whose turn is now, so that the availability check can answer for it.
	next  bool
	peers []string
}

func (p place) asksAvailability() bool { return !p.queued || p.next }

// prepare plans one node's reset. It waits for a node that an interrupted run has sent into a reboot that the API does not show yet.
func (r *runner) prepare(ctx context.Context, snapshot *mco.Snapshot, name string, options ops.ChangeOptions, where place) (job, error) {
	began := time.Now()
	for attempt := 1; ; attempt++ {
		p, err := plan.New(preflight.Reset, r.cluster, options, "Reset node/"+name)
		if err != nil {
			return job{}, err
		}
		j := job{Plan: p, outcome: &Node{Name: name}, onFinish: r.onFinish}
		if r.options.Mode == Replace {
			return j, planReplacement(ctx, r.cluster, j, snapshot, where)
		}
		f := &facts{place: where, toConfig: r.options.ToConfig, toImage: r.options.ToImage, mode: r.options.Mode, now: r.cluster.Now(), snapshot: snapshot}
		if err := planReset(ctx, j, newReader(r.cluster, r.nodes, f)); err != nil || !f.unreachable() || time.Since(began) > notReadyTime {
			return j, err
		}
		if attempt == 1 {
			p.Report(name + " does not answer, and may be rebooting for the interrupted reset; waiting for it")
		}
		if !retry.Sleep(ctx, time.Second) {
			return j, nil
		}
		if snapshot, err = r.cluster.Snapshot(ctx); err != nil {
			return j, err
		}
	}
}

// hasRecord reports whether the node's reset is unfinished.
func (r *runner) hasRecord(ctx context.Context, name string) (bool, error) {
	switch {
	case name == "":
		return false, nil
	case r.options.Mode == Replace:
		found, err := loadRecord(ctx, r.cluster, state.Replacements, name)
		return found != nil, err
	}
	found, err := loadRecord(ctx, r.cluster, state.Resets, name)
	return found != nil, err
}

// loadRecord finds none offline, since a job cannot be carried on from files.
func loadRecord[T any](ctx context.Context, c *cluster.Cluster, kind state.Kind[T], subject string) (*T, error) {
	if c.Offline() {
		return nil, nil
	}
	return record.Of(c, kind, subject).Load(ctx)
}

// locate finds a node and its pool.
func locate(snapshot *mco.Snapshot, name string) (mco.Node, *mco.Pool, error) {
	nodes, err := resolve.NodesOf(snapshot, resolve.Target{Nodes: []string{name}})
	if err != nil {
		return mco.Node{}, nil, err
	}
	pool, err := mco.PoolFor(nodes[0].Labels, snapshot.Pools)
	if err != nil {
		err = fmt.Errorf("node/%s has no pool, and so no config to go back to: %w; see %s",
			name, err, snapshot.Advice.Kube("get node {name} --show-labels", name))
	}
	return nodes[0], pool, err
}

// warnOfReleased leaves out the peers, whose own resets are in the plan.
func (j job) warnOfReleased(released []mco.Node, peers []string) {
	names := slices.DeleteFunc(mco.NodeNames(released), func(name string) bool { return slices.Contains(peers, name) })
	if len(names) > 0 {
		j.Warnf("Once the node is Done, the operator goes on to update %s, with drains and reboots.", mco.ListNames(names))
		j.Disrupt(plan.MayReboot, names...)
	}
}

// undoDrain is for a job that stops before it has changed anything else. It says what is left.
func (j job) undoDrain(ctx context.Context, cordon hold.Cordon, deleteRecord func(context.Context) error) string {
	name := j.outcome.Name
	err := cordon.GiveBack(ctx, name)
	if err == nil {
		err = deleteRecord(ctx)
	}
	if err != nil {
		return fmt.Sprintf("%s may still be cordoned (%v). Run the same command again, or %s", name, err, j.Advice().Kube("adm uncordon {name}", name))
	}
	return name + " is as it was found, apart from any pods already evicted. Run the same command to try again"
}

// status reports what a wait is waiting for, each time that changes.
type status struct {
	report func(string)
	last   string
}

func (s *status) set(text string) {
	if text != s.last {
		s.last = text
		s.report(text)
	}
}

// whileRaceIsLost is for a node whose turn had come, and whose slot the operator then gave to another, or whose daemon was in a retry.
var whileRaceIsLost = retry.Policy{If: lostRace, Attempts: 5, Delay: time.Second, MaxDelay: time.Second}

func lostRace(err error) bool {
	if refused, ok := errors.AsType[*plan.RefusedError](err); ok {
		return !slices.ContainsFunc(refused.Failed, func(c plan.Check) bool { return c.Name != preflight.Availability.Name && c.Name != updateInFlight.Name })
	}
	return errors.As(err, &busyError{}) || errors.Is(err, errRolledBack)
}

// inTurn resets a node once nothing else is under way, with no questions asked. accept may still object to the fresh plan.
func (r *runner) inTurn(ctx context.Context, name string, peers []string, accept func(j job, bootID string) error) (Node, error) {
	options := r.options.ChangeOptions
	options.Show = nil
	options.Confirm = func(plan.Summary) error { return nil }
	options.ConfirmRisk = func(_, _ string) error { return nil }
	options.Progress = func(line string) {
		if !strings.HasPrefix(line, name) {
			line = name + ": " + line
		}
		r.options.Progress(line)
	}
	outcome := &Node{}
	err := whileRaceIsLost.Do(ctx, func(ctx context.Context) error {
		if err := r.awaitTurn(ctx, name, options); err != nil {
			return fmt.Errorf("%s was not reset: %w", name, err)
		}
		snapshot, err := r.cluster.Snapshot(ctx)
		if err != nil {
			return err
		}
		j, err := r.prepare(ctx, snapshot, name, options, place{peers: peers})
		if err != nil {
			return err
		}
		outcome = j.outcome
		bootID := ""
		if live, found := snapshot.Node(name); found {
			bootID = live.BootID()
		}
		if err := accept(j, bootID); err != nil {
			return err
		}
		return j.Execute(ctx)
	})
	return *outcome, err
}

func (r *runner) awaitTurn(ctx context.Context, name string, options plan.Options) error {
	// An interrupted reset has had its turn, and its node may be gone.
	if pending, err := r.hasRecord(ctx, name); pending || err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(options.Timeout, plan.DefaultTimeout))
	defer cancel()
	waiter, err := plan.New(preflight.Reset, r.cluster, options, "")
	if err != nil {
		return err
	}
	status := status{report: waiter.Report}
	err = r.cluster.UntilNodes(ctx, []string{name}, func(nodes []mco.Node) (bool, error) {
		idle := !nodes[0].UpdateInProgress() || updateInFlight.Skipped(waiter) || r.options.Mode == Replace
		if !idle {
			status.set("waiting for its update to end")
		}
		return idle, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for its update to end: %w", err)
	}
	return waiter.AwaitTurn(ctx, name)
}
