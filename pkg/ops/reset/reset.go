// Package reset puts wedged nodes back on a rendered config, one at a time.
//
// For each node, a reader collects the facts (read.go), the checks judge them (check_*.go),
// decide turns them into steps (decide.go), and a driver carries those out (driver.go).
package reset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops"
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
	// ToImage is the layered image that goes with the config, where that has had several.
	ToImage string
	Mode    Mode
}

// Result is what was done, or would be.
type Result struct {
	Plan ops.Plan `json:"plan"`
	// Nodes has one entry for each node that was reset.
	Nodes []Node `json:"nodes"`
}

// Node is the outcome for one node. A dry run fills in only the first four fields.
type Node struct {
	Name      string `json:"name"`
	Pool      string `json:"pool"`
	Config    string `json:"config"`              // The rendered config that the node is reset to.
	Image     string `json:"image,omitempty"`     // The layered image that goes with it.
	OldBootID string `json:"oldBootID,omitempty"` // The boot that the reset ended.
	NewBootID string `json:"newBootID,omitempty"` // The boot in which the node was verified.
	// SavedTo is the folder on the node that holds what was overwritten.
	SavedTo string `json:"savedTo,omitempty"`
	// PoolPaused is set if the pool is left paused, by this reset or from before.
	PoolPaused bool `json:"poolPaused"`
	// Cordoned is set if an admin had cordoned the node, which stays cordoned.
	Cordoned   bool     `json:"cordoned"`
	ReplacedBy string   `json:"replacedBy,omitempty"` // The node that took its place.
	Backups    []string `json:"backups,omitempty"`    // Where its Machine and Node were saved.
}

// runner is what the resets of one call share.
type runner struct {
	cluster  *cluster.Cluster
	nodes    *node.Access
	options  Options
	finished *record.Finished[[]Node]
	// onFinish notes a verified reset. It comes before the node's record is deleted, so a run that is cut off always leaves one of the two.
	onFinish func(context.Context, Node) error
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
	r.finished = record.FinishedOf[[]Node](r.cluster, fmt.Sprint("reset", options.Target, r.options.Mode, options.ToConfig+options.ToImage))
	defer func() {
		r.nodes.Close(ctx)
		if err == nil && options.DryRun == "" {
			r.nodes.Sweep(ctx)
			r.finished.Discard(ctx)
		}
	}()
	snapshot, err := r.cluster.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if !snapshot.Captured.Nodes || !snapshot.Captured.Pools {
		return nil, fmt.Errorf("planning a reset of %s needs nodes and pools; add the output of %s",
			options.Target, snapshot.Advice.Kube("get nodes,mcp,mc -o yaml"))
	}
	if len(options.Target.Nodes) == 1 {
		return r.one(ctx, snapshot)
	}
	return r.many(ctx, snapshot)
}

func newRunner(target *ops.Cluster, options Options, subject string) (r *runner, err error) {
	options.Mode = cmp.Or(options.Mode, Reapply)
	switch {
	case options.Mode != Reapply && options.Mode != FirstBoot && options.Mode != Replace:
		return nil, fmt.Errorf("--mode is %q; use reapply, firstboot or replace", options.Mode)
	case options.ToImage != "" && (options.ToConfig == "" || options.ToConfig == Previous || !mco.IsImage(options.ToImage)):
		return nil, errors.New("--to-image takes an image by digest, as a MachineOSBuild has it, and goes with the name of its config in --to-config")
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
	nodes, _, err := r.finished.Load(ctx)
	if err != nil {
		return nil, err
	}
	if stillAsLeft(snapshot, nodes) {
		if pending, err := r.hasRecord(ctx, name); err != nil {
			return nil, err
		} else if !pending {
			return r.sayFinished(ctx, nodes)
		}
	}
	r.onFinish = func(ctx context.Context, outcome Node) error { return r.finished.Save(ctx, []Node{outcome}) }
	var j job
	again := retry.Policy{If: func(err error) bool { return errors.Is(err, errRolledBack) }, Attempts: 5, OnRetry: func(error, time.Duration) {
		r.options.Progress(errRolledBack.Error() + ", so the plan is made again")
		snapshot = nil
	}}
	err = again.Do(ctx, func(ctx context.Context) (err error) {
		if snapshot == nil {
			if snapshot, err = r.cluster.Snapshot(ctx); err != nil {
				return err
			}
		}
		if j, err = r.prepare(ctx, snapshot, name, r.options.ChangeOptions, place{}); err != nil {
			return err
		}
		return j.Execute(ctx)
	})
	if err != nil {
		return nil, err
	}
	return &Result{Plan: j.Summary, Nodes: []Node{*j.outcome}}, nil
}

// stillAsLeft reports whether there are outcomes of a run that was cut off after its last write, and each still holds.
func stillAsLeft(snapshot *mco.Snapshot, outcomes []Node) bool {
	for _, outcome := range outcomes {
		live, found := snapshot.Node(cmp.Or(outcome.ReplacedBy, outcome.Name))
		if !found || !doneInBoot(live, outcome.NewBootID) {
			return false
		}
	}
	return outcomes != nil
}

func doneInBoot(live mco.Node, bootID string) bool {
	return live.BootID() == bootID && live.Ready() && live.Done()
}

func (r *runner) sayFinished(ctx context.Context, nodes []Node) (*Result, error) {
	p, err := plan.New(preflight.Reset, r.cluster, r.options.ChangeOptions, "Reset "+r.options.Target.String())
	if err != nil {
		return nil, err
	}
	p.Notef(record.FinishedNote)
	if err := p.Execute(ctx); err != nil {
		return nil, err
	}
	return &Result{Plan: p.Summary, Nodes: nodes}, nil
}
