// Package try puts one worker on the config that a change would render, for a time. docs/dev/trials.md has the rule.
package try

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/internal/node/arming"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/poolmembers"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/change"
)

// The defaults of For and RevertAfter.
const (
	DefaultLength      = time.Hour
	DefaultRevertAfter = arming.DefaultAfter
)

// Options has the change, as preview takes it. End needs only the Node.
type Options struct {
	ops.ChangeOptions
	Nodes                 ops.NodeOptions
	Node                  string
	Files, Kustomizations []string
	FilesDir              string
	Stdin                 io.Reader
	// For is how long the node stays on the trial, and RevertAfter how long it may be unhealthy.
	For, RevertAfter time.Duration
	ShowSecrets      bool
	// ShowChanges, if set, receives how the node's config would change, before the plan is shown.
	ShowChanges func([]ops.Change)
}

// Result is the trial that was started or amended, or would be.
type Result struct {
	Plan    ops.Plan     `json:"plan"`
	Node    string       `json:"node"`
	Pool    string       `json:"pool"`           // The pool of the trial.
	Config  string       `json:"config"`         // The rendered config that the node is on in it.
	Until   time.Time    `json:"until,omitzero"` // When its time is up.
	Changes []ops.Change `json:"changes"`        // How that config differs from the one that the node was on.
	// EndFirst says to end the trial before the change is rolled out, or the node would get its kernel arguments or extensions twice.
	EndFirst bool `json:"endFirst"`
}

// driver reads and writes for the decisions in decide.go.
type driver struct {
	*plan.Plan
	facts   facts
	trial   trial
	options Options
	cluster *cluster.Cluster
	nodes   *node.Access
	// current is the config that the node is on.
	current *mco.Config
	result  Result
}

// Run starts or amends a trial, and waits until the node is Done on it. Run again, it carries on.
func Run(ctx context.Context, target *ops.Cluster, options Options) (_ *Result, err error) {
	options.For, options.RevertAfter = cmp.Or(options.For, DefaultLength), cmp.Or(options.RevertAfter, DefaultRevertAfter)
	if options.For < time.Second || options.RevertAfter < arming.MinAfter {
		return nil, fmt.Errorf("--for must be at least 1s, and --self-revert-after at least %s", arming.MinAfter)
	}
	d := &driver{options: options, cluster: cluster.Of(target), result: Result{Node: options.Node, Pool: poolFor(options.Node)}}
	if d.Plan, err = plan.New(preflight.Try, d.cluster, options.ChangeOptions, "Try a change on node/"+options.Node); err != nil {
		return nil, err
	} else if d.nodes, err = node.NewAccess(d.cluster, options.Nodes, "try/"+options.Node, d.Report); err != nil {
		return nil, err
	}
	defer d.nodes.Close(ctx)
	if err := d.build(ctx); err != nil {
		return nil, err
	}
	if options.ShowChanges != nil && len(d.result.Changes) > 0 {
		options.ShowChanges(d.result.Changes)
	}
	if err := d.Execute(ctx); err != nil {
		return nil, err
	}
	if options.DryRun == "" {
		d.nodes.Sweep(ctx)
	}
	d.result.Plan = d.Summary
	return &d.result, nil
}

func (d *driver) readFacts(ctx context.Context) (facts, error) {
	s, err := d.cluster.Snapshot(ctx)
	if err != nil {
		return facts{}, err
	}
	nodes, err := resolve.NodesOf(s, ops.Target{Nodes: []string{d.options.Node}})
	if err == nil {
		_, err = resolve.FindPool(s, mco.WorkerPool)
	}
	if err != nil {
		return facts{}, err
	}
	return facts{s, nodes[0], d.result.Pool, d.result.Config}, nil
}

func (d *driver) build(ctx context.Context) error {
	o := d.options
	files, err := change.Read(d.Advice(), change.Inputs{Files: o.Files, Kustomizations: o.Kustomizations, FilesDir: o.FilesDir, Stdin: o.Stdin})
	if err != nil {
		return err
	} else if d.facts, err = d.readFacts(ctx); err != nil {
		return err
	}
	merged, err := files.Merge(ctx, d.cluster)
	if err != nil {
		return err
	}
	previewed, err := merged.Preview(false)
	if err != nil {
		return err
	} else if d.trial, err = trialOf(d.result.Pool, merged); err != nil {
		return err
	}
	for _, warning := range previewed.Warnings {
		d.Warnf("%s.", warning.Message)
	}
	live, next := d.facts.node, d.trial.rendered
	d.facts.rendered, d.result.Config, d.result.EndFirst = next.Name, next.Name, d.trial.addsToLists
	if !preflight.Run(ctx, d, d.facts) {
		return nil
	} else if d.current = merged.Present.Bodies[live.Current()]; d.current == nil {
		return fmt.Errorf("the config of node/%s is missing; see %s", live.Name, d.Advice().MCO("doctor"))
	} else if d.result.Changes, err = diff.Compare(d.current, next, o.ShowSecrets); err != nil {
		return err
	}
	disruption, err := mco.DisruptionOf(d.current, next, *cmp.Or(merged.Present.Policy, new(mco.BuiltInPolicy(next.Release()))))
	if err != nil {
		return err
	}
	effect := plan.EffectOf(live, disruption)
	if effect != "" {
		d.Disrupt(effect, live.Name)
	}
	d.NeedsConfirmation = true
	d.Notef("%s goes to %s, with %s.", live.Name, next.Name, effect.InUpdate())
	d.Notef("%s later it goes back by itself. It reverts sooner, with a reboot and no drain, if it is unhealthy for %s.", o.For, o.RevertAfter)
	d.check(ctx)
	d.addSteps()
	return nil
}

var canBeArmed = preflight.Register(preflight.Check[*driver]{
	Name:      "self-revert",
	Question:  "Can the node be reached, to be given the timer that ends its trial?",
	Commands:  preflight.Try,
	NeedsNode: true,
	Run: func(ctx context.Context, d *driver) error {
		if d.facts.underWay() {
			return preflight.ErrNotAsked
		}
		_, err := d.nodes.Inspect(ctx, d.facts.node, node.Query{})
		return errors.Join(err, d.nodes.HaveAgent(d.facts.node))
	},
})

func (d *driver) check(ctx context.Context) {
	s, live := d.facts.Snapshot, d.facts.node
	pools := []string{mco.WorkerPool, d.result.Pool}
	preflight.Run(ctx, d, preflight.ReadConfigs(ctx, d.cluster, s, map[string][]mco.Node{d.result.Config: {live}}, d.trial.rendered))
	preflight.Run(ctx, d, preflight.Moves{Cluster: d.cluster, Nodes: []mco.Node{live}, Pools: pools,
		Remedy: fmt.Sprint("a trial would take the node back to the stock OS, so use ",
			d.Advice().MCO("rollout start -f FILE --canary {name} --manual", live.Name))})
	preflight.Run(ctx, d, preflight.Takeover{Snapshot: s, Pools: pools})
	preflight.Run(ctx, d, preflight.Upgrade{Cluster: d.cluster})
	preflight.Run(ctx, d, d.updates(d.facts))
	canBeArmed.Ask(ctx, d, d)
}

func (d *driver) updates(f facts) preflight.Updates {
	updates := preflight.Updates{Cluster: d.cluster, Snapshot: f.Snapshot}
	if len(d.Disrupts) > 0 && !f.underWay() {
		updates.AtOnce = []mco.Node{f.node}
	}
	return updates
}

// End takes the node back if it has not gone by itself, and deletes the trial's pool. The node's timer then removes itself.
func End(ctx context.Context, target *ops.Cluster, options Options) (*poolmembers.Result, error) {
	c, pool := cluster.Of(target), poolFor(options.Node)
	s, err := c.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	own := s.Pool(pool)
	if (own == nil && !s.HasConfig("zz-"+pool)) || (own != nil && own.Annotations[state.TrialNodeKey] != options.Node) {
		return nil, fmt.Errorf("node/%s has no trial; %s shows those that there are", options.Node, c.Advice.MCO("status"))
	}
	result, err := poolmembers.Delete(ctx, target, poolmembers.Options{ChangeOptions: options.ChangeOptions, Pool: pool})
	if live, found := s.Node(options.Node); found && err == nil && options.DryRun == "" {
		// A report of a revert that is incomplete still says why the daemon is stopped.
		if report := state.SelfRevertOf(live); report != nil && mco.RenderedFor(report.To) == pool && report.Incomplete == "" {
			err = c.Writer().SetAnnotation(ctx, live.Name, ondisk.SelfRevertKey, "")
		}
	}
	return result, err
}
