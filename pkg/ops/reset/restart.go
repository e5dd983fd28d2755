package reset

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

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
		if d.attempts++; d.attempts >= maxAttempts {
			return errors.New("the force file keeps going away without a reboot; see the log of the node's daemon")
		}
	} else if err != nil {
		return err
	}
	if free, err := d.regainSlot(ctx); !free || err != nil {
		return err
	}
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
	if err := d.note(ctx, func(r *progress) { r.RestartedPod = string(pod.UID) }); err != nil {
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

// regainSlot makes up for the daemon, which uncordons at the end of every update.
// The operator may have given the slot to another node, which then goes first.
func (d *driver) regainSlot(ctx context.Context) (bool, error) {
	if idle, err := d.idle(ctx); !idle || err != nil || d.aloneInControlPlane() || d.Skips("availability") {
		return idle, err
	}
	if err := d.Cluster.Writer().SetCordon(ctx, d.node.Name, true); err != nil {
		return false, err
	}
	if err := d.refresh(ctx); err != nil {
		return false, err
	}
	if err := d.Cluster.Admit(ctx, d.Snapshot, []mco.Node{d.node}); err != nil {
		d.phase("holding the reboot back: " + err.Error())
		return false, nil
	}
	return true, nil
}

// idle reads the node afresh: only a daemon that is Done may be restarted.
func (d *driver) idle(ctx context.Context) (bool, error) {
	node, err := d.Cluster.Node(ctx, d.node.Name)
	return err == nil && node.Done() && !node.Updating() && !d.record.rebooted(node), err
}
