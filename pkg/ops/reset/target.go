package reset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops/restore/missingconfig"
)

// chooseTarget sets the target, or fails a check, and works out what to do
// about missing configs: the daemon needs both annotated ones to exist.
func (w *workflow) chooseTarget(ctx context.Context) error {
	name, why, err := w.targetName(ctx)
	if _, _, rendered := ondisk.SplitRenderedName(name); err == nil && !rendered {
		err = fmt.Errorf("%q is not the whole name of a rendered config (rendered-POOL-HASH); %s lists them, for --to-config", name, w.Advice().Kube("get machineconfigs"))
	}
	if err != nil {
		w.Check("target", err)
		return nil
	}
	w.Title += " to " + name
	w.Notef("%s is %s.", name, why)
	if !w.Snapshot.Captured.Configs {
		w.target = &mco.Config{ObjectMeta: metav1.ObjectMeta{Name: name}}
		return nil
	}
	if w.target, err = w.Cluster.Config(ctx, w.Snapshot, name); err != nil {
		return err
	}
	var problem error
	if w.target == nil {
		w.target, problem = w.planRestore(ctx, name)
	}
	if !w.Check("target", problem) {
		return nil
	}
	return w.settleCurrent(ctx)
}

func (w *workflow) targetName(ctx context.Context) (name, why string, err error) {
	poolTarget := w.pool.Spec.Configuration.Name
	switch {
	// The interrupted run has changed what "previous" and "own" would mean.
	case w.repeats() && (w.toConfig != "" || w.pool.Spec.Paused):
		return w.earlier.Target, "the target of the interrupted reset", nil
	case w.toConfig == Previous:
		return w.previous(ctx)
	case w.toConfig != "":
		return w.toConfig, "the config you named", nil
	case !w.pool.Spec.Paused && poolTarget == "":
		return "", "", fmt.Errorf("pool/%s has not rendered a config; see %s", w.pool.Name, w.Advice().Kube("describe mcp {name}", w.pool.Name))
	case !w.pool.Spec.Paused:
		return poolTarget, "the target of pool/" + w.pool.Name, nil
	}
	own := w.node.Current()
	if !w.Snapshot.HasConfig(own) && w.disk.config != nil && (w.disk.config.Name != w.node.Desired() || own == w.node.Desired() || own == "") {
		own = w.disk.config.Name
	}
	if own != "" && !advice.IsName(own) {
		return "", "", fmt.Errorf("pool/%s is paused, so the node would keep its own config, but %w; name one with --to-config", w.pool.Name, w.node.Damage())
	}
	return own, "the node's own config, since pool/" + w.pool.Name + " is paused", nil
}

// planRestore brings a missing config back, unless that would set off other nodes.
func (w *workflow) planRestore(ctx context.Context, name string) (*mco.Config, error) {
	finding, err := w.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := finding.NotFound(); err != nil {
		return nil, fmt.Errorf("%s does not exist, and %w\nGive a backup of it to the restore-rendered command, or name another with --to-config", name, err)
	}
	if err := w.setsOffOthers(ctx, finding.Config); err != nil {
		return nil, err
	}
	w.restore = append(w.restore, finding)
	return finding.Config, nil
}

func (w *workflow) setsOffOthers(ctx context.Context, config *mco.Config) error {
	name := config.Name
	effects, restore := w.EffectsOf(ctx, name), w.Advice().MCO("restore-rendered {name}", name)
	others := slices.DeleteFunc(slices.Concat(effects.Resuming, effects.Forced), func(n mco.Node) bool { return n.Name == w.node.Name })
	switch {
	case len(others) > 0:
		return fmt.Errorf("%s is missing, and restoring it would set off %s too; run %s first", name, mco.ListNames(mco.NodeNames(others)), restore)
	case len(effects.Unread) > 0:
		return fmt.Errorf("%s is missing, and not every node that names it could be searched for a force file; run %s first: %w", name, restore, errors.Join(effects.Unread...))
	case w.Cluster.Offline():
		return nil
	}
	freed := slices.DeleteFunc(effects.Freed, func(n mco.Node) bool { return n.Name == w.node.Name })
	if _, err := w.UnitsProblem(ctx, freed, config); err != nil {
		return fmt.Errorf("%s is missing, and restoring it would free other daemons too; run %s first: %w", name, restore, err)
	}
	return nil
}

// settleCurrent finds the config that the daemon will update from.
func (w *workflow) settleCurrent(ctx context.Context) (err error) {
	current := w.node.Current()
	annotated, err := w.Cluster.Config(ctx, w.Snapshot, current)
	if err != nil {
		return err
	}
	if current == w.target.Name {
		annotated = w.target
	}
	if annotated == nil {
		// A failure only means that the annotation has to name another config.
		var lost error
		if annotated, lost = w.planRestore(ctx, current); lost != nil {
			if w.repoint = w.target.Name; w.disk.config != nil && w.Snapshot.HasConfig(w.disk.config.Name) {
				w.repoint = w.disk.config.Name
			}
			if current == "" || advice.IsName(current) {
				w.Notef("The currentConfig annotation (%s) names no config that exists or can safely be restored.", cmp.Or(current, "absent"))
			}
		}
	}
	if w.disk.old = w.disk.config; w.disk.old == nil {
		w.disk.old = annotated
	} else if w.disk.old.Name != current {
		w.Notef("The disk says %s where the annotation says %q. The daemon goes by the disk.", w.disk.old.Name, mco.NameOrDamaged(current))
	}
	return nil
}

func restoredNames(findings []*missingconfig.Finding) []string {
	var names []string
	for _, finding := range findings {
		names = append(names, finding.Name)
	}
	return names
}
