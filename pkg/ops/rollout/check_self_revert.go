package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/planning"
)

// arming is what the plan has found of the nodes that are to revert by themselves.
type arming struct {
	// asked is set if a flag asks for it, so that the rollout must not go without.
	asked     bool
	wanted    int
	obstacles []string
}

var _ = preflight.Register(preflight.Check[arming]{
	Name:      "self-revert",
	Question:  "With --self-revert, can each of those nodes be armed? Without the flag, a canary that cannot be armed only gets a warning.",
	Commands:  preflight.Rollout,
	Skippable: preflight.Every,
	NeedsNode: true,
	Run: func(_ context.Context, a arming) error {
		switch {
		case a.asked && a.wanted == 0:
			return errors.New("there is no canary to arm; use --self-revert=all, or drop --canary=0")
		case len(a.obstacles) == 0 && a.wanted > 0:
			return nil
		case !a.asked:
			return preflight.ErrNotAsked
		}
		return fmt.Errorf("%s. If this is skipped, those nodes go without", mco.ListNames(a.obstacles))
	},
})

// checkSelfRevert notes in the record which nodes cannot be armed. For any other, a failure to arm it then fails the rollout.
func checkSelfRevert(ctx context.Context, r *run, d *planning.Draft) {
	strategy := &d.Record.Strategy
	names := d.Record.Names(func(n state.RolloutNode) bool { return n.State == state.Pending && strategy.Arms(n) })
	if d.Earlier != nil && len(names) == 0 {
		return
	}
	wanted := d.Snapshot.NodesWhere(func(n mco.Node) bool { return slices.Contains(names, n.Name) })
	problems := make([]error, len(wanted))
	if !r.Offline() {
		access := r.timerAccess()
		defer access.Close(ctx)
		access.Each(wanted, func(i int, live mco.Node) { problems[i] = r.armingProblem(ctx, access, live) })
	}
	// Whoever takes over must not drop what the first plan promised.
	asked := r.mustArm || d.Earlier != nil
	var obstacles mco.Alike
	for i, live := range wanted {
		if problems[i] != nil {
			n := &d.Record.Nodes[slices.IndexFunc(d.Record.Nodes, func(n state.RolloutNode) bool { return n.Name == live.Name })]
			n.Unarmed = fmt.Sprintf("%.300s", storable(problems[i].Error()))
			obstacles.Add(n.Name, "cannot be armed to revert by itself: "+n.Unarmed)
		}
	}
	if len(wanted) > 0 && !slices.Contains(problems, nil) {
		// A later canary would be no different.
		strategy.SelfRevert = ""
	}
	preflight.Run(ctx, r, arming{asked, len(wanted), obstacles.Lines()})
	if !asked {
		r.Warnings = append(r.Warnings, obstacles.Lines()...)
	}
}

func (e *env) armingProblem(ctx context.Context, access *node.Access, live mco.Node) error {
	if live.Labels[ondisk.TrialKey] != "" {
		return errors.New("its one timer has to end its trial")
	} else if err := access.HaveAgent(live); err != nil && !e.options.Detach {
		return err
	}
	reading, err := access.Inspect(ctx, live, node.Query{})
	if err == nil && reading.Pacemaker {
		return errors.New("pacemaker runs its kubelet, and would fence it")
	}
	return err
}
