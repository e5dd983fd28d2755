// Package poolmembers moves running nodes into and out of a custom pool, and deletes one.
package poolmembers

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// Options names a custom pool and, but for Delete, its nodes. Timeout applies to each.
type Options struct {
	ops.ChangeOptions
	Pool  string
	Nodes []string
	// Selector picks nodes by their labels, in place of Nodes.
	Selector string
	// Taints are put on the nodes by Add, and taken off by Remove.
	Taints []corev1.Taint
	// MachineSets is for Delete.
	MachineSets SetFate
}

// Result is what was done, or would be.
type Result struct {
	Plan  ops.Plan `json:"plan"`
	Nodes []Node   `json:"nodes"` // The nodes that move to another pool.
	// Deleted lists objects as KIND/NAME, and Backups where they were saved.
	Deleted  []string `json:"deleted"`
	Backups  []string `json:"backups"`
	ToWorker []string `json:"toWorker,omitempty"` // The MachineSets that boot into the worker pool again.
}

// Node is one that changes pools.
type Node struct {
	Name    string `json:"name"`
	Machine string `json:"machine,omitempty"`
	From    string `json:"from"`   // The old pool.
	To      string `json:"to"`     // The new pool.
	Config  string `json:"config"` // The rendered config that it goes to.
	Drain   bool   `json:"drain"`  // Whether the move drains it.
	Reboot  bool   `json:"reboot"` // Whether the move reboots it.
}

// workflow is the driver: it reads the facts, and makes the moves that they lead to.
type workflow struct {
	*plan.Plan
	Options
	facts    facts
	cluster  *cluster.Cluster
	finished *record.Finished[bool]
	result   Result
}

// Add relabels each Node and its Machine, and waits for it, one at a time.
func Add(ctx context.Context, target *ops.Cluster, options Options) (*Result, error) {
	if slices.ContainsFunc(options.Taints, func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectNoExecute }) {
		return nil, errNoExecute
	}
	return run(ctx, target, options, "Add nodes to pool/", func(w *workflow) error { return w.planNamed(ctx, facts.joining) })
}

// Remove is Add the other way, to the worker pool.
func Remove(ctx context.Context, target *ops.Cluster, options Options) (*Result, error) {
	return run(ctx, target, options, "Remove nodes from pool/", func(w *workflow) error { return w.planNamed(ctx, facts.leaving) })
}

// Delete moves the nodes out, and only then deletes the pool and what was made for it.
func Delete(ctx context.Context, target *ops.Cluster, options Options) (*Result, error) {
	if fate := options.MachineSets; fate != "" && fate != DeleteSets && fate != SetsToWorker {
		return nil, fmt.Errorf("--machinesets is %q; use delete or worker", fate)
	}
	return run(ctx, target, options, "Delete pool/", func(w *workflow) error { return w.planDelete(ctx) })
}

func run(ctx context.Context, target *ops.Cluster, options Options, title string, build func(*workflow) error) (_ *Result, err error) {
	if options.Pool == mco.WorkerPool || options.Pool == mco.MasterPool || options.Pool == mco.ArbiterPool {
		return nil, fmt.Errorf("pool/%s is one of the cluster's own; name a custom pool. To move a node back to worker, use pool remove-node", options.Pool)
	}
	w := &workflow{Options: options, cluster: cluster.Of(target), result: Result{Nodes: []Node{}, Deleted: []string{}, Backups: []string{}}}
	if w.Plan, err = plan.New(preflight.PoolMembers, w.cluster, options.ChangeOptions, title+options.Pool); err != nil {
		return nil, err
	}
	s, err := w.cluster.Snapshot(ctx)
	if err != nil {
		return nil, err
	} else if !s.Captured.Nodes || !s.Captured.Configs {
		return nil, fmt.Errorf("this needs nodes, pools and configs; add the output of %s", w.Advice().Kube("get nodes,mcp,mc -o yaml"))
	}
	w.facts = factsOf(s, options.Pool)
	w.StepsKeepTime = true
	w.Locks = []string{lock.ForPool(options.Pool)}
	w.finished = record.FinishedOf[bool](w.cluster, w.Title)
	if err = build(w); err == nil {
		err = w.Execute(ctx)
	}
	if err != nil {
		return nil, err
	}
	if options.DryRun == "" {
		w.finished.Discard(ctx)
	}
	w.result.Plan = w.Summary
	return &w.result, nil
}

func (w *workflow) planNamed(ctx context.Context, relabel relabeller) error {
	if _, err := resolve.FindPool(w.facts.Snapshot, w.Pool); err != nil {
		return err
	}
	nodes, err := resolve.NodesOf(w.facts.Snapshot, resolve.Target{Nodes: w.Nodes, Selector: w.Selector})
	if err != nil {
		return err
	}
	return w.planMoves(ctx, nodes, relabel)
}
