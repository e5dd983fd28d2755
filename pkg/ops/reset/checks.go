package reset

import (
	"cmp"
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

const otherConfigAdvice = "revert its source MachineConfig and then reset the node, or use --to-config"

var errNoConfigs = fmt.Errorf("machineconfigs are %w", cluster.ErrNotCaptured)

// rule is the Run of a check of a reset's facts.
type rule = func(context.Context, *facts) error

// onTarget makes a rule that is asked once the target's content is known.
func onTarget(judge func(*facts) error) rule {
	return func(_ context.Context, f *facts) error {
		if f.target == nil {
			return preflight.ErrNotAsked
		} else if !f.snapshot.Captured.Configs {
			return errNoConfigs
		}
		return judge(f)
	}
}

// onDisk is onTarget for a rule that needs a reading of the node too.
func onDisk(judge func(*facts) error) rule {
	return onTarget(func(f *facts) error {
		if !f.disk.read {
			return preflight.ErrNeedsNode
		}
		return judge(f)
	})
}

// inMode leaves a rule out of the other modes.
func inMode(mode Mode, run rule) rule {
	return func(ctx context.Context, f *facts) error {
		if f.mode != mode {
			return preflight.ErrNotAsked
		}
		return run(ctx, f)
	}
}

// check asks the reset's own checks, and then those that it shares with other commands.
func (d *driver) check(ctx context.Context) {
	preflight.Run(ctx, d, d.facts)
	if d.asksAvailability() && !d.daemonActsOnReset() {
		preflight.Run(ctx, d, preflight.Updates{Cluster: d.cluster, Snapshot: d.snapshot, Updates: d.updates()})
	}
	if d.target == nil {
		return
	}
	preflight.Run(ctx, d, d.configs)
	preflight.Run(ctx, d, d.overwrites())
	preflight.Run(ctx, d, d.unitUpdates(d.units, d.unitsErr))
	preflight.Run(ctx, d, d.losses)
	if d.mustPause() {
		preflight.Run(ctx, d, preflight.Pause{Snapshot: d.snapshot, Pool: d.pool})
		preflight.Run(ctx, d, preflight.Upgrade{Cluster: d.cluster, LeavesPaused: d.pool.Name})
	}
}

func (f *facts) unitUpdates(update ondisk.Update, unread error) []preflight.UnitUpdate {
	// A first boot does without the daemon's update.
	if f.mode == FirstBoot {
		update = ondisk.Update{}
	}
	return []preflight.UnitUpdate{{Node: f.node.Name, To: f.target.Name, Update: update, Forced: true, Unread: unread}}
}

func (f *facts) overwrites() []preflight.Overwrite {
	s := f.survey
	if s.Reading == nil {
		return nil
	}
	credentials := ondisk.EditedCredentials(s.overwritten(), s.Disk, entriesOf(f.old), entriesOf(f.target))
	adopt := f.snapshot.Advice.MCO("drift node/{name} --dry-run --adopt={path...}", append([]string{f.node.Name}, credentials...)...)
	return []preflight.Overwrite{{Node: f.node.Name, Credentials: credentials, Keep: adopt.String() + " says how to keep it."}}
}

// recheck repeats, on fresh data, the checks whose answer can change while we wait for the user, a Lease or a drain.
func (d *driver) recheck(ctx context.Context) error {
	planned := *d.facts
	if err := d.refresh(ctx); err != nil || (d.record.Triggered && d.record.Rebooted(d.node)) {
		return err
	}
	if err := d.changedSince(planned); err != nil {
		return err
	}
	if err := updateInFlight.Recheck(ctx, d, d.facts); err != nil {
		return busy(err)
	}
	d.finder.Forget()
	for _, finding := range d.restore {
		if err := d.restoreProblem(ctx, finding.Config); err != nil {
			return err
		}
	}
	if d.daemonActsOnReset() {
		return nil
	}
	updates := preflight.Updates{Cluster: d.cluster, Snapshot: d.snapshot, Updates: d.updates()}
	return busy(cmp.Or(otherMasterDown.Recheck(ctx, d, d.facts), preflight.Recheck(ctx, d, updates)))
}

// busyError marks a late refusal that waiting may cure.
type busyError struct{ error }

func (e busyError) Unwrap() error { return e.error }

func busy(err error) error {
	if err == nil {
		return nil
	}
	return busyError{err}
}
