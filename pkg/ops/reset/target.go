package reset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// chooseTarget names the config that the node goes to, and says why.
func chooseTarget(f *facts) (name, why string, err error) {
	poolTarget := f.pool.Spec.Configuration.Name
	switch {
	// The interrupted run has changed what "previous" and "own" would mean.
	case f.repeats() && (f.toConfig != "" || f.pool.Spec.Paused):
		return f.earlier.Target, "the target of the interrupted reset", nil
	case f.toConfig == Previous && f.node.ChangesImage() && f.node.Current() == f.node.Desired():
		return f.node.Current(), "the node's own config, since only its image was to change", nil
	case f.toConfig == Previous && len(f.snapshot.ImagesOf(f.node.Desired())) > 1 && f.node.Current() == f.node.Desired():
		return "", "", fmt.Errorf("the last change may have been of the image alone, so name the config with --to-config; %w",
			severalImages(f.snapshot, f.node.Desired()))
	case f.toConfig == Previous:
		history, err := state.Rollouts.All(f.snapshot)
		if err != nil && !cluster.Absent(err) {
			return "", "", fmt.Errorf("the rollouts' records say which config came before, and could not be read: %w; name one with --to-config", err)
		}
		return previousConfig(f.snapshot, f.node, f.pool, history)
	case f.toConfig != "":
		name, err := namedConfig(f)
		return name, "the config you named", err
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

// namedConfig takes the pool's own config among those of the same hash. It leaves an unknown name for the caller to refuse.
func namedConfig(f *facts) (string, error) {
	matches, err := ondisk.CompleteName(f.toConfig, f.snapshot.ConfigNames())
	if own := slices.IndexFunc(matches, func(name string) bool { return mco.RenderedFor(name) == f.pool.Name }); own >= 0 {
		return matches[own], nil
	}
	return append(matches, f.toConfig)[0], err
}

// readTarget also works out what to do about missing configs: the daemon needs both annotated ones to exist.
func (r *reader) readTarget(ctx context.Context) error {
	name, why, err := chooseTarget(r.facts)
	if err == nil && mco.RenderedFor(name) == "" {
		err = fmt.Errorf("%q is neither the name of a rendered config (rendered-POOL-HASH) nor the start of the hash of one; %s lists them, for --to-config",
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

// past is what the rollouts' records say of one node's configs.
type past struct {
	// before gives, for each config that a rollout led to, the one that it started from.
	before map[string]evidence
	// rejected says why a config is nothing to go back to.
	rejected map[string]string
}

type evidence struct{ config, why string }

// previousConfig is the rendered config before the one that a node is told to be on, with the evidence.
// A config's age is no evidence: one that failed and was undone stays, and is newer than the good one before it.
func previousConfig(s *mco.Snapshot, node mco.Node, pool *mco.Pool, history []state.Rollout) (name, why string, err error) {
	known := pastOf(node.Name, pool.Name, history)
	found := known.before[node.Desired()]
	switch last := pool.Status.Configuration.Name; {
	case node.Current() != node.Desired() && advice.IsName(node.Current()):
		found = evidence{node.Current(), "the config that the node last finished"}
	case last != "" && last != node.Desired() && node.Desired() == pool.Spec.Configuration.Name:
		found = evidence{last, "the config that the pool last finished"}
	}
	problem := "nothing records which config " + node.Name + " had before " + mco.NameOrDamaged(node.Desired())
	if reason := known.rejected[found.config]; reason != "" {
		problem = fmt.Sprintf("%s is %s, but %s", found.config, found.why, reason)
	} else if found.config != "" {
		return found.config, found.why, nil
	}
	lines := candidates(s, node, pool, known)
	if len(lines) == 0 {
		return "", "", fmt.Errorf("%s, and pool/%s has no other rendered config", problem, pool.Name)
	}
	return "", "", fmt.Errorf("%s; name one with --to-config. These are the other configs of pool/%s, newest first:\n%s",
		problem, pool.Name, strings.Join(lines, "\n"))
}

func pastOf(node, pool string, history []state.Rollout) past {
	known := past{before: map[string]evidence{}, rejected: map[string]string{}}
	ledTo := map[int]string{}
	for _, r := range slices.SortedFunc(slices.Values(history), func(a, b state.Rollout) int { return cmp.Compare(a.Revision, b.Revision) }) {
		if r.Verb == state.Restart || !r.Overlaps(pool) {
			continue
		}
		// A node that joined later goes by its pool.
		way := state.RolloutNode{Pool: pool}
		if i := slices.IndexFunc(r.Nodes, func(n state.RolloutNode) bool { return n.Name == node && n.Pool == pool }); i >= 0 {
			way = r.Nodes[i]
		}
		from, to := r.From(way), r.To(way)
		for _, undone := range r.Undoes {
			if config := ledTo[undone]; config != "" && config != to {
				known.rejected[config] = fmt.Sprintf("its rollout, revision %d, was undone", undone)
			}
		}
		if from == to || to == "" {
			continue
		}
		ledTo[r.Revision] = to
		if r.Verb == state.Start && !r.Pool(pool).Held {
			known.before[to] = evidence{from, fmt.Sprintf("the config from before revision %d", r.Revision)}
		}
		switch {
		case r.Phase == state.Succeeded:
			delete(known.rejected, to)
		case r.Verb == state.Start && r.Phase == state.Failed:
			known.rejected[to] = fmt.Sprintf("its rollout, revision %d, failed", r.Revision)
		case r.Verb == state.Start && r.Phase == state.Aborted:
			known.rejected[to] = fmt.Sprintf("its rollout, revision %d, was aborted", r.Revision)
		}
	}
	return known
}

func candidates(s *mco.Snapshot, node mco.Node, pool *mco.Pool, known past) (lines []string) {
	const most = 10
	var configs []metav1.ObjectMeta
	for _, config := range s.Configs {
		if mco.RenderedFor(config.Name) == pool.Name && config.Name != node.Desired() {
			configs = append(configs, config)
		}
	}
	slices.SortStableFunc(configs, func(a, b metav1.ObjectMeta) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for _, config := range configs[:min(len(configs), most)] {
		line := "- " + config.Name
		if !config.CreationTimestamp.IsZero() {
			line += ", created " + config.CreationTimestamp.UTC().Format(time.RFC3339)
		}
		if reason := known.rejected[config.Name]; reason != "" {
			line += " (" + reason + ")"
		}
		lines = append(lines, line)
	}
	if len(configs) > most {
		lines = append(lines, fmt.Sprintf("- %d older ones, which %s lists", len(configs)-most, s.Advice.Kube("get machineconfigs")))
	}
	return lines
}
