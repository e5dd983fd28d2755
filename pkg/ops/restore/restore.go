// Package restore brings back rendered MachineConfigs that were deleted while in use.
package restore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/restore/missingconfig"
)

// Options says what to restore.
type Options struct {
	ops.ChangeOptions
	Nodes ops.NodeOptions
	// Names is empty for every config that a pool or node names and that is missing.
	Names []string
	// FromFiles are searched first. The path "-" reads Stdin.
	FromFiles []string
	Stdin     io.Reader
	// NoWait returns once the configs exist, while nodes may still be Degraded.
	NoWait bool
}

// Result is what was restored, or would be.
type Result struct {
	Plan    ops.Plan `json:"plan"`
	Configs []Config `json:"configs"`
	// ForceFiles names the nodes whose force file is removed.
	ForceFiles []string `json:"forceFiles"`
	// Recovered names the nodes that were seen to be no longer Degraded.
	Recovered []string `json:"recovered"`
}

// Config is one restored config.
type Config struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	// Object is the whole MachineConfig. It holds the pull secret.
	Object json.RawMessage `json:"-"`
}

var skippable = append([]string{"availability", "force-files", ondisk.UnitsCheck, missingconfig.LostSourcesCheck}, plan.ConfigChecks...)

type workflow struct {
	*plan.Plan
	missingconfig.Finder
	result Result
}

// Run plans the restore and, unless it is a dry run, carries it out.
func Run(ctx context.Context, target *ops.Cluster, options Options) (*Result, error) {
	w := &workflow{result: Result{Configs: []Config{}, ForceFiles: []string{}, Recovered: []string{}}}
	w.Cluster = cluster.Of(target)
	var err error
	if w.Plan, err = plan.New(w.Cluster, options.ChangeOptions, "Restore deleted rendered configs", skippable...); err != nil {
		return nil, err
	}
	if w.Nodes, err = node.NewAccess(w.Cluster, options.Nodes, "restore-rendered", w.Report); err != nil {
		return nil, err
	}
	defer w.Nodes.Close(ctx)
	files, err := cluster.ConfigLoader(options.Stdin).Load(options.FromFiles)
	if err != nil {
		return nil, fmt.Errorf("--from-file: %w", err)
	}
	w.Files = files.Objects
	if w.Snapshot, err = w.Cluster.Snapshot(ctx); err != nil {
		return nil, err
	}
	if err := w.build(ctx, options); err != nil {
		return nil, err
	}
	if err := w.Execute(ctx); err != nil {
		return nil, err
	}
	if options.DryRun == "" {
		w.Nodes.Sweep(ctx)
	}
	w.result.Plan = w.Summary
	return &w.result, nil
}

func (w *workflow) build(ctx context.Context, options Options) error {
	names, err := w.wanted(options.Names)
	if err != nil {
		return err
	}
	findings, err := w.search(ctx, names)
	if err != nil {
		return err
	}
	if len(findings) > 0 {
		effects := w.EffectsOf(ctx, names...)
		w.planEffects(ctx, names, effects)
		if err := w.checkUpdates(ctx, missingconfig.ConfigsOf(findings), effects); err != nil {
			return err
		}
	}
	for _, finding := range findings {
		w.AddWrite("Create "+finding.Name, func(ctx context.Context, writer cluster.Writer) error {
			return finding.Create(ctx, w.Cluster, writer)
		}, cluster.Configs.Permissions("", "create"))
	}
	if !options.NoWait {
		w.planWait(names, options.Names)
	}
	return nil
}

// wanted picks the names to restore.
func (w *workflow) wanted(asked []string) ([]string, error) {
	if len(asked) == 0 {
		return w.missing(), nil
	}
	var names []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(asked))) {
		switch {
		case !strings.HasPrefix(name, "rendered-"):
			return nil, fmt.Errorf("%q is not a rendered config, whose name is rendered-POOL-HASH; give no name to find the missing ones", name)
		case w.Snapshot.HasConfig(name):
			w.Notef("%s exists, and is left as it is.", name)
		default:
			names = append(names, name)
		}
	}
	return names, nil
}

// missing reports nothing as missing on the word of a capture without that kind.
func (w *workflow) missing() []string {
	captured := w.Snapshot.Captured
	if !captured.Configs {
		w.Warnf("The offline files hold no MachineConfigs, so there is no telling which are missing. Add the output of %s, or name the config.",
			w.Advice().Kube("get mc -o yaml"))
		return nil
	}
	names := w.Snapshot.MissingConfigs()
	if !captured.Nodes || !captured.Pools {
		w.Warnf("The offline files lack pools or nodes, so a config that only those name is not noticed. Add the output of %s.", w.Advice().Kube("get mcp,nodes -o yaml"))
	}
	switch damage := w.damage(); {
	case damage != nil && len(names) == 0:
		w.Check("annotations", damage)
	case damage != nil:
		// One node's annotation must not keep the others from their config.
		w.Warnf("No restore can help a node that names no config: %v.", damage)
	case len(names) == 0 && captured.Nodes && captured.Pools:
		w.Notef("Every config that a pool or node names exists.")
	}
	return names
}

func (w *workflow) damage() error {
	var problems []error
	for _, node := range w.Snapshot.Nodes {
		if err := node.Damage(); err != nil {
			problems = append(problems, fmt.Errorf("%w; %s writes it again", err, w.Advice().MCO("reset node/{name}", node.Name)))
		}
	}
	return errors.Join(problems...)
}

// search fails the plan unless every config is found.
func (w *workflow) search(ctx context.Context, names []string) ([]*missingconfig.Finding, error) {
	var findings []*missingconfig.Finding
	var lost, found []string
	findable := false
	for _, name := range names {
		finding, err := w.Find(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("looking for %s: %w", name, err)
		}
		if err := finding.NotFound(); err != nil {
			_, _, wellFormed := ondisk.SplitRenderedName(name)
			lost, findable = append(lost, err.Error()), findable || wellFormed
			continue
		}
		object, err := json.Marshal(finding.Config)
		if err != nil {
			return nil, err
		}
		w.Notef("%s comes from %s, and its content hashes to its name.", name, finding.Source)
		for _, refusal := range finding.Refused {
			w.Notef("Not used: %s: %s.", refusal.Source, refusal.Reason)
		}
		w.result.Configs = append(w.result.Configs, Config{Name: name, Source: finding.Source, Object: object})
		findings, found = append(findings, finding), append(found, name)
	}
	if len(lost) == 0 {
		if len(names) > 0 {
			w.Check("true-copy", nil)
		}
		return findings, nil
	}
	advice := "The reset command moves a node on without the config."
	if findable {
		advice = "Pass a backup with --from-file. Failing that, the reset command moves a node on without the config."
	}
	if len(found) > 0 {
		advice += "\nThe others were found: " + w.Advice().MCO("restore-rendered {name...}", found...).String()
	}
	w.Check("true-copy", fmt.Errorf("%s\n%s", strings.Join(lost, "\n"), advice))
	return nil, nil
}

func listed(nodes []mco.Node) string { return mco.ListNames(mco.NodeNames(nodes)) }
