package reset

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/host"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/plan"
)

// sightTime is ample for the API to notice that a node has gone down.
const sightTime = 90 * time.Second

var errJustRebooted = errors.New("the node has just rebooted and the API does not know yet; run the command again in a minute")

// outOfSight reports a check that failed for want of a node which the interrupted run may have set off.
func (w *workflow) outOfSight() bool {
	return w.sameCommand() && w.earlier.Triggered && (w.node.Alive() || w.node.Updating()) && slices.ContainsFunc(w.Checks, func(check plan.Check) bool {
		return check.Status == plan.Failed && (strings.HasPrefix(check.Message, host.ErrUnreachable.Error()) || check.Message == errJustRebooted.Error())
	})
}

// finishedEarlier gives the outcome of a run that was cut off after its last write, if the nodes are still as it left them.
func (r *runner) finishedEarlier(snapshot *mco.Snapshot) []Node {
	outcomes, _ := r.receipt.Load()
	for _, outcome := range outcomes {
		if node, found := snapshot.Node(cmp.Or(outcome.ReplacedBy, outcome.Name)); !found || node.BootID() != outcome.NewBootID || !node.Alive() || !node.Done() {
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
	p.Notef(plan.FinishedNote)
	if err := p.Execute(ctx); err != nil {
		return nil, err
	}
	return &Result{Plan: p.Summary, Nodes: nodes}, nil
}
