package reset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// diskLookInterval spaces out the reads of a node that is back and not yet Done.
const diskLookInterval = 3 * time.Second

func (w *workflow) addVerify() {
	w.Add(plan.Step{Description: "Verify a new boot ID, Ready, Done, enabled units and no drift", Do: w.verify}, cluster.Nodes.Permissions("", "watch", "patch"), record.Permissions)
}

func (w *workflow) verify(ctx context.Context) error {
	node, err := w.awaitCleanBoot(ctx)
	if err != nil {
		return err
	}
	if removed, err := w.removeLeftovers(ctx, node); err != nil {
		return err
	} else if len(removed) > 0 {
		w.Report("removed " + mco.ListNames(removed) + ", which the node still had when it booted")
	}
	if w.marked {
		if _, err := w.Nodes.Apply(ctx, node, ondisk.Request{SaveAs: w.record.ID, Remove: []string{ondisk.RescuedPath}}); err != nil {
			return err
		}
	}
	if w.record.KubeletDisabled {
		if _, err := w.Nodes.Apply(ctx, node, ondisk.Request{SaveAs: w.record.ID, Units: map[string]bool{ondisk.KubeletUnit: false}}); err != nil {
			return err
		}
	}
	if err := w.verifyUnits(ctx, node); err != nil {
		return err
	}
	if err := w.repairKeys(ctx, node); err != nil {
		return err
	}
	// The daemon has just uncordoned the node, unless it is one that never
	// drains or it had no update to finish. So any other cordon is newer than ours, and stays.
	byAdmin := w.record.Cordon == cordonedByAdmin
	if w.outcome.Cordoned = byAdmin || (node.Spec.Unschedulable && !node.SingleReplica() && w.mode != FirstBoot); w.outcome.Cordoned != node.Spec.Unschedulable {
		if err := w.Cluster.Writer().SetCordon(ctx, node.Name, w.outcome.Cordoned); err != nil {
			return err
		}
	}
	w.outcome.OldBootID, w.outcome.SavedTo, w.outcome.PoolPaused = w.record.BootID, w.record.savedTo(), w.record.PausedPool || w.pool.Spec.Paused
	if err := w.finish(ctx); err != nil {
		return err
	}
	return w.records.Delete(ctx)
}

// applyOnTarget is for a write that compares the node with the target. The operator may move it on at any time.
func (w *workflow) applyOnTarget(ctx context.Context, node mco.Node, request ondisk.Request) error {
	request.OnConfig = w.target.Name
	_, err := w.Nodes.Apply(ctx, node, request)
	return err
}

// verdictProblem says why the annotations may be from before the reboot. The new daemon may also have an update to make first.
func (w *workflow) verdictProblem(ctx context.Context, node mco.Node, finished bool) error {
	if finished {
		return w.Nodes.ConfirmDone(ctx, node)
	}
	state, err := w.Nodes.Daemon(ctx, node)
	if err != nil {
		return fmt.Errorf("its daemon's log could not be read: %w", err)
	} else if !state.Judged() {
		return errors.New("its daemon " + state.String())
	}
	return nil
}

// awaitCleanBoot reads the disk once the new daemon has judged it, to tell early that the reset failed.
func (w *workflow) awaitCleanBoot(ctx context.Context) (node mco.Node, err error) {
	var lastLook time.Time
	status := ""
	waitFor := func(text string) bool {
		if text != status {
			status = text
			w.Report(text)
		}
		return false
	}
	err = w.Cluster.UntilNodes(ctx, []string{w.node.Name}, func(nodes []mco.Node) (bool, error) {
		if node = nodes[0]; !w.record.rebooted(node) {
			return waitFor("waiting for the reboot; if that takes too long, look at the node's console"), nil
		}
		if w.outcome.NewBootID != "" && w.outcome.NewBootID != node.BootID() {
			w.Report("the node has rebooted a second time, which the reset did not ask for")
		}
		w.outcome.NewBootID = node.BootID()
		finished := node.Done() && !node.Updating() && node.Current() == w.target.Name
		switch {
		case !node.Ready():
			return waitFor("the node has rebooted; waiting for Ready"), nil
		case node.Desired() != w.target.Name:
			return false, fmt.Errorf("the node has rebooted, but something else has since set desiredConfig to %s", mco.NameOrDamaged(node.Desired()))
		case !finished && (node.Updating() || time.Since(lastLook) < diskLookInterval):
			return waitFor("the node has rebooted; waiting for the daemon"), nil
		}
		lastLook = time.Now()
		if err := w.verdictProblem(ctx, node, finished); err != nil && finished {
			return waitFor("the node has rebooted, but " + err.Error()), nil
		} else if err != nil {
			status = "the node has rebooted, but " + err.Error()
			return false, nil
		}
		differences, err := w.drift(ctx, node)
		if err != nil {
			// Pods take a moment to come back.
			status = err.Error()
			return false, nil
		}
		var reasons []string
		for _, difference := range slices.DeleteFunc(differences, func(d ondisk.Difference) bool { return !d.Degrades }) {
			reasons = append(reasons, difference.Reason)
		}
		if len(reasons) > 0 {
			return false, fmt.Errorf("the node differs from %s after the reboot, as when something on it changes these at boot: %s", w.target.Name, strings.Join(reasons, "; "))
		}
		if w.staysDegraded(ctx, node) {
			return false, fmt.Errorf("the node's files are right, but its daemon reports: %s", node.Reason())
		}
		return finished, nil
	})
	if err != nil && ctx.Err() != nil && node.Node != nil {
		err = fmt.Errorf("%s (state %s, reason %q)", status, node.State(), node.Reason())
	}
	return node, err
}
