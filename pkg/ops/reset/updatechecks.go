package reset

import (
	"context"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/pkg/ops/restore/missingconfig"
)

// checkUpdates looks at what the target would do to this node, and the released updates to the others.
func (w *workflow) checkUpdates(ctx context.Context) error {
	restored, released := missingconfig.ConfigsOf(w.restore), w.released()
	failures, badCredentials, err := w.InspectUpdates(ctx, w.Snapshot, w.ByTarget(mco.Updates{InTurn: released}, restored), restored)
	if err != nil {
		return err
	}
	switch old := w.disk.old; {
	case old == nil && !w.disk.read && len(failures)+len(badCredentials) == 0:
		// Only its disk can say what is new to the node.
		for _, name := range plan.ConfigChecks {
			w.Check(name, plan.ErrNeedsNode)
		}
	case w.target.Name == w.node.Current():
		// The node has run with it, so the way back stays open.
		w.CheckConfigs(failures, badCredentials)
	default:
		w.CheckConfigs(slices.Concat(failures, lint.Failures(old, w.target), lint.KernelFailures(old, w.target, []mco.Node{w.node})),
			append(badCredentials, lint.BadCredentials(old, w.target)...))
	}

	var moving []mco.Node
	if w.target.Name != w.node.Current() && w.target.Name == w.pool.Spec.Configuration.Name {
		moving = append(moving, w.node)
	}
	if len(restored) > 0 {
		moving = append(moving, released...)
	}
	if w.disk.config != nil {
		restored = append(restored, w.disk.config)
	}
	risks, err := w.LostSources(ctx, moving, restored)
	for _, risk := range risks {
		w.Risk(missingconfig.LostSourcesCheck, risk)
	}
	return err
}
