package reset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

// untilNotOvertaken makes a write again from a fresh reading, if the daemon has updated the node since the last.
var untilNotOvertaken = retry.Policy{If: func(err error) bool { return errors.Is(err, node.ErrOvertaken) }, Attempts: 5, Delay: 10 * time.Millisecond}

// readUnits reads what the daemon's update to the target will find.
func (r *reader) readUnits(ctx context.Context, live mco.Node) (ondisk.Update, error) {
	entries, err := r.target.Entries()
	if err != nil {
		return ondisk.Update{}, err
	}
	query := node.Query{Paths: slices.Clone(ondisk.GuardPaths), Units: slices.Clone(ondisk.VitalUnits), ConfigNames: []string{ondisk.CurrentConfigPath}}
	query.Add(ondisk.UnitsOf(entries))
	reading, err := r.nodes.Inspect(ctx, live, query)
	if err != nil {
		return ondisk.Update{}, err
	}
	onConfig := cmp.Or(reading.ConfigNames[ondisk.CurrentConfigPath], cmp.Or(r.old, r.target).Name)
	return ondisk.Update{Old: entriesOf(r.old), Target: entries, Release: r.target.Release(), Disk: reading.Disk, OnConfig: onConfig}, nil
}

// unitGuard keeps a failed update from leaving units disabled.
type unitGuard struct{ *driver }

func (g unitGuard) leave(ctx context.Context) error {
	if err := g.markTriggered(ctx); err != nil {
		return err
	}
	return untilNotOvertaken.Do(ctx, func(ctx context.Context) error {
		live, err := g.cluster.Node(ctx, g.node.Name)
		if err != nil || g.updateStarted(live) {
			return err
		}
		request, err := g.checkedRequest(ctx, live)
		if err == nil {
			err = g.apply(ctx, live, request)
		}
		return unlessRebooted(err)
	})
}

// checkedRequest checks again, since a mask that has gone may have hidden another problem.
func (g unitGuard) checkedRequest(ctx context.Context, live mco.Node) (ondisk.Request, error) {
	update, err := g.readUnits(ctx, live)
	if err == nil {
		err = preflight.Recheck(ctx, g, g.unitUpdates(update, nil))
	}
	return g.request(update), err
}

// request keeps the units that a failed update has disabled out of the reset's folder, or a revert would disable them again.
func (g unitGuard) request(update ondisk.Update) ondisk.Request {
	request := update.Prepare()
	request.BootID, request.SaveAs = g.record.BootID, g.record.ID
	request.DuringDrain = g.duringDrain
	if len(request.Units) > 0 {
		request.SaveAs += "-units"
	}
	return request
}

// afterFailure enables the units again, for a reset that ends before its reboot. It says what it did, for the last message.
// The daemon retries a failed update at once, so the write may have to wait for that.
func (g unitGuard) afterFailure(ctx context.Context) string {
	if g.mode == FirstBoot {
		return ""
	}
	live, err := g.cluster.Node(ctx, g.node.Name)
	if err == nil && g.record.Rebooted(live) {
		return ""
	}
	var enabled []string
	if err == nil && !live.Rebooting() {
		err = untilNotOvertaken.Do(ctx, func(ctx context.Context) (err error) {
			enabled, err = g.enableLost(ctx, live)
			return err
		})
	}
	return unitsLeft(enabled, err == nil && live.Updating(), err)
}

func (g unitGuard) enableLost(ctx context.Context, live mco.Node) ([]string, error) {
	update, err := g.readUnits(ctx, live)
	if err != nil {
		return nil, err
	}
	request := g.request(update)
	lost := slices.Sorted(maps.Keys(request.Units))
	if g.record.KubeletDisabled && update.Disk.Units[ondisk.KubeletUnit] == "enabled" {
		request.Units[ondisk.KubeletUnit] = false
	}
	if len(request.Units) > 0 {
		err = g.apply(ctx, live, request)
	}
	return lost, err
}

// unitsLeft is never silent, since nothing in the cluster shows a disabled kubelet.
func unitsLeft(enabled []string, updating bool, err error) string {
	said := ""
	switch {
	case err != nil:
		said = fmt.Sprintf("The kubelet and other units may be disabled, and could not be checked or enabled (%v). ", err)
	case len(enabled) > 0:
		said = "The reset has enabled " + mco.ListNames(enabled) + " again. "
	case updating:
		said = "The daemon is still updating, and if that fails, the kubelet and other units may be disabled. "
	}
	return said + "Before any update the reset leaves " + ondisk.GuardUnit +
		", which at the next boot enables any unit that the daemon has left disabled, and removes itself. "
}
