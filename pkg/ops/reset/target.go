package reset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// chooseTarget names the config that the node goes to, and says why.
func chooseTarget(f *facts) (name, why string, err error) {
	poolTarget := f.pool.Spec.Configuration.Name
	switch {
	// The interrupted run has changed what "previous" and "own" would mean.
	case f.repeats() && (f.toConfig != "" || f.pool.Spec.Paused):
		return f.earlier.Target, "the target of the interrupted reset", nil
	case f.toConfig == Previous:
		history, err := state.Rollouts.All(f.snapshot)
		if err != nil && !cluster.Absent(err) {
			return "", "", fmt.Errorf("the rollouts' records say which config came before, and could not be read: %w; name one with --to-config", err)
		}
		return previousConfig(f.snapshot, f.node, f.pool, history)
	case f.toConfig != "":
		return f.toConfig, "the config you named", nil
	case !f.pool.Spec.Paused && poolTarget == "":
		return "", "", fmt.Errorf("pool/%s has not rendered a config; see %s", f.pool.Name, f.snapshot.Advice.Kube("describe mcp {name}", f.pool.Name))
	case !f.pool.Spec.Paused:
		return poolTarget, "the target of pool/" + f.pool.Name, nil
	}
	own := f.node.Current()
	if !f.snapshot.HasConfig(own) && f.disk.config != nil && (f.disk.config.Name != f.node.Desired() || own == f.node.Desired() || own == "") {
		own = f.disk.config.Name
	}
	if own != "" && !advice.IsName(own) {
		return "", "", fmt.Errorf("pool/%s is paused, so the node would keep its own config, but %w; name one with --to-config", f.pool.Name, f.node.Damage())
	}
	return own, "the node's own config, since pool/" + f.pool.Name + " is paused", nil
}

// readTarget also works out what to do about missing configs: the daemon needs both annotated ones to exist.
func (r *reader) readTarget(ctx context.Context) error {
	name, why, err := chooseTarget(r.facts)
	if err == nil && mco.RenderedFor(name) == "" {
		err = fmt.Errorf("%q is not the whole name of a rendered config (rendered-POOL-HASH); %s lists them, for --to-config",
			name, r.snapshot.Advice.Kube("get machineconfigs"))
	}
	if err != nil {
		r.targetErr = err
		return nil
	}
	r.targetName, r.targetWhy = name, why
	if !r.snapshot.Captured.Configs {
		r.target = &mco.Config{ObjectMeta: metav1.ObjectMeta{Name: name}}
		r.targetErr = errNoConfigs
		return nil
	}
	if r.target, err = r.cluster.Config(ctx, r.snapshot, name); err != nil {
		return err
	}
	if r.target == nil {
		r.target, r.targetErr = r.findMissing(ctx, name)
	}
	if r.target == nil {
		return nil
	}
	return r.readOld(ctx)
}

// readOld finds the config that the daemon will update from.
func (r *reader) readOld(ctx context.Context) error {
	annotated, err := r.cluster.Config(ctx, r.snapshot, r.node.Current())
	if err != nil {
		return err
	}
	if r.node.Current() == r.target.Name {
		annotated = r.target
	}
	if annotated == nil {
		// A failure only means that the annotation has to name another config.
		annotated, _ = r.findMissing(ctx, r.node.Current())
	}
	switch {
	case annotated == nil && r.disk.config != nil && r.snapshot.HasConfig(r.disk.config.Name):
		r.repoint = r.disk.config.Name
	case annotated == nil:
		r.repoint = r.target.Name
	}
	r.old = cmp.Or(r.disk.config, annotated)
	return nil
}

// findMissing adds a config to those to restore, unless that would start updates on other nodes.
func (r *reader) findMissing(ctx context.Context, name string) (*mco.Config, error) {
	finding, err := r.finder.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := finding.NotFound(); err != nil {
		return nil, fmt.Errorf("%s does not exist, and %w\nGive a backup of it to the restore-rendered command, or name another with --to-config", name, err)
	}
	if err := r.restoreProblem(ctx, finding.Config); err != nil {
		return nil, err
	}
	r.restore = append(r.restore, finding)
	return finding.Config, nil
}

// restoreProblem fails if bringing a config back could harm another node.
func (r *reader) restoreProblem(ctx context.Context, config *mco.Config) error {
	name := config.Name
	effects := r.finder.EffectsOf(ctx, name)
	restore := r.snapshot.Advice.MCO("restore-rendered {name}", name)
	isOurs := func(n mco.Node) bool { return n.Name == r.node.Name }
	others := slices.DeleteFunc(slices.Concat(effects.Resuming, effects.Forced), isOurs)
	switch {
	case len(others) > 0:
		return fmt.Errorf("%s is missing, and restoring it would start an update on %s too; run %s first", name, mco.ListNames(mco.NodeNames(others)), restore)
	case len(effects.Unread) > 0:
		return fmt.Errorf("%s is missing, and not every node that names it could be searched for a force file; run %s first: %w",
			name, restore, errors.Join(effects.Unread...))
	case r.cluster.Offline():
		return nil
	}
	updates, _ := r.finder.ReadUnits(ctx, slices.DeleteFunc(effects.Freed, isOurs), config)
	if err := preflight.Units.Run(ctx, updates); err != nil && len(updates) > 0 {
		return fmt.Errorf("%s is missing, and restoring it would unblock the daemons of other nodes too; run %s first: %w", name, restore, err)
	}
	return nil
}
