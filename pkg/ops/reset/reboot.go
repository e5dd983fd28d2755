package reset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/internal/node"
)

const (
	// forceLookInterval spaces out the looks at a force file that a restarted daemon is yet to take.
	forceLookInterval = 10 * time.Second
	// maxAttempts is how often the daemon may pass a force file by.
	maxAttempts = 4
)

// rebooter gets the daemon to reboot. The daemon does the reboot, and every force
// file is tied to the old boot ID, so there is exactly one.
type rebooter struct {
	*driver
	status   status
	attempts int
	// taken is set once the force file was seen to be gone.
	taken    bool
	lastLook time.Time
}

func (d *driver) reboot(ctx context.Context) error {
	r := &rebooter{driver: d, status: status{report: d.Report}}
	if err := r.tidy(ctx); err != nil && !r.lostToReboot(ctx, err) {
		return err
	}
	err := d.until(ctx, func(live mco.Node) (bool, error) {
		if d.record.Rebooted(live) {
			return true, nil
		}
		// After an update of the daemon's own, the next look decides again.
		if err := r.triggerUpdate(ctx, live); err != nil && !errors.Is(err, node.ErrOvertaken) && !r.lostToReboot(ctx, err) {
			return false, err
		}
		return false, nil
	})
	if err != nil && ctx.Err() != nil && r.status.last != "" {
		return fmt.Errorf("the node has not reported a new boot ID (%s)", r.status.last)
	}
	return err
}

// lostToReboot tells a node that may be going down from one that is broken. Old
// daemons do not announce a reboot, so a drain for the target is all the notice there is.
func (r *rebooter) lostToReboot(ctx context.Context, cause error) bool {
	if errors.Is(cause, node.ErrRebooting) {
		r.status.set(cause.Error())
	}
	if errors.Is(cause, node.ErrRebooted) {
		return true
	} else if !errors.Is(cause, node.ErrUnreachable) || ctx.Err() != nil {
		return false
	}
	live, err := r.cluster.Node(ctx, r.node.Name)
	if err != nil || live.Rebooting() || r.record.Rebooted(live) {
		return err == nil || retry.Transient(err)
	}
	if !live.DrainedFor(r.target.Name) && !live.SingleReplica() {
		return false
	}
	r.status.set("the node may be rebooting: " + cause.Error())
	return true
}

// triggerUpdate does what the node's state calls for, which is mostly nothing.
func (r *rebooter) triggerUpdate(ctx context.Context, live mco.Node) error {
	switch {
	case !live.Ready():
		r.status.set("the node is NotReady; if that lasts longer than a reboot, look at its console")
	case live.Rebooting():
		r.status.set("the node is rebooting")
	case live.Updating():
		r.status.set("the daemon is updating")
	case live.Wants() != r.goal():
		// Ask again, because a watch can be behind our own patch.
		fresh, err := r.cluster.Node(ctx, live.Name)
		if err == nil && fresh.Wants() != r.goal() {
			err = fmt.Errorf("something else set desiredConfig to %s", fresh.Wants())
		}
		return err
	case live.Degraded():
		return r.forceDegraded(ctx)
	case live.Done():
		return r.forceDone(ctx)
	default:
		r.status.set("waiting for the daemon to start the update")
	}
	return nil
}

// forceDegraded needs no restart, since a degraded daemon keeps retrying. It
// also stays Degraded while it updates, so the only sign that an attempt has
// ended is that it writes the reason again after we emptied it.
func (r *rebooter) forceDegraded(ctx context.Context) error {
	live, err := r.cluster.Node(ctx, r.node.Name)
	if err != nil || !live.Degraded() || live.Updating() || r.record.Rebooted(live) {
		return err
	}
	switch {
	case live.Reason() == "" && r.forced:
		return nil
	case live.Reason() == "":
		r.status.set("waiting for the daemon's next attempt, within a minute")
		return nil
	case r.forced:
		err = r.countAttempt(ctx, live.Reason())
	default:
		r.status.set("forcing the daemon, which retries within a minute")
		err = r.force(ctx)
	}
	if err != nil {
		return err
	}
	return retry.OnConflict.Do(ctx, func(ctx context.Context) error {
		live, err := r.cluster.Node(ctx, r.node.Name)
		if err != nil || r.record.Rebooted(live) {
			return err
		}
		return r.cluster.Writer().Annotate(ctx, live, cluster.Fields{ondisk.ReasonKey: ""})
	})
}

// countAttempt fails if the attempt that ended with this reason was the forced one.
func (r *rebooter) countAttempt(ctx context.Context, reason string) error {
	waiting, err := r.forceFileWaits(ctx)
	if err != nil {
		return err
	}
	r.attempts++
	// An attempt that began before the force file may end after the next has taken it.
	fromBefore := !r.taken && failedBeforeUpdate(reason)
	if r.attempts >= maxAttempts || (!waiting && !fromBefore) {
		if !waiting && failedBeforeUpdate(reason) {
			reason = cmp.Or(r.loggedFailure(ctx), reason)
		}
		return fmt.Errorf("the daemon could not apply %s: %s\nIf the config is at fault, %s. If the node is, repair that first",
			r.target.Name, reason, otherConfigAdvice)
	}
	r.taken = !waiting
	return nil
}

// loggedFailure is for a forced update whose reason was gone before it was seen. It is "" if the log cannot be read.
func (r *rebooter) loggedFailure(ctx context.Context) string {
	pod, err := r.cluster.DaemonPod(ctx, r.node.Name)
	if err != nil {
		return ""
	}
	log, _ := r.cluster.Log(ctx, pod.Namespace, pod.Name, ondisk.DaemonName, false)
	return ondisk.FailureOfLastUpdate(log)
}

// force tidies first, since a last attempt at the old config may have written its files again.
func (r *rebooter) force(ctx context.Context) error {
	if err := r.tidy(ctx); err != nil {
		return err
	}
	request, err := unitGuard{r.driver}.checkedRequest(ctx, r.node)
	if err != nil {
		return err
	}
	if r.forced && len(request.Units) > 0 {
		// The forced update failed unseen: its retry is not forced, finds nothing to do, and reports Done.
		return fmt.Errorf("the daemon's forced update failed and left %s disabled, although the node is Done; "+
			"the cause is in the log of the node's daemon, which %s lists", mco.ListNames(slices.Sorted(maps.Keys(request.Units))), r.listDaemons())
	}
	r.armed = true
	r.lastLook = time.Now()
	request.ForceFile = ondisk.ForceCreate
	err = r.apply(ctx, r.node, request)
	r.forced = err == nil
	return err
}

func (r *rebooter) tidy(ctx context.Context) error {
	removed, err := r.removeLeftovers(ctx, r.node)
	if len(removed) > 0 {
		r.Report("removed " + mco.ListNames(removed))
	}
	return err
}

func (r *rebooter) forceFileWaits(ctx context.Context) (bool, error) {
	r.lastLook = time.Now()
	reading, err := r.nodes.Inspect(ctx, r.node, node.Query{Paths: []string{ondisk.ForceFilePath}})
	return err == nil && reading.Has(ondisk.ForceFilePath), err
}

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
	if err := r.cordon().Take(ctx, live.Name); err != nil {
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
