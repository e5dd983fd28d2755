package reset

import (
	"cmp"
	"context"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

// daemonStartupTime is ample for a daemon to validate the disk and report.
const daemonStartupTime = 3 * time.Minute

// progress is what a later run needs and cannot read off the cluster.
type progress struct {
	// ID names the folder of saved files on the node.
	ID string `json:"id"`
	// ToConfig is as the user gave it, and Target is what it came to.
	ToConfig string `json:"toConfig"`
	Target   string `json:"target"`
	Mode     Mode   `json:"mode,omitempty"`
	// BootID is the boot that the reset has to end, and StaleBootID the earlier
	// one that the API still shows for a node whose kubelet never came up.
	BootID      string `json:"bootID"`
	StaleBootID string `json:"staleBootID,omitempty"`
	// Cordon says who had cordoned the node when it was found.
	Cordon     cordon `json:"cordon"`
	PausedPool bool   `json:"pausedPool"`
	// Leftovers are the files of an abandoned update, by checksum.
	Leftovers map[string]string `json:"leftovers,omitempty"`
	// Triggered is set before the first write that the daemon can act on.
	Triggered bool `json:"triggered"`
	// RestartedPod is the UID of the daemon pod that was last deleted.
	RestartedPod string `json:"restartedPod,omitempty"`
	// RepairsKeys is set if the plan said that the SSH keys would be put back.
	RepairsKeys bool `json:"repairsKeys,omitempty"`
	// KubeletDisabled is set if the unit was found disabled for pacemaker's sake. The daemon's rewrite enables it.
	KubeletDisabled bool `json:"kubeletDisabled,omitempty"`
}

type cordon string

const (
	notCordoned        cordon = "none"
	cordonedByOperator cordon = "operator"
	cordonedByAdmin    cordon = "admin"
)

func (r progress) savedTo() string { return ondisk.SavedPath(r.ID) }

func (r progress) rebooted(node mco.Node) bool {
	return node.BootID() != r.BootID && (r.StaleBootID == "" || node.BootID() != r.StaleBootID)
}

// bootID prefers the node's own word to the API's.
func (w *workflow) bootID() string { return cmp.Or(w.disk.system.BootID, w.node.BootID()) }

func (w *workflow) sameCommand() bool {
	return w.earlier != nil && w.earlier.ToConfig == w.toConfig && cmp.Or(w.earlier.Mode, Reapply) == w.mode
}

// repeats reports whether this run is the recorded command, in the same boot.
func (w *workflow) repeats() bool { return w.sameCommand() && w.earlier.BootID == w.bootID() }

func (w *workflow) startRecord() {
	if w.resuming = w.repeats() && w.earlier.Target == w.target.Name; w.resuming {
		w.record = *w.earlier
		w.Notef("This carries on from an interrupted reset (%s).", w.record.ID)
		return
	}
	w.record = progress{
		ID: ondisk.NewSavedID("reset", time.Now()), ToConfig: w.toConfig, Target: w.target.Name, Mode: w.mode,
		BootID: w.bootID(), Cordon: cordonedByAdmin,
	}
	// An earlier attempt may have had the unit enabled already.
	w.record.KubeletDisabled = w.disk.vital.LeftToPacemaker() || (w.earlier != nil && w.earlier.KubeletDisabled)
	if w.bootID() != w.node.BootID() {
		w.record.StaleBootID = w.node.BootID()
	}
	switch {
	case !w.node.Spec.Unschedulable:
		w.record.Cordon = notCordoned
	case w.earlier != nil && (!w.earlier.rebooted(w.node) || w.node.DrainedByOperator() || !w.earlier.Triggered):
		// The cordon may be the earlier run's, so ask what that found.
		w.record.Cordon = w.earlier.Cordon
	case w.node.DrainedByOperator():
		w.record.Cordon = cordonedByOperator
	}
}

// planWatchOnly takes over a reset whose update or reboot is under way or over.
// Anything more than watching it could cause a second reboot.
func (w *workflow) planWatchOnly(ctx context.Context) (bool, error) {
	earlier, node := w.earlier, w.node
	if !w.sameCommand() || !earlier.Triggered || node.Desired() != earlier.Target {
		return false, nil
	}
	rebooted := earlier.rebooted(node)
	if (!rebooted && !node.Rebooting() && node.Ready()) || (!node.Ready() && w.stranded(ctx)) {
		return false, nil
	}
	target, err := w.Cluster.Config(ctx, w.Snapshot, earlier.Target)
	if target == nil || err != nil {
		return false, err
	}
	w.target = target
	if rebooted && w.outlived(ctx) {
		w.target = nil
		return false, nil
	}
	w.record, w.resuming = *earlier, true
	w.Notef("An interrupted reset (%s) to %s has already set off its reboot, so this only sees it through.", earlier.ID, earlier.Target)
	w.addVerify()
	return true, nil
}

// stranded tells a NotReady node that will stay so from one that is rebooting.
func (w *workflow) stranded(ctx context.Context) bool {
	reading, err := w.Nodes.Inspect(ctx, w.node, node.Query{System: true})
	if err != nil {
		return false
	}
	system := reading.System()
	return !system.InTransit && (system.BootID == w.earlier.BootID || !system.VitalUnitsRun)
}

// outlived reports whether a reset that has had its reboot can no longer
// succeed, so that the node needs a new one.
func (w *workflow) outlived(ctx context.Context) bool {
	if !w.node.Ready() || w.node.Updating() {
		return false
	}
	movedOn := w.toConfig == "" && !w.pool.Spec.Paused && w.pool.Spec.Configuration.Name != w.target.Name
	if movedOn || !w.Snapshot.HasConfig(w.node.Current()) {
		return true
	}
	if w.staysDegraded(ctx, w.node) {
		return true
	}
	differences, err := w.drift(ctx, w.node)
	return err == nil && ondisk.Degrading(differences)
}

// staysDegraded discounts a state from before the reboot, which the daemon needs time to clear.
func (w *workflow) staysDegraded(ctx context.Context, node mco.Node) bool {
	if !node.Degraded() {
		return false
	}
	pod, err := w.Cluster.DaemonPod(ctx, node.Name)
	return err == nil && w.Cluster.DaemonUptime(pod) > daemonStartupTime
}
