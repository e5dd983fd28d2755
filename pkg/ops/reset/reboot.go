package reset

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/util/retry"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

const (
	// forceLookInterval spaces out the looks at a force file that a restarted daemon is yet to take.
	forceLookInterval = 10 * time.Second
	// maxAttempts is how often the daemon may pass a force file by.
	maxAttempts = 4
)

// driver gets the daemon to reboot. The daemon does the reboot, and every force
// file is tied to the old boot ID, so there is exactly one.
type driver struct {
	*workflow
	attempts int
	// taken is set once the force file was seen to be gone.
	taken     bool
	lastLook  time.Time
	lastPhase string
}

func (w *workflow) reboot(ctx context.Context) error {
	d := &driver{workflow: w}
	if err := d.tidy(ctx); err != nil && !d.lostToReboot(ctx, err) {
		return err
	}
	err := w.Cluster.UntilNodes(ctx, []string{w.node.Name}, func(nodes []mco.Node) (bool, error) {
		node := nodes[0]
		if w.record.rebooted(node) {
			return true, nil
		}
		// After an update of the daemon's own, the next look decides afresh.
		if err := d.nudge(ctx, node); err != nil && !isOvertaken(err) && !d.lostToReboot(ctx, err) {
			return false, err
		}
		return false, nil
	})
	if err != nil && ctx.Err() != nil && d.lastPhase != "" {
		return fmt.Errorf("the node has not reported a new boot ID (%s)", d.lastPhase)
	}
	return err
}

// lostToReboot tells a node that may be going down from one that is broken. Old
// daemons do not announce a reboot, so a drain for the target is all the notice there is.
func (d *driver) lostToReboot(ctx context.Context, cause error) bool {
	if errors.Is(cause, node.ErrRebooting) {
		d.phase(cause.Error())
	}
	if errors.Is(cause, node.ErrRebooted) {
		return true
	} else if !errors.Is(cause, node.ErrUnreachable) || ctx.Err() != nil {
		return false
	}
	node, err := d.Cluster.Node(ctx, d.node.Name)
	if err != nil || node.Rebooting() || d.record.rebooted(node) {
		return err == nil || cluster.Transient(err)
	}
	if !node.DrainedFor(d.target.Name) && !node.SingleReplica() {
		return false
	}
	d.phase("the node may be rebooting: " + cause.Error())
	return true
}

func (d *driver) phase(text string) {
	if text != d.lastPhase {
		d.lastPhase = text
		d.Report(text)
	}
}

// nudge does what the node's state calls for, which is mostly nothing.
func (d *driver) nudge(ctx context.Context, node mco.Node) error {
	switch {
	case !node.Ready():
		d.phase("the node is NotReady; if that lasts longer than a reboot, look at its console")
	case node.Rebooting():
		d.phase("the node is rebooting")
	case node.Updating():
		d.phase("the daemon is updating")
	case node.Desired() != d.target.Name:
		return d.confirmRetargeted(ctx)
	case node.Degraded():
		return d.forceDegraded(ctx)
	case node.Done():
		return d.forceDone(ctx)
	default:
		d.phase("waiting for the daemon to start the update")
	}
	return nil
}

// confirmRetargeted asks again, because a watch can be behind our own patch.
func (d *driver) confirmRetargeted(ctx context.Context) error {
	node, err := d.Cluster.Node(ctx, d.node.Name)
	if err == nil && node.Desired() != d.target.Name {
		err = fmt.Errorf("something else set desiredConfig to %s", mco.NameOrDamaged(node.Desired()))
	}
	return err
}

// forceDegraded needs no restart, since a degraded daemon keeps retrying. It
// also stays Degraded while it updates, so the only sign that an attempt has
// ended is that it writes the reason again after we emptied it.
func (d *driver) forceDegraded(ctx context.Context) error {
	node, err := d.Cluster.Node(ctx, d.node.Name)
	if err != nil || !node.Degraded() || node.Updating() || d.record.rebooted(node) {
		return err
	}
	reason := node.Reason()
	if reason == "" {
		if !d.forced {
			d.phase("waiting for the daemon's next attempt, within a minute")
		}
		return nil
	}
	if !d.forced {
		d.phase("forcing the daemon, which retries within a minute")
		if err := d.force(ctx); err != nil {
			return err
		}
		return d.emptyReason(ctx)
	}
	waiting, err := d.forceFileWaits(ctx)
	if err != nil {
		return err
	}
	// An attempt that began before the force file may end after the next has taken it.
	fromBefore := !d.taken && (mco.FailedValidation(reason) || mco.ConfigMissingIn(reason) != "")
	if d.attempts++; d.attempts >= maxAttempts || (!waiting && !fromBefore) {
		return fmt.Errorf("the daemon could not apply %s: %s\nIf the config is at fault, %s. If the node is, mend that first", d.target.Name, reason, otherConfigAdvice)
	}
	d.taken = !waiting
	return d.emptyReason(ctx)
}

func (d *driver) emptyReason(ctx context.Context) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := d.Cluster.Node(ctx, d.node.Name)
		if err != nil || d.record.rebooted(node) {
			return err
		}
		return d.Cluster.Writer().Annotate(ctx, node, cluster.Fields{ondisk.ReasonKey: ""})
	})
}

// force tidies first, since a last attempt at the old config may have written its files again.
func (d *driver) force(ctx context.Context) error {
	if err := d.tidy(ctx); err != nil {
		return err
	}
	request, err := d.prepareUpdate(ctx, d.node)
	if err != nil {
		return err
	} else if d.forced && len(request.Units) > 0 {
		return d.errUnitsLost(request.Units)
	}
	d.armed, d.lastLook, request.ForceFile = true, time.Now(), ondisk.ForceCreate
	_, err = d.Nodes.Apply(ctx, d.node, request)
	d.forced = err == nil
	return err
}

func (d *driver) tidy(ctx context.Context) error {
	removed, err := d.removeLeftovers(ctx, d.node)
	if len(removed) > 0 {
		d.Report("removed " + mco.ListNames(removed))
	}
	return err
}

func (d *driver) forceFileWaits(ctx context.Context) (bool, error) {
	d.lastLook = time.Now()
	reading, err := d.Nodes.Inspect(ctx, d.node, node.Query{Paths: []string{ondisk.ForceFilePath}})
	return err == nil && reading.Has(ondisk.ForceFilePath), err
}
