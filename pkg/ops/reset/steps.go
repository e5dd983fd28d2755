package reset

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

const drainLosses = ", deleting unmanaged pods and emptyDir data"

// planSteps orders the work for a daemon that retries all the time and acts on
// whatever it finds: nothing it can act on exists until it is aimed at the target.
func (w *workflow) planSteps() {
	name := w.node.Name
	w.Disrupts, w.Recheck = []string{name}, w.recheck
	w.Add(plan.Step{Description: "Save the node's currentconfig and edited files in " + w.record.savedTo(), Do: w.inOldBoot(w.save)}, record.Permissions)
	switch {
	case w.aloneInControlPlane():
		w.Warnf("This is the only control-plane node, so it is not drained, and the API will go away until it is back.")
	case w.node.Ready():
		w.Add(plan.Step{Description: "Cordon and drain " + name + drainLosses, Do: w.inOldBoot(w.drain)}, cluster.DrainPermissions)
	default:
		w.Add(plan.Step{Description: "Cordon " + name + ", whose pods cannot be evicted while it is NotReady", Do: w.inOldBoot(w.drain)}, cluster.DrainPermissions)
	}
	if w.record.Cordon == cordonedByAdmin {
		w.Warnf("%s was cordoned by hand. The daemon uncordons it when it finishes, and the reset then cordons it again.", name)
	}
	w.warnOfReleased(w.released(), w.peers)
	if w.pool.Spec.Paused {
		w.Notef("pool/%s is paused, and stays so.", w.pool.Name)
	}
	if w.mustPause() {
		w.Warnf("pool/%s stays paused. Unpausing it sends the node to the pool's target again, so revert the source MachineConfig first.", w.pool.Name)
		if mco.ReleaseBefore(w.target.Release(), "4.13") {
			w.Warnf("On 4.12 a paused pool also holds back the rotation of the kubelet's CA.")
		}
		w.addTrigger("Pause pool/"+w.pool.Name+", so that the operator does not send the node back", w.pause, cluster.Pools.Permissions("", "patch"))
	}
	if w.mode == FirstBoot {
		w.planFirstBoot()
		return
	}
	w.planGuard()
	// Aiming comes before restoring: a restored config frees the daemon at
	// once, and it must not set out for the old desiredConfig.
	w.addTrigger(w.describeAim(), w.aim, cluster.Nodes.Permissions("", "patch"))
	for _, finding := range w.restore {
		w.addTrigger(fmt.Sprintf("Restore %s from %s", finding.Name, finding.Source), func(ctx context.Context, writer cluster.Writer) error {
			return finding.Create(ctx, w.Cluster, writer)
		}, cluster.Configs.Permissions("", "create"))
	}
	if w.disk.damaged {
		w.Add(plan.Step{Description: "Replace the damaged " + ondisk.CurrentConfigPath, Do: w.inOldBoot(w.mendCurrentConfig)})
	}
	if w.reviving() {
		w.planRevival()
	}
	w.Add(plan.Step{Description: "Have the daemon rewrite every file and reboot once, with the force file if it does not start by itself", Do: w.inOldBoot(w.reboot)},
		cluster.Pods.Permissions(cluster.OperatorNamespace, "delete"))
	w.addVerify()
}

// warnOfReleased leaves out the peers, whose own resets are in the plan.
func (j job) warnOfReleased(released []mco.Node, peers []string) {
	names := slices.DeleteFunc(mco.NodeNames(released), func(name string) bool { return name == j.outcome.Name || slices.Contains(peers, name) })
	if len(names) > 0 {
		j.Warnf("Once the node is Done, the operator goes on to update %s, with drains and reboots.", mco.ListNames(names))
		j.Disrupts = append(j.Disrupts, names...)
	}
}

func (w *workflow) aloneInControlPlane() bool {
	return w.Snapshot.SingleNode() && w.node.ControlPlane()
}

// trigger comes before the first write from which there is no way back. It looks
// at the cluster again, since the drain may have taken long.
func (w *workflow) trigger(ctx context.Context) error {
	if w.record.Triggered {
		return nil
	}
	if err := w.recheck(ctx); err != nil {
		return plan.StaleError{Cause: err}
	}
	return w.note(ctx, func(r *progress) { r.Triggered, r.PausedPool = true, w.mustPause() })
}

func (w *workflow) addTrigger(description string, write func(context.Context, cluster.Writer) error, permissions []cluster.Permission) {
	w.Add(plan.Step{
		Description:  description,
		ServerDryRun: func(ctx context.Context) error { return write(ctx, w.Cluster.DryRunWriter()) },
		Do: func(ctx context.Context) error {
			if err := w.trigger(ctx); err != nil {
				return err
			}
			return write(ctx, w.Cluster.Writer())
		},
	}, permissions)
}

// note changes the record, in the cluster first.
func (w *workflow) note(ctx context.Context, change func(*progress)) error {
	next := w.record
	change(&next)
	if err := w.records.Save(ctx, next); err != nil {
		return err
	}
	w.record = next
	return nil
}

// save also proves that the agent runs, before any pod is evicted, and disarms
// a force file that someone left: it would fire before the daemon is aimed.
func (w *workflow) save(ctx context.Context) error {
	request := ondisk.Request{BootID: w.record.BootID, SaveAs: w.record.ID, Revertible: true, ForceFile: ondisk.ForceRemove}
	if w.record.Triggered {
		if w.node.Updating() || w.record.rebooted(w.node) {
			return nil
		}
		request.ForceFile = "" // It is the interrupted run's.
	}
	s, err := w.survey(ctx)
	if err != nil {
		return err
	}
	request.Save, request.DuringDrain = append(s.edited, ondisk.CurrentConfigPath), s.duringDrain
	if !w.record.Triggered {
		// The plan is void if a retry of the daemon's succeeds while this waits for it.
		request.OnConfig = s.onConfig
	}
	if _, err := w.Nodes.Apply(ctx, w.node, request); err != nil {
		return err
	}
	return w.records.Save(ctx, w.record)
}

func (w *workflow) drain(ctx context.Context) error {
	node, err := w.Cluster.Node(ctx, w.node.Name)
	if err != nil || w.aloneInControlPlane() || (w.record.Triggered && ((node.Updating() && node.Ready()) || w.record.rebooted(node))) {
		return err
	}
	return w.Cluster.Drain(ctx, node, w.Report)
}

func (w *workflow) pause(ctx context.Context, writer cluster.Writer) error {
	return writer.SetPaused(ctx, w.pool.Name, true)
}

func (w *workflow) describeAim() string {
	description := "Set desiredConfig to " + w.target.Name
	if w.node.Desired() == w.target.Name {
		description = "Keep desiredConfig at " + w.target.Name
	}
	if w.repoint != "" {
		description += ", and point currentConfig at " + w.repoint
	}
	return description
}

// aim never touches the state or the drain annotations, which are the daemon's.
func (w *workflow) aim(ctx context.Context, writer cluster.Writer) error {
	node, err := w.Cluster.Node(ctx, w.node.Name)
	if err != nil {
		return err
	}
	annotations := cluster.Fields{}
	if node.Desired() != w.target.Name {
		if node.Updating() && (node.Ready() || w.disk.system.DaemonRuns) && !w.Skips("update-in-flight") {
			return fmt.Errorf("the daemon has just started an update to %s", mco.NameOrDamaged(node.Desired()))
		}
		annotations[ondisk.DesiredConfigKey] = w.target.Name
		// An attempt at the old desiredConfig may be running, and must not find a
		// force file. Its end will show when it writes the reason again.
		annotations[ondisk.ReasonKey] = ""
	}
	if w.repoint != "" && !w.Snapshot.HasConfig(node.Current()) && !slices.Contains(restoredNames(w.restore), node.Current()) {
		annotations[ondisk.CurrentConfigKey] = w.repoint
	}
	if len(annotations) == 0 {
		return nil
	}
	return writer.Annotate(ctx, node, annotations)
}

// mendCurrentConfig writes the annotated config, which is also what the daemon
// assumes when the file is absent. A damaged one stops it even when forced.
func (w *workflow) mendCurrentConfig(ctx context.Context) error {
	config := w.disk.old
	if config == nil {
		config = w.target
	}
	contents, err := json.Marshal(config)
	if err != nil {
		return err
	}
	write := ondisk.Write{Path: ondisk.CurrentConfigPath, Mode: 0o644, Contents: contents}
	_, err = w.Nodes.Apply(ctx, w.node, ondisk.Request{BootID: w.record.BootID, SaveAs: w.record.ID, OnConfig: config.Name, Write: []ondisk.Write{write}})
	if errors.Is(err, node.ErrRebooted) {
		return nil
	}
	return err
}
