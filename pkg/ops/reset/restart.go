package reset

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// forceDone restarts the daemon, since it ignores the force file on a Done node.
// A node also gets here after an update that needed no reboot.
func (r *rebooter) forceDone(ctx context.Context) error {
	pod, err := r.cluster.DaemonPod(ctx, r.node.Name)
	if r.record.RestartedPod != "" && (err != nil || string(pod.UID) != r.record.RestartedPod) {
		// The new daemon must be left to start: restarting it could kill it mid-update.
		if err != nil || time.Since(r.lastLook) < forceLookInterval {
			return nil
		}
		if waiting, err := r.forceFileWaits(ctx); waiting || err != nil {
			return err
		}
		r.attempts++
		if r.attempts >= maxAttempts {
			return errors.New("the force file keeps going away without a reboot; see the log of the node's daemon")
		}
	} else if err != nil {
		return err
	}
	if free, err := r.regainSlot(ctx); !free || err != nil {
		return err
	}
	if err := r.drain(ctx); err != nil {
		return err
	}
	if _, idle, err := r.idle(ctx); !idle {
		return err
	}
	r.status.set("forcing the daemon, and restarting it so that it notices")
	if err := r.force(ctx); err != nil {
		return err
	}
	if err := r.note(ctx, func(next *state.Reset) { next.RestartedPod = string(pod.UID) }); err != nil {
		return err
	}
	if _, idle, err := r.idle(ctx); !idle {
		return err
	}
	err = r.cluster.Core.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewPreconditionDeleteOptions(string(pod.UID)))
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// regainSlot makes up for the daemon, which uncordons at the end of every update.
// The operator may have given the slot to another node, which then goes first.
func (r *rebooter) regainSlot(ctx context.Context) (bool, error) {
	live, idle, err := r.idle(ctx)
	if !idle || r.onlyMaster() || preflight.Availability.Skipped(r) {
		return idle, err
	}
	if err := r.cordon().Take(ctx, live); err != nil {
		return false, err
	}
	if err := r.refresh(ctx); err != nil {
		return false, err
	}
	if err := r.cluster.Admit(ctx, r.snapshot, []mco.Node{r.node}); err != nil {
		r.status.set("holding the reboot back: " + err.Error())
		return false, nil
	}
	return true, nil
}

// idle reads the node again: only a daemon that is Done may be restarted.
func (r *rebooter) idle(ctx context.Context) (mco.Node, bool, error) {
	live, err := r.cluster.Node(ctx, r.node.Name)
	return live, err == nil && live.Done() && !live.Updating() && !r.record.Rebooted(live), err
}
