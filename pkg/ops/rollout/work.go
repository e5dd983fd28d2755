package rollout

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/await"
	"github.com/oc-mco/oc-mco/internal/cluster/monitoring"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// work is one task. It runs beside the driver, so it has its own copy of what it needs from the record.
type work struct {
	*env
	node     state.RolloutNode
	to       mco.System
	verb     state.Verb
	revision int
	timeout  time.Duration
	strategy state.Strategy
	alerts   monitoring.AlertRule
	notes    *sync.Map
}

func (w work) say(line string) {
	w.Report(w.node.Name + ": " + strings.TrimPrefix(line, w.node.Name+": "))
}

func (w work) do(ctx context.Context) error {
	switch {
	case w.node.State == state.Gating:
		return w.pass(ctx)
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
	case w.verb == state.Start && live.Annotations[mco.AgentKey] != "":
		err = rescueCopyCheck.Recheck(ctx, w, w)
	}
	if err == nil && w.verb == state.Start && live.Annotations[ondisk.SelfRevertKey] != "" {
		// It is about an earlier try.
		err = w.cluster.Writer().SetAnnotation(ctx, live.Name, ondisk.SelfRevertKey, "")
	}
	if err == nil && w.node.Drain {
		err = w.drain(ctx, live)
	}
	if err != nil || !w.node.Armed {
		return err
	}
	return w.arm(ctx, live)
}

func (w work) drain(ctx context.Context, live mco.Node) error {
	cordon := cordonOf(w.cluster, w.node)
	cordon.Stuck = func(why string) {
		w.say(why)
		w.notes.Store(w.node.Name, why)
	}
	err := cordon.Drain(ctx, live, w.say)
	if err == nil {
		w.notes.Delete(w.node.Name)
	}
	return err
}

// awaitVerdict is for a node that has rebooted by itself. The driver sees for itself if it degrades.
func (w work) awaitVerdict(ctx context.Context) error {
	return w.await(ctx, func(live mco.Node) (await.Verdict, error) { return w.confirmDone(ctx, live), nil })
}

func (w work) await(ctx context.Context, judge func(mco.Node) (await.Verdict, error)) error {
	report := func(_, waiting string) { w.say("waiting, since " + waiting) }
	_, err := await.Done(ctx, w.cluster, []string{w.node.Name}, report, judge)
	return err
}

func (w work) confirmDone(ctx context.Context, live mco.Node) await.Verdict {
	err := w.nodes.ConfirmDone(ctx, live)
	if err != nil && live.Ready() && live.Done() {
		return w.waitFor(err)
	}
	w.notes.Delete(w.node.Name)
	if err != nil {
		return await.Verdict{Waiting: err.Error(), Quiet: true}
	}
	return await.Verdict{}
}

// waitFor keeps the cause, for the reason of a timeout.
func (w work) waitFor(cause error) await.Verdict {
	w.notes.Store(w.node.Name, cause.Error())
	return await.Verdict{Waiting: cause.Error()}
}

func (e *env) withoutPrompts() ops.NodeOptions {
	options := e.options.Nodes
	options.SSH.BeforePrompt = nil
	return options
}
