package reset

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/host"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/ondisk"
)

const (
	// forceLookInterval spaces out the looks at a force file that a degraded daemon is yet to take.
	forceLookInterval = 10 * time.Second
	// maxForces allows for an attempt at the old config taking the force file.
	maxForces = 3
)

// driver gets the daemon to reboot. The daemon does the reboot, and every force
// file is tied to the old boot ID, so there is exactly one.
type driver struct {
	*workflow
	forces     int
	lastLook   time.Time
	lastReason string
	lastPhase  string
}

func (w *workflow) reboot(ctx context.Context) error {
	d := &driver{workflow: w}
	if removed, err := w.removeLeftovers(ctx, w.node); len(removed) > 0 {
		w.Report("removed " + mco.ListNames(removed))
	} else if err != nil && !d.lostToReboot(ctx, err) {
		return err
	}
	err := w.Cluster.UntilNodes(ctx, []string{w.node.Name}, func(nodes []mco.Node) (bool, error) {
		node := nodes[0]
		if node.BootID() != w.record.BootID {
			return true, nil
		}
		if err := d.nudge(ctx, node); err != nil && !d.lostToReboot(ctx, err) {
			return false, err
		}
		return false, nil
	})
	if err != nil && ctx.Err() != nil && d.lastPhase != "" {
		return fmt.Errorf("no reboot yet: %s", d.lastPhase)
	}
	return err
}

// lostToReboot tells a node that may be going down from one that is broken. Old
// daemons do not announce a reboot, so a drain for the target is all the notice there is.
func (d *driver) lostToReboot(ctx context.Context, cause error) bool {
	if errors.Is(cause, host.ErrRebooted) {
		return true
	} else if !errors.Is(cause, host.ErrUnreachable) || ctx.Err() != nil {
		return false
	}
	node, err := d.Cluster.Node(ctx, d.node.Name)
	if err != nil || node.Rebooting() || node.BootID() != d.record.BootID {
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
	case node.Rebooting() || !node.Alive():
		d.phase("the node is rebooting")
	case node.Updating():
		d.phase("the daemon is updating")
	case node.Desired() != d.target.Name:
		return d.confirmRetargeted(ctx)
	case node.Degraded():
		return d.forceDegraded(ctx, node)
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
		err = fmt.Errorf("something else set desiredConfig to %s", node.Desired())
	}
	return err
}

// forceDegraded needs no restart, since a degraded daemon keeps retrying. It
// also stays Degraded while it updates, so a force file that is gone may be
// at work; making it again is harmless, as the reboot empties /run.
func (d *driver) forceDegraded(ctx context.Context, node mco.Node) error {
	reason := node.Reason()
	newFailure := d.forces > 0 && reason != d.lastReason && !mco.FailedValidation(reason) && mco.ConfigMissingIn(reason) == ""
	if d.lastReason = reason; d.forces > 0 {
		if !newFailure && time.Since(d.lastLook) < forceLookInterval {
			return nil
		}
		waiting, err := d.forceFileWaits(ctx)
		switch {
		case waiting || err != nil:
			return err
		case newFailure:
			return fmt.Errorf("the daemon could not apply %s: %s", d.target.Name, reason)
		case d.forces >= maxForces:
			d.phase("the daemon took the force file; its last error is: " + reason)
			return nil
		}
	}
	d.phase("forcing the daemon, which retries within a minute")
	return d.force(ctx)
}

// forceDone restarts the daemon, since on a Done node the force file lies
// dormant. A node also gets here after an update that needed no reboot.
func (d *driver) forceDone(ctx context.Context) error {
	pod, err := d.Cluster.DaemonPod(ctx, d.node.Name)
	if d.record.RestartedPod != "" && (err != nil || string(pod.UID) != d.record.RestartedPod) {
		// The new daemon must be left to start: restarting it could kill it mid-update.
		if err != nil || time.Since(d.lastLook) < forceLookInterval {
			return nil
		}
		if waiting, err := d.forceFileWaits(ctx); waiting || err != nil {
			return err
		}
	} else if err != nil {
		return err
	}
	// The daemon uncordons at the end of every update.
	if err := d.drain(ctx); err != nil {
		return err
	}
	if idle, err := d.idle(ctx); !idle || err != nil {
		return err
	}
	d.phase("forcing the daemon, and restarting it so that it notices")
	if err := d.force(ctx); err != nil {
		return err
	}
	if err := d.note(ctx, func(r *record) { r.RestartedPod = string(pod.UID) }); err != nil {
		return err
	}
	if idle, err := d.idle(ctx); !idle || err != nil {
		return err
	}
	err = d.Cluster.Core.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewPreconditionDeleteOptions(string(pod.UID)))
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// idle reads the node afresh: only a daemon that is Done may be restarted.
func (d *driver) idle(ctx context.Context) (bool, error) {
	node, err := d.Cluster.Node(ctx, d.node.Name)
	return err == nil && node.Done() && !node.Updating() && node.BootID() == d.record.BootID, err
}

func (d *driver) force(ctx context.Context) error {
	d.forces, d.forced, d.lastLook = d.forces+1, true, time.Now()
	_, err := d.Nodes.Apply(ctx, d.node, ondisk.Request{BootID: d.record.BootID, ForceFile: ondisk.ForceCreate})
	return err
}

func (d *driver) forceFileWaits(ctx context.Context) (bool, error) {
	d.lastLook = time.Now()
	reading, err := d.Nodes.Inspect(ctx, d.node, host.Query{Paths: []string{ondisk.ForceFilePath}})
	return err == nil && reading.Has(ondisk.ForceFilePath), err
}
