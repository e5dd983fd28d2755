package reset

import (
	"context"

	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/restore/missingconfig"
)

// workflow resets one node in place.
type workflow struct {
	job
	place
	missingconfig.Finder
	toConfig string
	mode     Mode
	node     mco.Node
	pool     *mco.Pool
	records  record.Store[progress]
	// record is the earlier run's if resuming is set, and otherwise a new one.
	record   progress
	resuming bool
	// earlier is the record that was found, even one that is being replaced.
	earlier *progress

	target *mco.Config
	disk   diskState
	// daemonDown is why the agent has to write the target itself, if so.
	daemonDown error
	// restore lists the missing configs to bring back, and repoint is the
	// config to name in place of a missing current one.
	restore []*missingconfig.Finding
	repoint string
	// armed is set once a force file of ours may be on the node, and forced once it surely was.
	armed, forced bool
	// bootEnded is set once a resumed run has met the reboot, of which the API may not know yet.
	bootEnded bool
	// marked is set if the node was last seen with the record of a rescue.
	marked bool
}

func recordOf(c *cluster.Cluster, node string) record.Store[progress] {
	return record.Of(c, state.Kind[progress]{Name: "reset", Version: 1}, node)
}

func (w *workflow) build(ctx context.Context, snapshot *mco.Snapshot) (err error) {
	w.Snapshot, w.records = snapshot, recordOf(w.Cluster, w.outcome.Name)
	if w.node, w.pool, err = locate(snapshot, w.outcome.Name); err != nil {
		return err
	}
	if !w.Cluster.Offline() {
		if w.earlier, err = w.records.Load(ctx); err != nil {
			return err
		}
	}
	defer func() { w.outcome.Pool, w.outcome.Config = w.pool.Name, w.record.Target }()
	w.Locks, w.Abandon = []string{lock.ForNode(w.Snapshot, w.node)}, w.abandon
	if onlyWatch, err := w.planWatchOnly(ctx); onlyWatch || err != nil {
		return err
	}
	if damage := w.node.Damage(); damage != nil {
		w.Notef("The reset writes the node's config annotations again, since %v.", damage)
	}
	w.Check("node-access", w.readCurrentConfig(ctx))
	if err := w.chooseTarget(ctx); err != nil {
		return err
	}
	if w.target != nil {
		w.startRecord()
		if w.daemonDown, err = w.whyDaemonIsDown(ctx); err != nil {
			return err
		}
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

// refresh reads the cluster again.
func (w *workflow) refresh(ctx context.Context) error {
	snapshot, err := w.Cluster.Snapshot(ctx)
	if err != nil {
		return err
	}
	node, pool, err := locate(snapshot, w.node.Name)
	if err == nil {
		w.Snapshot, w.node, w.pool = snapshot, node, pool
	}
	return err
}
