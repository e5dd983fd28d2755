package reset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/client-go/util/retry"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

// readUnits reads what the daemon's update to the target will find.
func (w *workflow) readUnits(ctx context.Context, n mco.Node) (ondisk.Update, error) {
	entries, err := w.target.Entries()
	if err != nil {
		return ondisk.Update{}, err
	}
	query := node.Query{Paths: slices.Clone(ondisk.GuardPaths), Units: slices.Clone(ondisk.VitalUnits), ConfigNames: []string{ondisk.CurrentConfigPath}}
	query.Add(ondisk.UnitsOf(entries))
	reading, err := w.Nodes.Inspect(ctx, n, query)
	if err != nil {
		return ondisk.Update{}, err
	}
	onConfig := cmp.Or(reading.ConfigNames[ondisk.CurrentConfigPath], cmp.Or(w.disk.old, w.target).Name)
	return ondisk.Update{Old: entriesOf(w.disk.old), Target: entries, Release: w.target.Release(), Disk: reading.Disk, OnConfig: onConfig}, nil
}

func (w *workflow) checkUnits(ctx context.Context) {
	update, err := ondisk.Update{}, plan.ErrNeedsNode
	if w.disk.read {
		update, err = w.readUnits(ctx, w.node)
	}
	// A first boot does without the daemon's update.
	if err == nil && w.mode != FirstBoot {
		err = update.Problem()
	}
	w.Check(ondisk.UnitsCheck, err)
	if changes := ondisk.RepairUnits(update.Target, update.Disk).Describe(); len(changes) > 0 {
		w.Warnf("Units are not masked or enabled as the config has them, so the reset will %s.", mco.ListNames(changes))
	}
}

// planGuard comes before the aim, since that can start an update too.
func (w *workflow) planGuard() {
	w.Add(plan.Step{Description: "Leave " + ondisk.GuardUnit + " for the next boot, in case a failed update leaves the kubelet disabled", Do: w.inOldBoot(w.guardUnits)})
}

func (w *workflow) guardUnits(ctx context.Context) error {
	if err := w.trigger(ctx); err != nil {
		return err
	}
	return retry.OnError(retry.DefaultRetry, isOvertaken, func() error { return w.leaveGuard(ctx) })
}

func (w *workflow) leaveGuard(ctx context.Context) error {
	n, err := w.Cluster.Node(ctx, w.node.Name)
	if err != nil || w.record.rebooted(n) || (n.Updating() && n.Ready()) {
		return err
	}
	request, err := w.prepareUpdate(ctx, n)
	if err == nil {
		_, err = w.Nodes.Apply(ctx, n, request)
	}
	if errors.Is(err, node.ErrRebooted) {
		return nil
	}
	return err
}

// prepareUpdate checks again, since a mask that has gone may have hidden another problem.
func (w *workflow) prepareUpdate(ctx context.Context, node mco.Node) (ondisk.Request, error) {
	update, err := w.readUnits(ctx, node)
	if err == nil && !w.Skips(ondisk.UnitsCheck) {
		err = update.Problem()
	}
	return w.savedApart(update.Prepare()), err
}

// savedApart keeps the units that a failed update has disabled out of the reset's folder, or a revert would disable them again.
func (w *workflow) savedApart(request ondisk.Request) ondisk.Request {
	request.BootID, request.SaveAs, request.DuringDrain = w.record.BootID, w.record.ID, w.Skips("update-in-flight")
	if len(request.Units) > 0 {
		request.SaveAs += "-units"
	}
	return request
}

// errUnitsLost is for a forced update that failed unseen: its retry is not forced, finds nothing to do, and reports Done.
func (w *workflow) errUnitsLost(units map[string]bool) error {
	return fmt.Errorf("the daemon's forced update failed and left %s disabled, although the node is Done; the cause is in the log of the node's daemon, which %s lists",
		mco.ListNames(slices.Sorted(maps.Keys(units))), w.Advice().Kube("get pods -n {name} -o wide", cluster.OperatorNamespace))
}

// reenableUnits is for a reset that ends before its reboot. It says what it did, for the last message.
// The daemon retries a failed update at once, so the write may have to wait for that.
func (w *workflow) reenableUnits(ctx context.Context) string {
	if w.mode == FirstBoot {
		return ""
	}
	node, err := w.Cluster.Node(ctx, w.node.Name)
	if err == nil && w.record.rebooted(node) {
		return ""
	}
	var enabled []string
	if err == nil && !node.Rebooting() {
		err = retry.OnError(retry.DefaultRetry, isOvertaken, func() (err error) {
			enabled, err = w.enableLostUnits(ctx, node)
			return err
		})
	}
	return unitsLeft(enabled, err == nil && node.Updating(), err)
}

func (w *workflow) enableLostUnits(ctx context.Context, node mco.Node) ([]string, error) {
	update, err := w.readUnits(ctx, node)
	if err != nil {
		return nil, err
	}
	request := w.savedApart(update.Prepare())
	lost := slices.Sorted(maps.Keys(request.Units))
	if w.record.KubeletDisabled && update.Disk.Units[ondisk.KubeletUnit] == "enabled" {
		request.Units[ondisk.KubeletUnit] = false
	}
	if len(request.Units) > 0 {
		_, err = w.Nodes.Apply(ctx, node, request)
	}
	return lost, err
}

// unitsLeft is never silent, since nothing in the cluster shows a disabled kubelet.
func unitsLeft(enabled []string, updating bool, err error) string {
	said := ""
	switch {
	case err != nil:
		said = fmt.Sprintf("The kubelet and other units may be disabled, and could not be checked or put right (%v). ", err)
	case len(enabled) > 0:
		said = "The reset has enabled " + mco.ListNames(enabled) + " again. "
	case updating:
		said = "The daemon is still updating, and if that fails, the kubelet and other units may be disabled. "
	}
	return said + "Before any update the reset leaves " + ondisk.GuardUnit + ", which at the next boot enables any unit that the daemon has left disabled, and removes itself. "
}

func isOvertaken(err error) bool { return errors.Is(err, node.ErrOvertaken) }

// verifyUnits does not go by Done, since the daemon sees neither a disabled nor a masked unit.
func (w *workflow) verifyUnits(ctx context.Context, node mco.Node) error {
	update, err := w.readUnits(ctx, node)
	if err != nil {
		return err
	}
	if request := ondisk.RepairUnits(update.Target, update.Disk); len(request.Describe()) > 0 {
		request.SaveAs = w.record.ID + "-units"
		if err := w.applyOnTarget(ctx, node, request); err != nil {
			return fmt.Errorf("the node's units are not as its config has them: %w", err)
		}
		w.Report("after the boot the reset had to " + strings.Join(request.Describe(), ", ") + "; that starts and stops no service")
		if update, err = w.readUnits(ctx, node); err != nil {
			return err
		}
	}
	if err := ondisk.UnitsProblem(update.Target, update.Disk); err != nil {
		return fmt.Errorf("%w; put that right before the node's next boot, and see %s", err, w.Advice().MCO("drift node/{name}", node.Name))
	}
	if slices.ContainsFunc(ondisk.GuardPaths, update.Disk.Has) {
		err = w.applyOnTarget(ctx, node, ondisk.Request{SaveAs: w.record.ID, Remove: ondisk.GuardPaths})
	}
	return err
}
