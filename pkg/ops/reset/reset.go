// Package reset puts a wedged node back on a rendered config, with exactly one reboot.
package reset

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/host"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/plan"
	"github.com/oc-mco/oc-mco/internal/recovery"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// Previous is the ToConfig that picks the config before the node's present one.
const Previous = "previous"

// Options says which node to reset.
type Options struct {
	ops.ChangeOptions
	Nodes ops.NodeOptions
	Node  string
	// ToConfig is a rendered config's name, or Previous. The default is the
	// pool's target or, in a paused pool, the node's own config.
	ToConfig string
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
}

var skippable = []string{"availability", "update-in-flight", "target-hash", "target-pool", "old-config", "os-state", "upgrade", "gitops"}

type workflow struct {
	*plan.Plan
	recovery.Finder
	toConfig string
	node     mco.Node
	pool     *mco.Pool
	records  plan.Record[record]
	// record is the earlier run's if resuming is set, and otherwise a new one.
	record   record
	resuming bool
	// earlier is the record that was found, even one that is being replaced.
	earlier *record

	target *mco.Config
	disk   diskState
	// restore lists the missing configs to bring back, and repoint is the
	// config to name in place of a missing current one.
	restore []*recovery.Finding
	repoint string
	// armed is set once a force file of ours may be on the node, and forced once it surely was.
	armed, forced bool
	newBootID     string
	cordoned      bool
}

// Run plans the reset and, unless it is a dry run, carries it out. Run again
// after an interruption, it carries on.
func Run(ctx context.Context, target *ops.Cluster, options Options) (*Result, error) {
	w := &workflow{toConfig: options.ToConfig}
	w.Cluster = cluster.Of(target)
	w.records = plan.Record[record]{Cluster: w.Cluster, Kind: "reset", Subject: options.Node}
	var err error
	if w.Plan, err = plan.New(w.Cluster, options.ChangeOptions, "Reset node/"+options.Node, skippable...); err != nil {
		return nil, err
	}
	if w.Nodes, err = host.NewAccess(w.Cluster, options.Nodes, "reset/"+options.Node, w.Report); err != nil {
		return nil, err
	}
	defer w.Nodes.Close(ctx)
	if err := w.locate(ctx, options.Node); err != nil {
		return nil, err
	}
	if err := w.build(ctx); err != nil {
		return nil, err
	}
	if err := w.Execute(ctx); err != nil {
		return nil, err
	}
	outcome := Node{Name: w.node.Name, Pool: w.pool.Name, Config: w.record.Target}
	if options.DryRun == "" {
		w.Nodes.Sweep(ctx)
		outcome.OldBootID, outcome.NewBootID, outcome.SavedTo = w.record.BootID, w.newBootID, w.record.savedTo()
		outcome.PoolPaused, outcome.Cordoned = w.record.PausedPool || w.pool.Spec.Paused, w.cordoned
	}
	return &Result{Plan: w.Summary, Nodes: []Node{outcome}}, nil
}

// locate reads the cluster, and finds the node and its pool in it.
func (w *workflow) locate(ctx context.Context, name string) error {
	snapshot, err := w.Cluster.Snapshot(ctx)
	if err != nil {
		return err
	}
	if captured := snapshot.Captured; !captured.Nodes || !captured.Pools {
		return fmt.Errorf("planning a reset of %s needs nodes and pools; add the output of `oc get nodes,mcp,mc -o yaml`", name)
	}
	node, found := snapshot.Node(name)
	if !found {
		return fmt.Errorf("node/%s does not exist; the nodes are %s", name, mco.ListNames(mco.NodeNames(snapshot.Nodes)))
	}
	pool, err := mco.PoolFor(node.Labels, snapshot.Pools)
	if err != nil {
		return fmt.Errorf("node/%s has no pool, and so no config to go back to: %w; see `oc get node %[1]s --show-labels`", name, err)
	}
	w.Snapshot, w.node, w.pool = snapshot, node, pool
	return nil
}

func (w *workflow) build(ctx context.Context) (err error) {
	if !w.Cluster.Offline() {
		if w.earlier, err = w.records.Load(ctx); err != nil {
			return err
		}
	}
	w.Locks, w.Abandon = []string{plan.LockFor(w.Snapshot, w.node)}, w.abandon
	if onlyWatch, err := w.planWatchOnly(ctx); onlyWatch || err != nil {
		return err
	}
	w.Check("node-access", w.readCurrentConfig(ctx))
	if err := w.chooseTarget(ctx); err != nil {
		return err
	}
	if w.target != nil {
		w.startRecord()
		if err := w.checkTarget(ctx); err != nil {
			return err
		}
	}
	w.checkCluster(ctx)
	if w.target != nil {
		w.planSteps()
	}
	return nil
}
