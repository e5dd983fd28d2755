// Package poolmembers moves running nodes into and out of a custom pool, and deletes one.
package poolmembers

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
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
}

// Result is what was done, or would be.
type Result struct {
	Plan  ops.Plan `json:"plan"`
	Nodes []Node   `json:"nodes"`
	// Deleted lists objects as KIND/NAME, and Backups where they were saved.
	Deleted []string `json:"deleted"`
	Backups []string `json:"backups"`
}

// Node is one that changes pools.
type Node struct {
	Name    string `json:"name"`
	Machine string `json:"machine,omitempty"`
	From    string `json:"from"`
	To      string `json:"to"`
	Config  string `json:"config"`
	Drain   bool   `json:"drain"`
	Reboot  bool   `json:"reboot"`
}

type workflow struct {
	*plan.Plan
	Options
	cluster  *cluster.Cluster
	snapshot *mco.Snapshot
	pool     *mco.Pool
	finished *record.Finished[bool]
	result   Result
}

// Add relabels each Node and its Machine, and waits for it, one at a time.
func Add(ctx context.Context, target *ops.Cluster, options Options) (*Result, error) {
	return run(ctx, target, options, "Add nodes to pool/", func(w *workflow) error { return w.planNamed(ctx, w.joining) })
}

// Remove is Add the other way, to the worker pool.
func Remove(ctx context.Context, target *ops.Cluster, options Options) (*Result, error) {
	return run(ctx, target, options, "Remove nodes from pool/", func(w *workflow) error { return w.planNamed(ctx, w.leaving) })
}

// Delete moves the nodes out, and only then deletes the pool and what was made for it.
func Delete(ctx context.Context, target *ops.Cluster, options Options) (*Result, error) {
	return run(ctx, target, options, "Delete pool/", func(w *workflow) error { return w.planDelete(ctx) })
}

func run(ctx context.Context, target *ops.Cluster, options Options, title string, build func(*workflow) error) (_ *Result, err error) {
	if options.Pool == mco.WorkerPool || options.Pool == mco.MasterPool || options.Pool == mco.ArbiterPool {
		return nil, fmt.Errorf("pool/%s is one of the cluster's own; name a custom pool, which the remove-node command takes a node back to worker from", options.Pool)
	}
	w := &workflow{Options: options, cluster: cluster.Of(target), result: Result{Nodes: []Node{}, Deleted: []string{}, Backups: []string{}}}
	skippable := append([]string{"availability", "gitops", "node-health", "instance-storage", "drain"}, plan.ConfigChecks...)
	if w.Plan, err = plan.New(w.cluster, options.ChangeOptions, title+options.Pool, skippable...); err != nil {
		return nil, err
	}
	if w.snapshot, err = w.cluster.Snapshot(ctx); err != nil {
		return nil, err
	} else if !w.snapshot.Captured.Nodes || !w.snapshot.Captured.Configs {
		return nil, fmt.Errorf("this needs nodes, pools and configs; add the output of %s", w.Advice().Kube("get nodes,mcp,mc -o yaml"))
	}
	w.pool, w.StepsKeepTime, w.Locks = w.snapshot.Pool(options.Pool), true, []string{lock.ForPool(options.Pool)}
	w.finished = record.FinishedOf[bool](w.cluster, w.Title)
	if err = build(w); err == nil {
		err = w.Execute(ctx)
	}
	if err != nil {
		return nil, err
	}
	if w.result.Plan = w.Summary; options.DryRun == "" {
		w.finished.Discard(ctx)
	}
	return &w.result, nil
}

func (w *workflow) planNamed(ctx context.Context, relabel func(move) (move, error)) error {
	if _, err := resolve.FindPool(w.snapshot, w.Pool); err != nil {
		return err
	}
	nodes, err := resolve.NodesOf(w.snapshot, resolve.Target{Nodes: w.Nodes})
	if err != nil {
		return err
	}
	return w.planMoves(ctx, nodes, relabel)
}
