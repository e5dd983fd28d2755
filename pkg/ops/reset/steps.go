package reset

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// save also proves that the agent runs, before any pod is evicted. It removes a force
// file that someone left, which would start an update to the old desiredConfig.
func (d *driver) save(ctx context.Context) error {
	if d.record.Triggered && (d.node.Updating() || d.record.Rebooted(d.node)) {
		return nil
	}
	s, err := d.readSurvey(ctx)
	if err != nil {
		return err
	}
	request := ondisk.Request{
		BootID: d.record.BootID, SaveAs: d.record.ID, Revertible: true, Save: append(s.edited, ondisk.CurrentConfigPath), DuringDrain: d.duringDrain,
	}
	// After the trigger, a force file is the interrupted run's.
	if !d.record.Triggered {
		request.ForceFile = ondisk.ForceRemove
		// The plan is void if a retry of the daemon's succeeds while this waits for it.
		request.OnConfig = s.onConfig
	}
	if err := d.apply(ctx, d.node, request); err != nil {
		return err
	}
	return d.records.Save(ctx, d.record)
}

// updateStarted reports a node that the daemon is updating or has rebooted.
func (f *facts) updateStarted(live mco.Node) bool {
	return f.record.Rebooted(live) || (live.Updating() && live.Ready())
}

func (d *driver) drain(ctx context.Context) error {
	live, err := d.cluster.Node(ctx, d.node.Name)
	if err != nil || d.onlyMaster() || (d.record.Triggered && d.updateStarted(live)) {
		return err
	}
	return d.cordon().Drain(ctx, live, d.Report)
}

func (d *driver) setDesiredConfig(ctx context.Context, writer cluster.Writer) error {
	live, err := d.cluster.Node(ctx, d.node.Name)
	if err != nil {
		return err
	}
	annotations, err := annotationsFor(d.facts, live)
	if len(annotations) == 0 {
		return err
	}
	return writer.Annotate(ctx, live, annotations)
}

// annotationsFor never has the state or the drain annotations, which are the daemon's.
func annotationsFor(f *facts, live mco.Node) (cluster.Fields, error) {
	annotations := cluster.Fields{}
	if live.Desired() != f.target.Name {
		if live.Updating() && (live.Ready() || f.disk.system.DaemonRuns) && !f.duringDrain {
			return nil, fmt.Errorf("the daemon has just started an update to %s", mco.NameOrDamaged(live.Desired()))
		}
		annotations[ondisk.DesiredConfigKey] = f.target.Name
		// An attempt at the old desiredConfig may be running, and must not find a
		// force file. Its end will show when it writes the reason again.
		annotations[ondisk.ReasonKey] = ""
	}
	if f.repoint != "" && !f.snapshot.HasConfig(live.Current()) && !slices.Contains(f.restoredNames(), live.Current()) {
		annotations[ondisk.CurrentConfigKey] = f.repoint
	}
	return annotations, nil
}

// repairCurrentConfig writes the annotated config, which is also what the daemon
// assumes when the file is absent. A damaged one stops it even when forced.
func (d *driver) repairCurrentConfig(ctx context.Context) error {
	config := cmp.Or(d.old, d.target)
	contents, err := json.Marshal(config)
	if err != nil {
		return err
	}
	write := ondisk.Write{Path: ondisk.CurrentConfigPath, Mode: 0o644, Contents: contents}
	request := ondisk.Request{BootID: d.record.BootID, SaveAs: d.record.ID, OnConfig: config.Name, Write: []ondisk.Write{write}}
	return unlessRebooted(d.apply(ctx, d.node, request))
}
