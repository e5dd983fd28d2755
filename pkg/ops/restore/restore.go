// Package restore brings back rendered MachineConfigs that were deleted while in use.
package restore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/await"
	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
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
	Configs []Config `json:"configs"` // The rendered configs that are restored.
	// ForceFiles names the nodes whose force file is removed.
	ForceFiles []string `json:"forceFiles"`
	// Recovered names the nodes that were seen to be no longer Degraded.
	Recovered []string `json:"recovered"`
}

// Config is one restored config.
type Config struct {
	Name   string `json:"name"`
	Source string `json:"source"` // Where its content was found, in words.
	// Object is the whole MachineConfig. It holds the pull secret.
	Object json.RawMessage `json:"-"`
}

// driver reads and writes for the decisions in decide.go.
type driver struct {
	missingconfig.Finder
	plan   *plan.Plan
	result Result
}

// Run plans the restore and, unless it is a dry run, carries it out.
func Run(ctx context.Context, target *ops.Cluster, options Options) (_ *Result, err error) {
	d := &driver{result: Result{Configs: []Config{}, ForceFiles: []string{}, Recovered: []string{}}}
	d.Cluster = cluster.Of(target)
	if d.plan, err = plan.New(preflight.Restore, d.Cluster, options.ChangeOptions, "Restore deleted rendered configs"); err != nil {
		return nil, err
	}
	if d.Nodes, err = node.NewAccess(d.Cluster, options.Nodes, "restore-rendered", d.plan.Report); err != nil {
		return nil, err
	}
	defer d.Nodes.Close(ctx)
	files, err := cluster.ConfigLoader(options.Stdin).Load(options.FromFiles)
	if err != nil {
		return nil, fmt.Errorf("--from-file: %w", err)
	}
	d.Files = files.Objects
	if d.Snapshot, err = d.Cluster.Snapshot(ctx); err != nil {
		return nil, err
	}
	if err := d.build(ctx, options); err != nil {
		return nil, err
	}
	if err := d.plan.Execute(ctx); err != nil {
		return nil, err
	}
	if options.DryRun == "" {
		d.Nodes.Sweep(ctx)
	}
	d.result.Plan = d.plan.Summary
	return &d.result, nil
}

func (d *driver) build(ctx context.Context, options Options) error {
	asked, err := inFull(d.Snapshot, options.Names)
	if err != nil {
		return err
	}
	names, err := wanted(d.plan, d.Snapshot, asked)
	if err != nil {
		return err
	} else if len(names)+len(options.Names) == 0 && d.Snapshot.Captured.Configs {
		preflight.Run(ctx, d.plan, nothingMissing{d.Snapshot})
	}
	findings, err := d.search(ctx, names)
	if err != nil {
		return err
	}
	if len(findings) > 0 && preflight.Run(ctx, d.plan, search{findings, d.Snapshot.Advice}) {
		effects := d.EffectsOf(ctx, names...)
		describe(d.plan, d.Snapshot, effects)
		if err := d.check(ctx, effects, missingconfig.ConfigsOf(findings)); err != nil {
			return err
		}
		d.addSteps(effects, findings)
		d.addWake(names)
	}
	if !options.NoWait {
		d.addWait(names, asked)
	}
	return nil
}

func (d *driver) search(ctx context.Context, names []string) (findings []*missingconfig.Finding, _ error) {
	for _, name := range names {
		finding, err := d.Find(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("looking for %s: %w", name, err)
		}
		findings = append(findings, finding)
		if finding.Config == nil {
			continue
		}
		object, err := json.Marshal(finding.Config)
		if err != nil {
			return nil, err
		}
		d.result.Configs = append(d.result.Configs, Config{Name: name, Source: finding.Source, Object: object})
		d.plan.Notef("%s comes from %s, and its content hashes to its name.", name, finding.Source)
		for _, refusal := range finding.Refused {
			d.plan.Notef("Not used: %s: %s.", refusal.Source, refusal.Reason)
		}
	}
	return findings, nil
}

// check looks at what the restored configs would do to the nodes.
func (d *driver) check(ctx context.Context, effects missingconfig.Effects, restored []*mco.Config) error {
	p, s, updates := d.plan, d.Snapshot, effects.Updates()
	if !s.Captured.Nodes {
		preflight.Availability.Report(p, preflight.ErrNeedsNode)
	} else if !preflight.Run(ctx, p, preflight.Updates{Cluster: d.Cluster, Snapshot: s, Updates: updates}) && onlyLayered(effects) {
		preflight.Availability.Report(p, errors.New(layeredAdvice))
	}
	force := forceFiles{unread: effects.Unread}
	for _, n := range effects.Forced {
		force.noAgent = cmp.Or(force.noAgent, d.Nodes.HaveAgent(n))
	}
	preflight.Run(ctx, p, force)
	if byTarget := s.ByTarget(s.CanStart(updates, effects.Configs...)); len(byTarget) > 0 {
		preflight.Run(ctx, p, preflight.ReadConfigs(ctx, d.Cluster, s, byTarget, restored...))
	}
	if len(effects.Freed) > 0 {
		// A node that cannot be read passes, since force-files has refused for that already.
		units, unread := d.ReadUnits(ctx, effects.Freed, restored...)
		if len(unread) > 0 {
			p.Warnf("The units of %s could not be read. If the daemon fails to enable one, it can leave the kubelet disabled, "+
				"so run %s before their next reboot.", mco.ListNames(unread), s.Advice.MCO("doctor --nodes"))
		}
		preflight.Run(ctx, p, units)
	}
	losses, err := preflight.ReadLosses(ctx, d.Cluster, s, moving(s, effects), restored)
	preflight.Run(ctx, p, losses)
	return err
}

// recheck holds the run to what was agreed to. In an outage, someone may well
// touch a force file while the question is on the screen.
func (d *driver) recheck(ctx context.Context, agreed missingconfig.Effects) (err error) {
	if d.Snapshot, err = d.Cluster.Snapshot(ctx); err != nil {
		return err
	}
	d.Forget()
	now := d.EffectsOf(ctx, agreed.Configs...)
	if err := cmp.Or(changedSince(agreed, now), preflight.Recheck(ctx, d.plan, forceFiles{unread: now.Unread})); err != nil {
		return err
	}
	return preflight.Recheck(ctx, d.plan, preflight.Updates{Cluster: d.Cluster, Snapshot: d.Snapshot, Updates: now.Updates()})
}

// addSteps removes the force files first, since a restored config would set them off.
func (d *driver) addSteps(effects missingconfig.Effects, findings []*missingconfig.Finding) {
	d.plan.Recheck = func(ctx context.Context) error { return d.recheck(ctx, effects) }
	for _, n := range slices.Concat(effects.Resuming, effects.Forced) {
		d.plan.Locks = append(d.plan.Locks, lock.ForNode(d.Snapshot, n))
	}
	if forced := effects.Forced; len(forced) > 0 {
		d.result.ForceFiles = mco.NodeNames(forced)
		d.plan.Add(plan.Step{Description: "Remove " + ondisk.ForceFilePath + " from " + listed(forced), Do: func(ctx context.Context) error {
			problems := make([]error, len(forced))
			d.Nodes.Each(forced, func(i int, n mco.Node) {
				_, problems[i] = d.Nodes.Apply(ctx, n, ondisk.Request{ForceFile: ondisk.ForceRemove})
			})
			return errors.Join(problems...)
		}})
	}
	for _, finding := range findings {
		d.plan.AddWrite("Create "+finding.Name, func(ctx context.Context, writer cluster.Writer) error {
			return finding.Create(ctx, d.Cluster, writer)
		}, cluster.Configs.Permissions("", "create"))
	}
}

func (d *driver) addWait(restoring, asked []string) {
	back, nodes := toAwait(d.Snapshot, restoring, asked)
	ready := mco.Filter(nodes, mco.Node.Ready)
	if down := beyond(nodes, ready); len(down) > 0 {
		d.plan.Warnf("Not waiting for %s: a NotReady node cannot report.", listed(down))
	}
	if slices.ContainsFunc(ready, mco.Node.Degraded) {
		d.plan.Notef("A Degraded daemon may take a minute to notice that its config is back.")
	}
	if len(ready) > 0 {
		d.plan.Add(plan.Step{Description: "Wait for " + listed(ready) + " to leave Degraded", Do: func(ctx context.Context) error {
			return d.wait(ctx, mco.NodeNames(ready), back)
		}}, cluster.Nodes.Permissions("", "watch"))
	}
}

func (d *driver) wait(ctx context.Context, names, back []string) (err error) {
	d.plan.Abandon = func(context.Context) string {
		return fmt.Sprintf("The configs exist, and need no further restore. %s shows how the pools go on.", d.Cluster.Advice.MCO("status"))
	}
	wasDegraded := map[string]bool{}
	d.result.Recovered, err = await.Done(ctx, d.Cluster, names, nil, func(n mco.Node) (await.Verdict, error) {
		if wasDegraded[n.Name] && !n.Degraded() {
			d.plan.Report(n.Name + " is " + n.State())
		}
		wasDegraded[n.Name] = n.Degraded()
		return judge(n, back, d.Cluster.Advice), nil
	})
	return err
}
