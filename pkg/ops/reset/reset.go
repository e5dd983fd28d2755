// Package reset puts wedged nodes back on a rendered config, one at a time.
package reset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/restore/missingconfig"
)

// Previous is the ToConfig that picks the config before the node's present one.
const Previous = "previous"

// Mode is how deep a reset goes.
type Mode string

// The modes.
const (
	// Reapply, the default, rewrites every file of the config and reboots once.
	Reapply Mode = "reapply"
	// FirstBoot has Ignition run again, on the disk as it is.
	FirstBoot Mode = "firstboot"
	// Replace deletes the Machine, and waits for its MachineSet to make another.
	Replace Mode = "replace"
)

// Options says which nodes to reset. Timeout applies to each.
type Options struct {
	ops.ChangeOptions
	Nodes ops.NodeOptions
	// Node is short for a Target of that one name.
	Node   string
	Target ops.Target
	// ToConfig is a rendered config's name, or Previous. The default is the
	// pool's target or, in a paused pool, the node's own config.
	ToConfig string
	Mode     Mode
}

// Result is what was done, or would be.
type Result struct {
	Plan ops.Plan `json:"plan"`
	// Nodes has one entry for each node that was reset.
	Nodes []Node `json:"nodes"`
}

// Node is the outcome for one node. A dry run fills in only the first three fields.
type Node struct {
	Name   string `json:"name"`
	Pool   string `json:"pool"`
	Config string `json:"config"`
	// The boot IDs prove the reboot.
	OldBootID string `json:"oldBootID,omitempty"`
	NewBootID string `json:"newBootID,omitempty"`
	// SavedTo is the folder on the node that holds what was overwritten.
	SavedTo string `json:"savedTo,omitempty"`
	// PoolPaused is set if the pool is left paused, by this reset or from before.
	PoolPaused bool `json:"poolPaused"`
	// Cordoned is set if an admin had cordoned the node, which stays cordoned.
	Cordoned bool `json:"cordoned"`
	// ReplacedBy is the node that took its place, and Backups say where its objects were saved.
	ReplacedBy string   `json:"replacedBy,omitempty"`
	Backups    []string `json:"backups,omitempty"`
}

var skippable = []string{
	"availability", "update-in-flight", "target-hash", "target-pool", "old-config", "suspect-config", "os-state", "will-apply", "keys-parse", missingconfig.LostSourcesCheck, "upgrade", "gitops",
	"credentials", "console", "new-machine", "pacemaker", mco.VolumesCheck,
	requestCheck, ondisk.UnitsCheck, machineapi.ManagedBootImagesCheck,
}

// runner is what the resets of one call share.
type runner struct {
	cluster  *cluster.Cluster
	nodes    *node.Access
	options  Options
	finished *record.Finished[[]Node]
	// onFinish is set by a series, which keeps a record of its own.
	onFinish func(context.Context, Node) error
}

// job is the reset of one node, planned.
type job struct {
	*plan.Plan
	// outcome is complete once the plan has run.
	outcome *Node
	// finished is saved with the outcome, if the node is the only one.
	finished *record.Finished[[]Node]
	onFinish func(context.Context, Node) error
}

// finish comes before the node's record is deleted, so that a run that is cut off always leaves one of the two.
func (j job) finish(ctx context.Context) error {
	if err := j.finished.Save(ctx, []Node{*j.outcome}); err != nil || j.onFinish == nil {
		return err
	}
	return j.onFinish(ctx, *j.outcome)
}

// place is where a node stands among those of a call.
type place struct {
	// queued leaves to the node's turn the checks whose answer will have changed by then.
	queued bool
	// next marks a queued node whose turn is now, so that the availability check can answer for it.
	next  bool
	peers []string
	// alone marks the only node.
	alone bool
}

// Run plans the reset and, unless it is a dry run, carries it out. It stops at
// the first failure. Run again after that or an interruption, it carries on.
func Run(ctx context.Context, target *ops.Cluster, options Options) (result *Result, err error) {
	if options.Node != "" {
		options.Target.Nodes = append([]string{options.Node}, options.Target.Nodes...)
	}
	if err := resolve.CheckTarget(options.Target); err != nil {
		return nil, err
	}
	r, err := newRunner(target, options, options.Target.String())
	if err != nil {
		return nil, err
	}
	r.finished = record.FinishedOf[[]Node](r.cluster, fmt.Sprint("reset", options.Target, r.options.Mode, options.ToConfig))
	defer func() {
		if r.nodes.Close(ctx); err == nil && options.DryRun == "" {
			r.nodes.Sweep(ctx)
			r.finished.Discard(ctx)
		}
	}()
	snapshot, err := r.cluster.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if captured := snapshot.Captured; !captured.Nodes || !captured.Pools {
		return nil, fmt.Errorf("planning a reset of %s needs nodes and pools; add the output of %s", options.Target, snapshot.Advice.Kube("get nodes,mcp,mc -o yaml"))
	}
	if len(options.Target.Nodes) == 1 {
		return r.one(ctx, snapshot)
	}
	return r.many(ctx, snapshot)
}

func newRunner(target *ops.Cluster, options Options, subject string) (r *runner, err error) {
	switch options.Mode = cmp.Or(options.Mode, Reapply); {
	case options.Mode != Reapply && options.Mode != FirstBoot && options.Mode != Replace:
		return nil, fmt.Errorf("--mode is %q; use reapply, firstboot or replace", options.Mode)
	case options.Mode == Replace && options.ToConfig != "":
		return nil, errors.New("a new machine gets the config that its pool serves; drop --to-config or --mode=replace")
	}
	if options.Progress == nil {
		options.Progress = func(string) {}
	}
	r = &runner{cluster: cluster.Of(target), options: options}
	r.nodes, err = node.NewAccess(r.cluster, options.Nodes, "reset/"+subject, options.Progress)
	return r, err
}

func (r *runner) one(ctx context.Context, snapshot *mco.Snapshot) (*Result, error) {
	name := r.options.Target.Nodes[0]
	if nodes := r.finishedEarlier(ctx, snapshot); nodes != nil {
		if pending, err := r.hasRecord(ctx, name); !pending && err == nil {
			return r.sayFinished(ctx, nodes)
		}
	}
	j, err := r.prepare(ctx, snapshot, name, r.options.ChangeOptions, place{alone: true})
	if err == nil {
		err = j.Execute(ctx)
	}
	if err != nil {
		return nil, err
	}
	return &Result{Plan: j.Summary, Nodes: []Node{*j.outcome}}, nil
}

// prepare waits for a node that an interrupted run has sent into its reboot, of which the API does not know yet.
func (r *runner) prepare(ctx context.Context, snapshot *mco.Snapshot, name string, options ops.ChangeOptions, where place) (job, error) {
	for began, said := time.Now(), false; ; said = true {
		p, err := plan.New(r.cluster, options, "Reset node/"+name, skippable...)
		if err != nil {
			return job{}, err
		}
		j := job{Plan: p, outcome: &Node{Name: name}, onFinish: r.onFinish}
		if where.alone {
			j.finished = r.finished
		}
		if r.options.Mode == Replace {
			return j, (&replacement{job: j, place: where, cluster: r.cluster}).build(ctx, snapshot)
		}
		w := &workflow{job: j, place: where, toConfig: r.options.ToConfig, mode: r.options.Mode}
		w.Cluster, w.Nodes = r.cluster, r.nodes
		if err := w.build(ctx, snapshot); err != nil || !w.outOfSight() || time.Since(began) > sightTime {
			return j, err
		} else if !said {
			p.Report(name + " does not answer, and may be rebooting for the interrupted reset; waiting for it")
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return j, nil
		}
		if snapshot, err = r.cluster.Snapshot(ctx); err != nil {
			return j, err
		}
	}
}

// locate finds a node and its pool.
func locate(snapshot *mco.Snapshot, name string) (mco.Node, *mco.Pool, error) {
	nodes, err := resolve.NodesOf(snapshot, resolve.Target{Nodes: []string{name}})
	if err != nil {
		return mco.Node{}, nil, err
	}
	pool, err := mco.PoolFor(nodes[0].Labels, snapshot.Pools)
	if err != nil {
		err = fmt.Errorf("node/%s has no pool, and so no config to go back to: %w; see %s", name, err, snapshot.Advice.Kube("get node {name} --show-labels", name))
	}
	return nodes[0], pool, err
}
