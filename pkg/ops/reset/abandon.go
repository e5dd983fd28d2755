package reset

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

// abandon undoes what can be undone, and says what is left.
func (w *workflow) abandon(ctx context.Context) string {
	if !w.record.Triggered {
		return w.undoDrain(ctx)
	}
	state := "The reset of " + w.node.Name + " is unfinished, and the node may be left cordoned. "
	next := "Run the same command again to carry on"
	if w.outcome.NewBootID != "" {
		state = fmt.Sprintf("%s has rebooted, and what was overwritten is in %s on it. ", w.node.Name, w.record.savedTo())
		next = "Run the same command again to check it once more or, if it is wedged again, to reset it afresh"
	} else if w.armed {
		// Left dormant, it would reboot the node at some later update.
		n, err := w.Cluster.Node(ctx, w.node.Name)
		if err == nil && !n.Rebooting() {
			_, err = w.Nodes.Apply(ctx, n, ondisk.Request{BootID: w.record.BootID, ForceFile: ondisk.ForceRemove})
		}
		if err != nil && !errors.Is(err, node.ErrRebooted) {
			state += "Unless it has rebooted, " + ondisk.ForceFilePath + " may still be on it. "
		}
	}
	if w.outcome.NewBootID == "" {
		state += w.reenableUnits(ctx)
	}
	if w.record.PausedPool {
		state += "The reset pauses pool/" + w.pool.Name + ", and has not undone that. "
	}
	return state + next
}

func (w *workflow) undoDrain(ctx context.Context) string {
	name := w.node.Name
	node, err := w.Cluster.Node(ctx, name)
	if err == nil && w.record.Cordon == notCordoned && !node.DrainedByOperator() {
		err = w.Cluster.Writer().SetCordon(ctx, name, false)
	}
	if err == nil {
		err = w.records.Delete(ctx)
	}
	return w.afterUndoing(err)
}

func (j job) afterUndoing(err error) string {
	name := j.outcome.Name
	if err != nil {
		return fmt.Sprintf("%s may still be cordoned (%v). Run the same command again, or %s", name, err, j.Advice().Kube("adm uncordon {name}", name))
	}
	return name + " is as it was found, apart from any pods already evicted. Run the same command to try again"
}
