package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/next"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/planning"
)

// rescue is a rollout that will undo its own failure.
type rescue struct {
	*env
	draft *planning.Draft
}

var _ = preflight.Register(preflight.Check[rescue]{
	Name:      "ssh",
	Question:  "With --on-failure=undo, does each canary revert by itself, or does SSH reach it without a prompt?",
	Commands:  preflight.Rollout,
	Skippable: preflight.Every,
	Run: func(ctx context.Context, r rescue) error {
		const needsSSH = "--on-failure=undo needs SSH to rescue a node that the change takes down"
		if !r.Offline() && canariesAreArmed(r.draft.Record) {
			return preflight.ErrNotAsked
		} else if r.options.Detach {
			return fmt.Errorf(needsSSH+", and a Job has none. If this is skipped, the undo stops at such a node, and %s finishes it from a workstation",
				next.Resume(r.Advice(), r.draft.Record))
		} else if r.Offline() {
			return preflight.ErrNeedsNode
		} else if err := r.trySSH(ctx); err != nil {
			return fmt.Errorf(needsSSH+": %w", err)
		}
		return nil
	},
})

func canariesAreArmed(r state.Rollout) bool {
	first := func(n state.RolloutNode) bool { return n.Canary || r.Strategy.SelfRevert == state.ArmAll }
	return slices.ContainsFunc(r.Nodes, first) && !slices.ContainsFunc(r.Nodes, func(n state.RolloutNode) bool { return first(n) && !r.Strategy.Arms(n) })
}

func (r rescue) trySSH(ctx context.Context) error {
	names := r.draft.Record.Names(func(n state.RolloutNode) bool { return n.Canary })
	if pending := r.draft.Record.Names(state.In(state.Pending)); len(names) == 0 {
		names = pending[:min(len(pending), 1)]
	}
	// The undo may come when nobody is there to answer.
	options := r.withoutPrompts()
	options.Via, options.Image = node.SSH, ""
	access, err := node.NewAccess(r.cluster, options, "rollout", r.Report)
	if err != nil {
		return err
	}
	canaries := r.draft.Snapshot.NodesWhere(func(n mco.Node) bool { return slices.Contains(names, n.Name) })
	problems := make([]error, len(canaries))
	access.Each(canaries, func(i int, canary mco.Node) {
		_, err := access.Inspect(ctx, canary, node.Query{})
		problems[i] = errors.Join(err, access.HaveAgent(canary))
	})
	if via := r.options.Nodes.Via; via == node.Debug || via == node.Daemon {
		problems = append(problems, fmt.Errorf("--via=%s rules SSH out", via))
	}
	return errors.Join(problems...)
}
