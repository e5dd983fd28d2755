package reset

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/hold"
	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/internal/node"
)

// driver carries out a decision.
type driver struct {
	job
	*reader
	records record.Store[state.Reset]
	// armed is set once a force file of ours may be on the node, and forced once it surely was.
	armed, forced bool
	// bootEnded is set once a resumed run has met the reboot, which the API may not show yet.
	bootEnded bool
	// noted is set once this run has told the node's journal of the reset.
	noted bool
}

// planReset fills in the job's plan for a reset in place.
func planReset(ctx context.Context, j job, r *reader) error {
	r.duringDrain = updateInFlight.Skipped(j)
	r.anyKernelArguments = osState.Skipped(j)
	if err := r.read(ctx, j.outcome.Name); err != nil {
		return err
	}
	d := &driver{job: j, reader: r, records: record.Of(r.cluster, state.Resets, r.node.Name)}
	j.outcome.Pool = r.pool.Name
	j.outcome.Config, j.outcome.Image = r.record.Target, r.record.Image
	j.Locks = []string{lock.ForNode(r.snapshot, r.node)}
	j.Abandon = d.abandon
	decided := decide(r.facts)
	j.Title = decided.title
	j.Notes = append(j.Notes, decided.notes...)
	j.Warnings = append(j.Warnings, decided.warnings...)
	if !r.watchOnly {
		d.check(ctx)
	}
	if decided.effect != "" {
		j.Recheck = d.recheck
		j.Disrupt(decided.effect, r.node.Name)
		j.warnOfReleased(r.updates().InTurn, r.peers)
	}
	for _, s := range decided.steps {
		d.add(s)
	}
	return nil
}

func (d *driver) add(s step) {
	add := func(do func(context.Context) error, permissions ...[]cluster.Permission) {
		d.Add(plan.Step{Description: s.description, Do: do}, permissions...)
	}
	switch s.action {
	case saveFiles:
		add(d.inOldBoot(d.save), record.Permissions)
	case drainNode:
		add(d.inOldBoot(d.drain), cluster.DrainPermissions, hold.SparePermissions)
	case pausePool:
		pause := hold.Pause{Cluster: d.cluster, Pool: d.pool.Name, Owner: state.ByReset.Of(d.node.Name)}
		d.addTrigger(s, pause.Take, cluster.Pools.Permissions("", "get", "patch"))
	case armFirstBoot:
		add(d.inOldBoot(d.armFirstBoot))
	case guardUnits:
		add(d.inOldBoot(unitGuard{d}.leave))
	case setDesiredConfig:
		d.addTrigger(s, d.setDesiredConfig, cluster.Nodes.Permissions("", "patch"))
	case restoreConfig:
		create := func(ctx context.Context, writer cluster.Writer) error { return s.config.Create(ctx, d.cluster, writer) }
		d.addTrigger(s, create, cluster.Configs.Permissions("", "create"))
	case repairCurrentConfig:
		add(d.inOldBoot(d.repairCurrentConfig))
	case reviveNode:
		add(d.inOldBoot(revival{d}.write))
	case awaitRevival:
		add(revival{d}.await)
	case drainRevived:
		add(d.inOldBoot(revival{d}.drainInTurn))
	case rebootNode:
		add(d.inOldBoot(d.reboot), cluster.Pods.Permissions(cluster.OperatorNamespace, "delete"))
	case verifyNode:
		add(d.verify, cluster.Nodes.Permissions("", "watch", "patch"), record.Permissions, hold.SparePermissions)
	}
}

// addTrigger adds a write to the API that the daemon or the operator can act on.
func (d *driver) addTrigger(s step, write func(context.Context, cluster.Writer) error, permissions []cluster.Permission) {
	d.Add(plan.Step{
		Description:  s.description,
		ServerDryRun: func(ctx context.Context) error { return write(ctx, d.cluster.DryRunWriter()) },
		Do: func(ctx context.Context) error {
			if err := d.markTriggered(ctx); err != nil {
				return err
			}
			err := write(ctx, d.cluster.Writer())
			if errors.Is(err, errDaemonMoved) {
				return d.untrigger(ctx, err)
			}
			return err
		},
	}, permissions)
}

// untrigger voids the plan if the daemon has moved by itself while the reset had left only its guard, on which no daemon acts.
// A record that stayed would hold a node that may no longer need a reset.
func (d *driver) untrigger(ctx context.Context, cause error) error {
	if d.triggeredEarlier() || d.record.PausedPool || d.note(ctx, func(r *state.Reset) { r.Triggered = false }) != nil {
		return cause
	}
	return plan.StaleError{Cause: fmt.Errorf("%w; %s may stay until the next boot, and then removes itself", cause, ondisk.GuardUnit)}
}

// markTriggered comes before the first write that cannot be undone. It looks at the cluster again, since the drain may have taken long.
func (d *driver) markTriggered(ctx context.Context) error {
	if d.record.Triggered {
		// The earlier run may have been killed before its note, or so long ago that the note no longer counts.
		if !d.updateStarted(d.node) {
			d.noteInJournal(ctx)
		}
		return nil
	}
	if err := d.recheck(ctx); err != nil {
		return plan.StaleError{Cause: err}
	}
	err := d.note(ctx, func(r *state.Reset) {
		r.Triggered = true
		r.PausedPool = d.mustPause()
	})
	if err == nil {
		d.noteInJournal(ctx)
	}
	return err
}

// noteInJournal keeps history from taking a reset that needs no force file for an ordinary update. The reset does not depend on it.
// It gets little time, since what has just been checked must still hold afterwards.
func (d *driver) noteInJournal(ctx context.Context) {
	if d.noted {
		return
	}
	d.noted = true
	ctx, stop := context.WithTimeout(ctx, 10*time.Second)
	defer stop()
	_, _ = d.nodes.Send(ctx, d.node, ondisk.Request{NoteResetTo: d.target.Name})
}

// note changes the record, in the cluster first.
func (d *driver) note(ctx context.Context, change func(*state.Reset)) error {
	next := d.record
	change(&next)
	if err := d.records.Save(ctx, next); err != nil {
		return err
	}
	d.record = next
	return nil
}

func (d *driver) cordon() hold.Cordon {
	return hold.Cordon{Cluster: d.cluster, Owner: state.ByReset, Found: d.record.Cordon}
}

func (d *driver) spare() hold.Spare {
	return hold.Spare{Cluster: d.cluster, Owner: state.ByReset, Report: d.Report}
}

// until calls done whenever the node changes, and every few seconds.
func (d *driver) until(ctx context.Context, done func(mco.Node) (bool, error)) error {
	return d.cluster.UntilNodes(ctx, []string{d.node.Name}, func(nodes []mco.Node) (bool, error) { return done(nodes[0]) })
}

// apply is for a request whose answer does not matter.
func (d *driver) apply(ctx context.Context, live mco.Node, request ondisk.Request) error {
	_, err := d.nodes.Apply(ctx, live, request)
	return err
}

// unlessRebooted is for a write that the reboot has made needless.
func unlessRebooted(err error) error {
	if errors.Is(err, node.ErrRebooted) {
		return nil
	}
	return err
}

// abandon undoes what can be undone, and says what is left.
func (d *driver) abandon(ctx context.Context) string {
	if err := retry.Briefly.Do(ctx, func(ctx context.Context) error { return d.spare().GiveBack(ctx, d.node.Name) }); err != nil {
		d.Report(fmt.Sprintf("the health checks and the autoscaler may still be kept off %s (%v); see %s", d.node.Name, err, d.Advice().MCO("doctor")))
	}
	if !d.record.Triggered {
		return d.undoDrain(ctx, d.cordon(), d.records.Delete)
	}
	paused := ""
	if d.record.PausedPool {
		paused = "pool/" + d.pool.Name + " stays paused, if the reset got as far as pausing it. "
	}
	if d.outcome.NewBootID != "" {
		return fmt.Sprintf("%s has rebooted, and what was overwritten is in %s on it. %s"+
			"Run the same command again: it checks the node once more, and resets it again if it is still broken", d.node.Name, d.record.SavedTo(), paused)
	}
	left := "The reset of " + d.node.Name + " is unfinished, and the node may be left cordoned. "
	if d.armed && d.removeForceFile(ctx) != nil {
		left += "Unless it has rebooted, " + ondisk.ForceFilePath + " may still be on it. "
	}
	return left + unitGuard{d}.afterFailure(ctx) + paused + "Run the same command again to carry on"
}

// removeForceFile keeps the file from rebooting the node at some later update.
func (d *driver) removeForceFile(ctx context.Context) error {
	live, err := d.cluster.Node(ctx, d.node.Name)
	if err != nil || live.Rebooting() {
		return err
	}
	return unlessRebooted(d.apply(ctx, live, ondisk.Request{BootID: d.record.BootID, ForceFile: ondisk.ForceRemove}))
}

// errRolledBack is for a plan that was made from the currentconfig of a retry. The daemon stores that before its last step, which may fail.
var errRolledBack = errors.New("the node was read during a retry that has failed")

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
		request.OnConfig = d.oldName()
	}
	err = d.apply(ctx, d.node, request)
	if errors.Is(err, node.ErrOvertaken) && request.OnConfig == d.node.Desired() && request.OnConfig != d.node.Current() {
		return fmt.Errorf("%w: %w", errRolledBack, err)
	} else if err != nil {
		return err
	}
	return d.records.Save(ctx, d.record)
}

// updateStarted reports a node that the daemon is updating or has rebooted.
func (f *facts) updateStarted(live mco.Node) bool {
	return f.record.Rebooted(live) || (live.Updating() && live.Ready())
}

func (d *driver) drain(ctx context.Context) error {
	if err := d.spare().Take(ctx, d.node.Name); err != nil {
		return err
	}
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

var errDaemonMoved = errors.New("the daemon has just started or is finishing an update")

// annotationsFor never has the state or the drain annotations, which are the daemon's.
func annotationsFor(f *facts, live mco.Node) (cluster.Fields, error) {
	annotations := cluster.Fields{}
	if live.Wants() != f.goal() {
		if live.Updating() && (live.Ready() || f.disk.system.DaemonRuns) && !f.duringDrain {
			return nil, fmt.Errorf("%w to %s", errDaemonMoved, mco.NameOrDamaged(live.Desired()))
		}
		annotations[ondisk.DesiredConfigKey] = f.target.Name
		if f.image != "" || live.DesiredImage() != "" {
			annotations = f.goal().Annotations()
		}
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
