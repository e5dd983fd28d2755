package reset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/await"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/internal/node/sshkeys"
)

// diskLookInterval spaces out the reads of a node that is back and not yet Done.
const diskLookInterval = 3 * time.Second

// verifier waits for a clean boot, and then does what the daemon's update leaves undone.
type verifier struct {
	*driver
	// live is the node as it was last seen, and drift is the last reading of its disk.
	live     mco.Node
	drift    drift
	lastLook time.Time
}

func (d *driver) verify(ctx context.Context) (err error) {
	// An interrupted run has given its hold back, and the node may still be rebooting.
	if d.watchOnly {
		if err := d.spare().Take(ctx, d.node.Name); err != nil {
			return err
		}
	}
	v := &verifier{driver: d}
	report := func(_, waiting string) { d.Report(waiting) }
	_, err = await.Done(ctx, d.cluster, []string{d.node.Name}, report, func(live mco.Node) (await.Verdict, error) { return v.judge(ctx, live) })
	if err != nil && ctx.Err() != nil && v.live.Node != nil {
		return fmt.Errorf("%w (state %s, reason %q)", err, v.live.State(), v.live.Reason())
	} else if err != nil {
		return err
	}
	for _, finish := range []func(context.Context) error{v.tidy, v.repairUnits, v.repairKeys} {
		if err := finish(ctx); err != nil {
			return err
		}
	}
	if d.outcome.Cordoned, err = d.cordon().Finish(ctx, d.node.Name); err != nil {
		return err
	}
	if err := d.spare().GiveBack(ctx, d.node.Name); err != nil {
		return err
	}
	d.outcome.OldBootID = d.record.BootID
	d.outcome.SavedTo = d.record.SavedTo()
	d.outcome.PoolPaused = d.record.PausedPool || d.pool.Spec.Paused
	if err := d.onFinish(ctx, *d.outcome); err != nil {
		return err
	}
	return d.records.Delete(ctx)
}

// judge reads the disk once the new daemon has validated it, to tell early that the reset failed.
func (v *verifier) judge(ctx context.Context, live mco.Node) (await.Verdict, error) {
	v.live = live
	if !v.record.Rebooted(live) {
		return await.Verdict{Waiting: "waiting for the reboot; if that takes too long, look at the node's console"}, nil
	}
	if v.outcome.NewBootID != "" && v.outcome.NewBootID != live.BootID() {
		v.Report("the node has rebooted a second time, which the reset did not ask for")
	}
	v.outcome.NewBootID = live.BootID()
	notDone := await.Verdict{Waiting: "the node has rebooted; waiting for the daemon"}
	done := live.Done() && !live.Updating() && live.Has() == v.goal()
	switch {
	case !live.Ready():
		return await.Verdict{Waiting: "the node has rebooted; waiting for Ready"}, nil
	case live.Wants() != v.goal():
		return await.Verdict{}, fmt.Errorf("the node has rebooted, but something else has since set desiredConfig to %s", live.Wants())
	case !done && (live.Updating() || time.Since(v.lastLook) < diskLookInterval):
		return notDone, nil
	}
	v.lastLook = time.Now()
	err := v.staleState(ctx, done)
	if err != nil {
		return await.Verdict{Waiting: "the node has rebooted, but " + err.Error(), Quiet: !done}, nil
	}
	v.drift, err = v.readDrift(ctx, live)
	switch {
	case err != nil:
		// Pods take a moment to come back.
		return await.Verdict{Waiting: err.Error(), Quiet: true}, nil
	case len(v.drift.reasons) > 0:
		return await.Verdict{}, fmt.Errorf("the node differs from %s after the reboot, as when something on it changes these at boot: %s",
			v.target.Name, strings.Join(v.drift.reasons, "; "))
	case v.staysDegraded(ctx, live):
		return await.Verdict{}, fmt.Errorf("the node's files are right, but its daemon reports: %s", live.Reason())
	case !done:
		return notDone, nil
	}
	return await.Verdict{}, nil
}

// staleState says why the annotations may be from before the reboot. The new daemon may also have an update to make first.
func (v *verifier) staleState(ctx context.Context, done bool) error {
	if done {
		return v.nodes.ConfirmDone(ctx, v.live)
	}
	daemon, err := v.nodes.Daemon(ctx, v.live)
	if err != nil {
		return fmt.Errorf("its daemon's log could not be read: %w", err)
	} else if !daemon.Judged() {
		return errors.New("its daemon " + daemon.String())
	}
	return nil
}

func (v *verifier) tidy(ctx context.Context) error {
	removed, err := v.removeLeftovers(ctx, v.live)
	if err == nil && len(removed) > 0 {
		v.Report("removed " + mco.ListNames(removed) + ", which the node still had when it booted")
	}
	if err == nil && v.drift.rescued {
		err = v.apply(ctx, v.live, ondisk.Request{SaveAs: v.record.ID, Remove: []string{ondisk.RescuedPath}})
	}
	if err == nil && v.record.KubeletDisabled {
		err = v.apply(ctx, v.live, ondisk.Request{SaveAs: v.record.ID, Units: map[string]bool{ondisk.KubeletUnit: false}})
	}
	return err
}

// repairUnits does not go by Done, since the daemon sees neither a disabled nor a masked unit.
func (v *verifier) repairUnits(ctx context.Context) error {
	update, err := v.readUnits(ctx, v.live)
	if err != nil {
		return err
	}
	if request := ondisk.RepairUnits(update.Target, update.Disk); len(request.Describe()) > 0 {
		request.SaveAs = v.record.ID + "-units"
		if err := v.applyOnTarget(ctx, request); err != nil {
			return fmt.Errorf("the node's units are not as its config has them: %w", err)
		}
		v.Report("after the boot the reset had to " + strings.Join(request.Describe(), ", ") + "; that starts and stops no service")
		if update, err = v.readUnits(ctx, v.live); err != nil {
			return err
		}
	}
	if err := ondisk.UnitsProblem(update.Target, update.Disk); err != nil {
		return fmt.Errorf("%w; repair that before the node's next boot, and see %s", err, v.Advice().MCO("drift node/{name}", v.live.Name))
	}
	if !slices.ContainsFunc(ondisk.GuardPaths, update.Disk.Has) {
		return nil
	}
	return v.applyOnTarget(ctx, ondisk.Request{SaveAs: v.record.ID, Remove: ondisk.GuardPaths})
}

// repairKeys comes last, since one of those keys may be the way in to a node that is down.
func (v *verifier) repairKeys(ctx context.Context) error {
	if !v.record.RepairsKeys {
		return nil
	}
	reading, err := v.nodes.Inspect(ctx, v.live, node.Query{Logins: true})
	if err != nil {
		return err
	}
	keyring, edited, err := sshkeys.Compare(v.live, v.target, reading)
	if err != nil || len(edited) == 0 {
		return err
	}
	request := ondisk.Request{SaveAs: v.record.ID, Revertible: true}
	for _, file := range edited {
		keyring.Repair(&request, file)
	}
	return v.applyOnTarget(ctx, request)
}

// applyOnTarget is for a write that compares the node with the target. The operator may move it on at any time.
func (v *verifier) applyOnTarget(ctx context.Context, request ondisk.Request) error {
	request.OnConfig = v.target.Name
	return v.apply(ctx, v.live, request)
}
