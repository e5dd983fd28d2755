package restore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops/restore/missingconfig"
)

// planEffects says what will follow, and checks that the cluster can take it.
func (w *workflow) planEffects(ctx context.Context, names []string, effects missingconfig.Effects) {
	switch {
	case !w.Snapshot.Captured.Nodes:
		w.Warnf("The offline files hold no nodes, so what would follow is not known.")
	case len(effects.Resuming)+len(effects.Following) == 0:
		w.Notef("No update is waiting, so no node drains or reboots.")
	}
	w.warnOfResuming(effects)
	if len(effects.Following) > 0 {
		w.Warnf("The operator then goes on to update %s in turn, with drains and reboots. Pause their pool first to hold that.", listed(effects.Following))
	}
	w.Disrupts = mco.NodeNames(slices.Concat(effects.Resuming, effects.Following))
	if w.Snapshot.Captured.Nodes {
		w.Check("availability", w.availabilityProblem(ctx, effects))
	} else {
		w.Check("availability", plan.ErrNeedsNode)
	}
	w.planForceFiles(effects)
	for _, node := range slices.Concat(effects.Resuming, effects.Forced) {
		w.Locks = append(w.Locks, lock.ForNode(w.Snapshot, node))
	}
	w.Recheck = func(ctx context.Context) error { return w.recheck(ctx, names, effects) }
}

func (w *workflow) warnOfResuming(effects missingconfig.Effects) {
	recovering := mco.NodeNames(effects.Recovering)
	if stalled := beyond(effects.Resuming, recovering); len(stalled) > 0 {
		w.Warnf("A stalled update resumes at once on %s, even in a paused pool. Expect a drain and a reboot.", listed(stalled))
	}
	if len(recovering) > 0 {
		w.Warnf("Before 4.20 a layered node leaves Degraded with a drain and a reboot, even in a paused pool. Expect that at once on %s.", mco.ListNames(recovering))
	}
}

// availabilityProblem has a way out for layered nodes, which cannot be reset one at a time.
func (w *workflow) availabilityProblem(ctx context.Context, effects missingconfig.Effects) error {
	err := w.Cluster.AdmitUpdates(ctx, w.Snapshot, effects.Updates())
	if err == nil || len(effects.Recovering) == 0 || len(effects.Recovering) < len(effects.Updates().Nodes()) {
		return err
	}
	return fmt.Errorf("%w\nThese nodes are layered, so they cannot be reset, and before 4.20 they reboot as they leave Degraded. A daemon that starts while its config is missing "+
		"needs no reboot. So delete the daemon's pod on each of them, wait until the new ones run, and only then skip this check", err)
}

// beyond lists the nodes that are not among the names.
func beyond(nodes []mco.Node, names []string) []mco.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n mco.Node) bool { return slices.Contains(names, n.Name) })
}

// checkUpdates looks at what the released updates would do to the nodes.
func (w *workflow) checkUpdates(ctx context.Context, restored []*mco.Config, effects missingconfig.Effects) error {
	if byTarget := w.ByTarget(effects.Updates(), restored); len(byTarget) > 0 {
		w.CheckUpdates(ctx, w.Snapshot, byTarget, restored...)
	}
	w.checkUnits(ctx, restored, effects.Freed)
	// A pool that is not paused may be about to render without its source.
	moving := slices.DeleteFunc(slices.Clone(effects.Dependents), func(n mco.Node) bool {
		pool := w.Snapshot.PoolOf(n)
		return (pool == nil || pool.Spec.Paused) && !slices.ContainsFunc(effects.Resuming, func(r mco.Node) bool { return r.Name == n.Name })
	})
	risks, err := w.LostSources(ctx, moving, restored)
	for _, risk := range risks {
		w.Risk(missingconfig.LostSourcesCheck, risk)
	}
	return err
}

// checkUnits lets a node pass that cannot be read, since force-files has refused for that already.
func (w *workflow) checkUnits(ctx context.Context, restored []*mco.Config, freed []mco.Node) {
	if len(freed) == 0 {
		return
	} else if w.Cluster.Offline() {
		w.Check(ondisk.UnitsCheck, plan.ErrNeedsNode)
		return
	}
	unread, problem := w.UnitsProblem(ctx, freed, restored...)
	if len(unread) > 0 {
		w.Warnf("The units of %s could not be read. If the daemon fails to enable one, it can leave the kubelet disabled, so run %s before their next reboot.",
			mco.ListNames(unread), w.Advice().MCO("doctor --nodes"))
	}
	if len(unread) < len(freed) {
		w.Check(ondisk.UnitsCheck, problem)
	}
}

func (w *workflow) planForceFiles(effects missingconfig.Effects) {
	problem := w.forceFileProblem(effects)
	for _, node := range effects.Forced {
		if problem == nil {
			problem = w.Nodes.HaveAgent(node)
		}
	}
	w.Check("force-files", problem)
	if len(effects.Forced) == 0 {
		return
	}
	w.NeedsConfirmation, w.result.ForceFiles = true, mco.NodeNames(effects.Forced)
	w.Warnf("A force file waits on %s. Left there, each would drain and reboot its node the moment the config is back.", listed(effects.Forced))
	w.Add(plan.Step{Description: fmt.Sprintf("Remove %s from %s", ondisk.ForceFilePath, listed(effects.Forced)), Do: func(ctx context.Context) error {
		problems := make([]error, len(effects.Forced))
		w.Nodes.Each(effects.Forced, func(i int, node mco.Node) {
			_, problems[i] = w.Nodes.Apply(ctx, node, ondisk.Request{ForceFile: ondisk.ForceRemove})
		})
		return errors.Join(problems...)
	}})
}

func (w *workflow) forceFileProblem(effects missingconfig.Effects) error {
	switch {
	case w.Cluster.Offline():
		return plan.ErrNeedsNode
	case len(effects.Unread) > 0:
		return fmt.Errorf("a force file would reboot its node at once, and not every node could be searched for one; make sure that %s is absent on these:\n%w",
			ondisk.ForceFilePath, errors.Join(effects.Unread...))
	}
	return nil
}

// recheck holds the run to what was agreed to. In an outage, someone may well
// touch a force file while the question is on the screen.
func (w *workflow) recheck(ctx context.Context, names []string, agreed missingconfig.Effects) (err error) {
	if w.Snapshot, err = w.Cluster.Snapshot(ctx); err != nil {
		return err
	}
	w.Forget()
	now := w.EffectsOf(ctx, names...)
	if nodes := beyond(now.Forced, mco.NodeNames(agreed.Forced)); len(nodes) > 0 {
		return fmt.Errorf("a force file has appeared on %s since the plan was made; run the command again", listed(nodes))
	}
	if nodes := beyond(slices.Concat(now.Resuming, now.Following), w.Disrupts); len(nodes) > 0 {
		return fmt.Errorf("%s would now be updated too; run the command again to see the new plan", listed(nodes))
	}
	if err := w.forceFileProblem(now); err != nil && !w.Skips("force-files") {
		return err
	}
	if w.Skips("availability") {
		return nil
	}
	return w.Cluster.AdmitUpdates(ctx, w.Snapshot, now.Updates())
}
