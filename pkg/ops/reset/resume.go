package reset

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/hold"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/internal/node"
)

// daemonStartupTime is ample for a daemon to validate the disk and report.
const daemonStartupTime = 3 * time.Minute

func (f *facts) sameCommand() bool {
	return f.earlier != nil && f.earlier.ToConfig == f.toConfig && (f.toImage == "" || f.toImage == f.earlier.Image) &&
		cmp.Or(Mode(f.earlier.Mode), Reapply) == f.mode
}

// repeats reports whether this run is the recorded command, in the same boot.
func (f *facts) repeats() bool { return f.sameCommand() && f.earlier.BootID == f.bootID() }

// rebootStarted reports an interrupted reset whose reboot may be under way or over.
func (f *facts) rebootStarted() bool {
	if !f.sameCommand() || !f.earlier.Triggered || f.node.Wants() != f.earlier.System() {
		return false
	}
	return f.earlier.Rebooted(f.node) || f.node.Rebooting() || !f.node.Ready()
}

// startRecord gives the record to work with, and whether it is that of an interrupted run.
func startRecord(f *facts) (_ state.Reset, resuming bool) {
	earlier := f.earlier
	if f.repeats() && earlier.System() == f.goal() {
		return *earlier, true
	}
	fresh := state.Reset{ID: ondisk.NewSavedID("reset", f.now), ToConfig: f.toConfig, Target: f.target.Name, Image: f.image, Mode: string(f.mode),
		BootID: f.bootID()}
	// An earlier attempt may have had the unit enabled already.
	fresh.KubeletDisabled = f.disk.vital.LeftToPacemaker() || (earlier != nil && earlier.KubeletDisabled)
	if f.bootID() != f.node.BootID() {
		fresh.StaleBootID = f.node.BootID()
	}
	cordon := hold.Cordon{Owner: state.ByReset}
	if f.node.Spec.Unschedulable && earlier != nil && (!earlier.Rebooted(f.node) || f.node.DrainedByOperator() || !earlier.Triggered) {
		// The cordon may be the earlier run's, so ask what that found.
		cordon.Found = earlier.Cordon
	}
	fresh.Cordon = cordon.Finds(f.node, f.now)
	return fresh, false
}

// readWatchOnly takes over a reset whose reboot is under way or over. Anything more than watching it could cause a second reboot.
func (r *reader) readWatchOnly(ctx context.Context) (err error) {
	if !r.rebootStarted() || (!r.node.Ready() && r.staysNotReady(ctx)) {
		return nil
	}
	if r.target, err = r.cluster.Config(ctx, r.snapshot, r.earlier.Target); r.target == nil || err != nil {
		return err
	}
	r.image = r.earlier.Image
	if r.earlier.Rebooted(r.node) && r.needsNewReset(ctx) {
		r.target = nil
		return nil
	}
	r.record = *r.earlier
	r.resuming, r.watchOnly = true, true
	return nil
}

// staysNotReady tells a node that is down from one that is rebooting.
func (r *reader) staysNotReady(ctx context.Context) bool {
	reading, err := r.nodes.Inspect(ctx, r.node, node.Query{System: true})
	if err != nil {
		return false
	}
	system := reading.Facts.System
	return !system.InTransit && (system.BootID == r.earlier.BootID || !system.VitalUnitsRun)
}

// needsNewReset reports whether a reset that has had its reboot can no longer succeed.
func (r *reader) needsNewReset(ctx context.Context) bool {
	if !r.node.Ready() || r.node.Updating() {
		return false
	}
	poolMovedOn := r.toConfig == "" && r.mustPause()
	if poolMovedOn || !r.snapshot.HasConfig(r.node.Current()) || r.staysDegraded(ctx, r.node) {
		return true
	}
	found, err := r.readDrift(ctx, r.node)
	return err == nil && len(found.reasons) > 0
}

// staysDegraded discounts a state from before the reboot, which the daemon needs time to clear.
func (r *reader) staysDegraded(ctx context.Context, live mco.Node) bool {
	if !live.Degraded() {
		return false
	}
	pod, err := r.cluster.DaemonPod(ctx, live.Name)
	return err == nil && r.cluster.DaemonUptime(pod) > daemonStartupTime
}

// inOldBoot wraps each step that works on the node before its reboot. An interrupted
// run may have started that reboot, so it can come at any moment, and then only verifying is left.
func (d *driver) inOldBoot(do func(context.Context) error) func(context.Context) error {
	if !d.triggeredEarlier() {
		return do
	}
	return func(ctx context.Context) error {
		if d.bootEnded {
			return nil
		}
		err := do(ctx)
		if errors.Is(err, node.ErrUnreachable) {
			err = d.retryUnreachable(ctx, do, err)
		}
		if !errors.Is(err, node.ErrRebooted) {
			return err
		}
		d.bootEnded = true
		d.Report("the node has rebooted for the interrupted reset")
		return nil
	}
}

// retryUnreachable repeats a step until the node answers, or the API shows its new boot.
func (d *driver) retryUnreachable(ctx context.Context, do func(context.Context) error, unreachable error) error {
	d.Report("the node may be rebooting for the interrupted reset: " + unreachable.Error())
	lastTry := time.Now()
	err := d.until(ctx, func(live mco.Node) (bool, error) {
		if d.record.Rebooted(live) {
			return false, node.ErrRebooted
		} else if time.Since(lastTry) < diskLookInterval {
			return false, nil
		}
		err := do(ctx)
		lastTry = time.Now()
		if errors.Is(err, node.ErrUnreachable) {
			unreachable = err
			return false, nil
		}
		return true, err
	})
	if err != nil && ctx.Err() != nil {
		return unreachable
	}
	return err
}
