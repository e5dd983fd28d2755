package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/nodeagent"
)

// rebootRetry spaces out the tries of a request that may not have arrived.
const rebootRetry = 15 * time.Second

// work is one task. It runs beside the driver, so it must not read the run's record.
type work struct {
	*run
	node     state.RolloutNode
	to       string
	verb     state.Verb
	revision int
	timeout  time.Duration
	notes    *sync.Map
}

func (w work) say(line string) {
	w.Report(w.node.Name + ": " + strings.TrimPrefix(line, w.node.Name+": "))
}

func (w work) do(ctx context.Context) error {
	switch {
	case w.node.State == state.Gating:
		return w.runGates(ctx)
	case w.node.State == state.Preparing:
		return w.Retry(ctx, w.prepare)
	case w.node.State == state.Soaking:
		return w.Retry(ctx, w.awaitVerdict)
	case w.node.Reset:
		return w.reset(ctx)
	}
	return w.Retry(ctx, w.restart)
}

func (w work) prepare(ctx context.Context) error {
	live, err := w.cluster.Node(ctx, w.node.Name)
	switch {
	case err != nil:
	case w.verb == state.Restart:
		err = w.prepareRestart(ctx, live)
	case w.verb == state.Start && live.Annotations[mco.AgentKey] != "" && !w.Skips("rescue-copy"):
		err = w.renewRescueCopy(ctx)
	}
	if err != nil || !w.node.Drain {
		return err
	}
	err = w.cluster.Drain(ctx, live, func(line string) {
		if w.say(line); !strings.HasPrefix(line, "evicted") {
			w.notes.Store(w.node.Name, line)
		}
	})
	if err == nil {
		w.notes.Delete(w.node.Name)
	}
	return err
}

// prepareRestart removes a force file, which would add a second reboot. That needs no hold on
// the daemon, so an empty request proves that the agent gets one, before any pod is evicted.
func (w work) prepareRestart(ctx context.Context, live mco.Node) error {
	for _, request := range []ondisk.Request{{ForceFile: ondisk.ForceRemove}, {}} {
		if _, err := w.nodes.Apply(ctx, live, request); err != nil {
			return err
		}
	}
	return w.willBoot(ctx, live)
}

func (w work) renewRescueCopy(ctx context.Context) error {
	options := nodeagent.ChangeOptions{Options: nodeagent.Options{Target: ops.Target{Nodes: []string{w.node.Name}}, Nodes: w.unattended()}}
	options.SkipChecks = w.skipped("permissions")
	change, err := nodeagent.Install(ctx, w.target, options)
	if err == nil && change.Nodes[0].Error != "" {
		err = errors.New(change.Nodes[0].Error)
	}
	if err != nil {
		return fmt.Errorf("renewing the rescue tool's copy, which --skip-check=rescue-copy leaves out: %w", err)
	}
	w.say("the rescue tool holds " + change.Nodes[0].Config)
	return nil
}

// skipped keeps those of the checks that the user has waived, for a workflow that the rollout runs.
func (r *run) skipped(checks ...string) []string {
	return slices.DeleteFunc(slices.Clone(checks), func(name string) bool { return !r.Skips(name) })
}

func (r *run) unattended() ops.NodeOptions {
	options := r.options.Nodes
	options.SSH.BeforePrompt = nil
	return options
}

// restart ties every request to the old boot, so there is exactly one reboot.
// A node that comes back Degraded stays cordoned, as it would after an update.
func (w work) restart(ctx context.Context) error {
	var asked time.Time
	var live mco.Node
	err := w.cluster.UntilNodes(ctx, []string{w.node.Name}, func(nodes []mco.Node) (bool, error) {
		switch live = nodes[0]; {
		case live.BootID() != w.node.BootID && live.Degraded():
			return false, fmt.Errorf("it is Degraded after its reboot: %s", live.Reason())
		case live.BootID() != w.node.BootID:
			return w.confirmedDone(ctx, live), nil
		case !live.Ready() || time.Since(asked) < rebootRetry:
			return false, nil
		}
		_, err := w.nodes.Apply(ctx, live, ondisk.Request{BootID: w.node.BootID, Reboot: true})
		if errors.Is(err, node.ErrRebooting) {
			w.waitFor(err)
		}
		if asked = time.Now(); errors.Is(err, node.ErrUnreachable) || errors.Is(err, node.ErrRebooted) {
			return false, nil
		}
		return false, err
	})
	if err != nil || !w.node.Cordon {
		return err
	}
	return uncordon(ctx, w.cluster, live)
}

// awaitVerdict is for a node that has rebooted by itself. The driver sees for itself if it degrades.
func (w work) awaitVerdict(ctx context.Context) error {
	return w.cluster.UntilNodes(ctx, []string{w.node.Name}, func(nodes []mco.Node) (bool, error) {
		return w.confirmedDone(ctx, nodes[0]), nil
	})
}

// confirmedDone notes what the node itself has against that, for the reason of a timeout.
func (w work) confirmedDone(ctx context.Context, live mco.Node) bool {
	err := w.nodes.ConfirmDone(ctx, live)
	if err == nil || !live.Ready() || !live.Done() {
		w.notes.Delete(w.node.Name)
	} else {
		w.waitFor(err)
	}
	return err == nil
}

func (w work) waitFor(cause error) {
	if said, _ := w.notes.Swap(w.node.Name, cause.Error()); said != cause.Error() {
		w.say("waiting, since " + cause.Error())
	}
}
