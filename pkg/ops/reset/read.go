package reset

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops/restore/missingconfig"
)

// reader fills in the facts. It changes nothing.
type reader struct {
	*facts
	cluster *cluster.Cluster
	nodes   *node.Access
	finder  missingconfig.Finder
}

func newReader(c *cluster.Cluster, nodes *node.Access, f *facts) *reader {
	return &reader{facts: f, cluster: c, nodes: nodes, finder: missingconfig.Finder{Cluster: c, Nodes: nodes, Snapshot: f.snapshot}}
}

// read leaves in the facts each failure that a check reports, and returns any other.
func (r *reader) read(ctx context.Context, name string) (err error) {
	if r.node, r.pool, err = locate(r.snapshot, name); err != nil {
		return err
	}
	if r.earlier, err = loadRecord(ctx, r.cluster, state.Resets, name); err != nil {
		return err
	}
	if err := r.readWatchOnly(ctx); r.watchOnly || err != nil {
		return err
	}
	r.accessErr = r.readDisk(ctx)
	if err := r.readTarget(ctx); r.target == nil || err != nil {
		return err
	}
	r.image, r.imageErr = chooseImage(r.facts)
	r.record, r.resuming = startRecord(r.facts)
	r.unitsErr = preflight.ErrNeedsNode
	if err := r.readDaemon(ctx); err != nil {
		return err
	}
	if !r.snapshot.Captured.Configs {
		r.configs.Unread = errNoConfigs
		return nil
	}
	if r.disk.read {
		r.units, r.unitsErr = r.readUnits(ctx, r.node)
		r.survey, r.surveyErr = r.readSurvey(ctx)
		r.readKeys()
		r.readFirstBoot(ctx)
	}
	return r.readUpdates(ctx)
}

// refresh reads the cluster again.
func (r *reader) refresh(ctx context.Context) error {
	snapshot, err := r.cluster.Snapshot(ctx)
	if err != nil {
		return err
	}
	live, pool, err := locate(snapshot, r.node.Name)
	if err == nil {
		r.snapshot, r.finder.Snapshot = snapshot, snapshot
		r.node, r.pool = live, pool
	}
	return err
}

func (r *reader) readDisk(ctx context.Context) error {
	if r.cluster.Offline() {
		return preflight.ErrNeedsNode
	}
	reading, err := r.nodes.Inspect(ctx, r.node, node.Query{
		Contents: []string{ondisk.CurrentConfigPath, ondisk.CurrentImagePath, ondisk.CmdlinePath, ondisk.RescuedPath}, Units: ondisk.VitalUnits, System: true,
	})
	if err != nil {
		return err
	}
	if r.node.Ready() && reading.Facts.System.BootID != r.node.BootID() {
		return errJustRebooted
	}
	r.disk = diskState{read: true, system: reading.Facts.System, vital: reading.Disk, cmdline: string(reading.Contents[ondisk.CmdlinePath])}
	r.disk.image = strings.TrimSpace(string(reading.Contents[ondisk.CurrentImagePath]))
	data, exists := reading.Contents[ondisk.CurrentConfigPath]
	r.disk.config = parseConfig(data)
	r.disk.damaged = exists && r.disk.config == nil
	if r.disk.config != nil {
		if r.disk.rescued, err = ondisk.RescueIn(reading.Contents, r.disk.config.Name); err != nil {
			return err
		}
	}
	return r.nodes.HaveAgent(r.node)
}

// parseConfig gives nil for a currentconfig that is absent or damaged.
func parseConfig(data []byte) *mco.Config {
	config := &mco.Config{}
	if err := json.Unmarshal(data, config); err != nil || !advice.IsName(config.Name) {
		return nil
	}
	if _, err := config.Entries(); err != nil {
		return nil
	}
	return config
}

func (r *reader) readDaemon(ctx context.Context) error {
	switch {
	case !r.node.Ready():
		r.daemonDown = errors.New("the node is NotReady")
		return nil
	// An interrupted run may just have restarted it.
	case r.cluster.Offline() || r.record.RestartedPod != "":
		return nil
	}
	_, err := r.cluster.DaemonPod(ctx, r.node.Name)
	if errors.Is(err, cluster.ErrNoDaemon) {
		r.daemonDown = err
		return nil
	}
	return err
}

// readUpdates looks at what the target would do to this node, and the released updates to the others.
func (r *reader) readUpdates(ctx context.Context) (err error) {
	if r.old != nil {
		if r.tolerated, err = r.cluster.ToleratedChanges(ctx); err != nil {
			return err
		}
	}
	restored, released := missingconfig.ConfigsOf(r.restore), r.updates().InTurn
	starting := r.snapshot.CanStart(mco.Updates{InTurn: released}, r.restoredNames()...)
	r.configs = preflight.ReadConfigs(ctx, r.cluster, r.snapshot, r.snapshot.ByTarget(starting), restored...)
	// The node has run with its current config, so the way back to that stays open.
	changes := r.target.Name != r.node.Current()
	switch {
	case r.configs.Unread != nil:
		return r.configs.Unread
	case r.old == nil && !r.disk.read && len(r.configs.Failures)+len(r.configs.BadCredentials) == 0:
		// Only its disk can say what is new to the node.
		r.configs.Unread = preflight.ErrNeedsNode
	case changes:
		r.configs.Add(r.old, r.target, r.node)
	}

	var moving []mco.Node
	if changes && r.target.Name == r.pool.Spec.Configuration.Name {
		moving = append(moving, r.node)
	}
	if len(restored) > 0 {
		moving = append(moving, released...)
	}
	if r.disk.config != nil {
		restored = append(restored, r.disk.config)
	}
	r.losses, err = preflight.ReadLosses(ctx, r.cluster, r.snapshot, moving, restored)
	return err
}
