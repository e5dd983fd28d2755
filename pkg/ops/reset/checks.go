package reset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/ondisk"
	"github.com/oc-mco/oc-mco/internal/plan"
)

// checkTarget asks whether this node can be brought to the target at all.
func (w *workflow) checkTarget(ctx context.Context) error {
	w.checkTargetPool()
	if !w.Snapshot.Captured.Configs {
		for _, check := range []string{"target", "target-hash", "same-release", "reconcilable", "os-state"} {
			w.Check(check, fmt.Errorf("machineconfigs are %w", cluster.ErrNotCaptured))
		}
		return nil
	}
	var hashProblem error
	if !w.target.HoldsContentOf(w.target.Name) {
		hashProblem = fmt.Errorf("the content of %s does not hash to its name, so it was edited or censored; pick another with --to-config", w.target.Name)
	}
	w.Check("target-hash", hashProblem)
	old := w.disk.old
	switch {
	case old == nil && !w.disk.read:
		w.Check("old-config", plan.ErrNeedsNode)
	case old == nil:
		w.Check("old-config", errors.New("neither the cluster nor the disk says which config the node is on, so the daemon would apply no change of release, kernel type, extensions or SSH keys; "+
			"restore it with `oc mco restore-rendered --from-file`, or replace the machine"))
	default:
		w.Check("same-release", sameRelease(old, w.target))
		tolerated, err := w.Cluster.ToleratedChanges(ctx)
		if err != nil {
			return err
		}
		fields, err := mco.Irreconcilable(old, w.target, tolerated)
		if len(fields) > 0 {
			err = fmt.Errorf("going from %s to %s changes %s, which only a first boot can do; revert that MachineConfig, or replace the machine", old.Name, w.target.Name, strings.Join(fields, ", "))
		}
		w.Check("reconcilable", err)
	}
	w.Check("os-state", w.osProblem())
	if w.disk.read {
		w.checkPaths(ctx)
	} else {
		w.Check("paths", plan.ErrNeedsNode)
	}
	return nil
}

func (w *workflow) checkTargetPool() {
	owner, _, _ := ondisk.SplitRenderedName(w.target.Name)
	forControlPlane := owner == mco.MasterPool || owner == mco.ArbiterPool
	switch {
	case owner == w.pool.Name:
		w.Check("target-pool", nil)
	case forControlPlane || w.node.ControlPlane():
		w.Check("target-role", fmt.Errorf("%s is for pool/%s and would break a node of pool/%s; name one of its own with --to-config", w.target.Name, owner, w.pool.Name))
	case w.target.Name == w.node.Current():
		// A node that is changing pools may go back to where it was.
		w.Check("target-pool", nil)
	default:
		w.Check("target-pool", fmt.Errorf("%s is for pool/%s, and the node is in pool/%s; name one of its own with --to-config", w.target.Name, owner, w.pool.Name))
	}
}

// sameRelease falls back on the operator's build, then on the OS image, for
// configs that do not name their release.
func sameRelease(old, target *mco.Config) error {
	from, to := old.Release(), target.Release()
	if from == "" || to == "" {
		from, to = old.Annotations[ondisk.GeneratedByKey], target.Annotations[ondisk.GeneratedByKey]
	}
	if from == "" || to == "" {
		from, to = old.Spec.OSImageURL, target.Spec.OSImageURL
	}
	if from == to || old.Name == target.Name {
		return nil
	}
	return fmt.Errorf("the node is on release %s and %s is of %s, and a reset never crosses releases; "+
		"reset it with `--to-config=%s --skip-check=upgrade`, then unpause its pool so that the operator does the upgrade",
		cmp.Or(old.Release(), from), target.Name, cmp.Or(target.Release(), to), old.Name)
}

// osProblem finds what the force file cannot mend, before a reboot is spent on it.
func (w *workflow) osProblem() error {
	if !w.disk.read {
		return plan.ErrNeedsNode
	}
	old := cmp.Or(w.disk.old, w.target)
	if mco.WrongOSImage(w.node.Reason()) && mco.ReleaseBefore(w.target.Release(), "4.14") && old.Spec.OSImageURL == w.target.Spec.OSImageURL {
		return fmt.Errorf("the wrong OS image is booted, and before 4.14 the daemon does not correct that; on the node run `rpm-ostree rebase --experimental ostree-unverified-registry:%s` and reboot", w.target.Spec.OSImageURL)
	}
	missing := ondisk.MissingKernelArguments(w.target.Spec.KernelArguments, w.disk.cmdline)
	if len(missing) == 0 || !slices.Equal(old.Spec.KernelArguments, w.target.Spec.KernelArguments) {
		return nil
	}
	return fmt.Errorf("the node booted without the kernel arguments %q, and the daemon applies those only when the config changes; add each on the node with `rpm-ostree kargs --append`, then drain and reboot it", missing)
}

func (w *workflow) checkPaths(ctx context.Context) {
	edited, err := w.survey(ctx)
	w.Check("paths", err)
	if edited = slices.DeleteFunc(edited, ondisk.Skipped); len(edited) > 0 {
		w.Warnf("These differ from the config, and will be saved and then overwritten: %s.", mco.ListNames(edited))
	}
	if len(w.record.Leftovers) > 0 {
		w.Warnf("An abandoned update left these behind, and they will be saved and then removed: %s.", mco.ListNames(slices.Sorted(maps.Keys(w.record.Leftovers))))
	}
}

// checkCluster asks whether now is a safe time.
func (w *workflow) checkCluster(ctx context.Context) {
	layered, err := w.Cluster.Layered(ctx, w.pool.Name)
	if layered || w.node.Layered() {
		err = fmt.Errorf("pool/%s uses image layering, where config and image must move together and annotations cannot drive that; replace the machine", w.pool.Name)
	}
	w.Check("not-layered", err)
	w.Check("daemon", w.daemonProblem(ctx))
	w.Check("update-in-flight", w.inFlightProblem())
	w.Check("availability", w.availabilityProblem(ctx))
	if w.target == nil || !w.mustPause() {
		return
	}
	w.Check("gitops", plan.GitOps("pool", w.pool, "set spec.paused to true"))
	upgrading, err := w.Cluster.Upgrading(ctx)
	if upgrading {
		err = fmt.Errorf("the cluster is upgrading, and that hangs for as long as pool/%s is paused; wait for it or, if this node is what holds it up, skip this check and unpause right after the reset", w.pool.Name)
	}
	w.Check("upgrade", err)
	if arbiter := w.Snapshot.Pool(mco.ArbiterPool); w.pool.Name == mco.MasterPool && arbiter != nil && !arbiter.Spec.Paused && arbiter.Spec.Configuration.Name != arbiter.Status.Configuration.Name {
		w.Check("arbiter", errors.New("pool/arbiter has an update waiting, which would start as soon as pool/master is paused; pause it first"))
	}
}

// mustPause reports whether the operator would send the node back to the pool's target.
func (w *workflow) mustPause() bool {
	return !w.pool.Spec.Paused && w.target.Name != w.pool.Spec.Configuration.Name
}

func (w *workflow) daemonProblem(ctx context.Context) error {
	if w.Cluster.Offline() {
		return plan.ErrNeedsNode
	}
	if _, err := w.Cluster.DaemonPod(ctx, w.node.Name); err != nil {
		return fmt.Errorf("the node's daemon has to apply the config and reboot, but %w; see `oc get pods -n openshift-machine-config-operator -o wide`", err)
	}
	return nil
}

func (w *workflow) inFlightProblem() error {
	ours := w.resuming && w.record.Triggered && w.node.Desired() == w.record.Target
	switch {
	case ours:
		return nil
	case w.node.Draining():
		return errors.New("the operator is draining or uncordoning the node, and the daemon will then apply the config it began with; wait, or clear what blocks the drain (`oc get pdb -A`)")
	case w.node.Updating():
		return fmt.Errorf("the daemon is updating the node to %s, and an update cannot be cancelled; wait until it is Done or Degraded", w.node.Desired())
	}
	return nil
}

func (w *workflow) availabilityProblem(ctx context.Context) error {
	// Once the daemon is acting on our reset, refusing would only leave it unwatched.
	if w.resuming && w.record.Triggered && w.node.Updating() {
		return nil
	}
	return w.Cluster.Admit(ctx, w.Snapshot, []mco.Node{w.node})
}

// recheck repeats, on fresh data, the checks whose answer can change while we
// wait for an answer, a Lease or a drain.
func (w *workflow) recheck(ctx context.Context) error {
	pool := w.pool
	if err := w.locate(ctx, w.node.Name); err != nil {
		return err
	}
	switch {
	case w.node.BootID() != w.record.BootID:
		if w.record.Triggered {
			return nil
		}
		return errors.New("the node has rebooted since the plan was made")
	case w.pool.Name != pool.Name || w.pool.Spec.Configuration.Name != pool.Spec.Configuration.Name || (pool.Spec.Paused && !w.pool.Spec.Paused):
		return fmt.Errorf("pool/%s has changed since the plan was made", pool.Name)
	}
	if err := w.inFlightProblem(); err != nil && !w.Skips("update-in-flight") {
		return err
	}
	w.Forget()
	for _, name := range restoredNames(w.restore) {
		if err := w.setsOffOthers(ctx, name); err != nil {
			return err
		}
	}
	if w.Skips("availability") {
		return nil
	}
	return w.availabilityProblem(ctx)
}
