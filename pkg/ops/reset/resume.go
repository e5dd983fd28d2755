package reset

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/node"
)

// sightTime is ample for the API to notice that a node has gone down.
const sightTime = 90 * time.Second

var errJustRebooted = errors.New("the node has just rebooted and the API does not know yet; run the command again in a minute")

// outOfSight reports a check that failed for want of a node which the interrupted run may have set off.
func (w *workflow) outOfSight() bool {
	return w.sameCommand() && w.earlier.Triggered && (w.node.Ready() || w.node.Updating()) && slices.ContainsFunc(w.Checks, func(check plan.Check) bool {
		return check.Status == plan.Failed && (strings.HasPrefix(check.Message, node.ErrUnreachable.Error()) || check.Message == errJustRebooted.Error())
	})
}

// inOldBoot wraps each step that works on the node before its reboot. An interrupted
// run may have set that reboot off, so it can come at any moment, and then only verifying is left.
func (w *workflow) inOldBoot(do func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if !w.resuming || !w.earlier.Triggered {
			return do(ctx)
		} else if w.bootEnded {
			return nil
		}
		err := do(ctx)
		if errors.Is(err, node.ErrUnreachable) {
			err = w.retryInSight(ctx, do, err)
		}
		if w.bootEnded = errors.Is(err, node.ErrRebooted); w.bootEnded {
			w.Report("the node has rebooted for the interrupted reset")
			return nil
		}
		return err
	}
}

// retryInSight repeats a step until the node answers, or the API shows its new boot.
func (w *workflow) retryInSight(ctx context.Context, do func(context.Context) error, unreachable error) error {
	w.Report("the node may be rebooting for the interrupted reset: " + unreachable.Error())
	lastTry := time.Now()
	err := w.Cluster.UntilNodes(ctx, []string{w.node.Name}, func(nodes []mco.Node) (bool, error) {
		if w.record.rebooted(nodes[0]) {
			return false, node.ErrRebooted
		} else if time.Since(lastTry) < diskLookInterval {
			return false, nil
		}
		err := do(ctx)
		if lastTry = time.Now(); errors.Is(err, node.ErrUnreachable) {
			unreachable = err
			return false, nil
		}
		return true, err
	})
	if err != nil && ctx.Err() != nil {
		return unreachable
	}
	return err
}

// finishedEarlier gives the outcome of a run that was cut off after its last write, if the nodes are still as it left them.
func (r *runner) finishedEarlier(ctx context.Context, snapshot *mco.Snapshot) []Node {
	outcomes, _ := r.finished.Load(ctx)
	for _, outcome := range outcomes {
		if node, found := snapshot.Node(cmp.Or(outcome.ReplacedBy, outcome.Name)); !found || node.BootID() != outcome.NewBootID || !node.Ready() || !node.Done() {
			return nil
		}
	}
	return outcomes
}

func (r *runner) sayFinished(ctx context.Context, nodes []Node) (*Result, error) {
	p, err := plan.New(r.cluster, r.options.ChangeOptions, "Reset "+r.options.Target.String(), skippable...)
	if err != nil {
		return nil, err
	}
	p.Notef(record.FinishedNote)
	if err := p.Execute(ctx); err != nil {
		return nil, err
	}
	return &Result{Plan: p.Summary, Nodes: nodes}, nil
}
