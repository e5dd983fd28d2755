package reset

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

const otherConfigAdvice = "revert its source MachineConfig and then reset the node, or use --to-config"

// checkTarget asks whether this node can be brought to the target at all.
func (w *workflow) checkTarget(ctx context.Context) error {
	w.checkTargetPool()
	if !w.Snapshot.Captured.Configs {
		for _, check := range []string{"target", "target-hash", "same-release", "reconcilable", "will-apply", "keys-parse", "os-state", "will-boot", ondisk.UnitsCheck} {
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
		w.Check("old-config", fmt.Errorf("neither the cluster nor the disk says which config the node is on, so the daemon would apply no change of release, kernel type, extensions or SSH keys; "+
			"skip this check if you know that %s changes none of those, or else replace the machine", w.target.Name))
	default:
		w.Check("same-release", w.sameRelease(old, w.target))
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
	if err := w.checkUpdates(ctx); err != nil {
		return err
	}
	if w.mode == FirstBoot {
		w.checkFirstBoot(ctx)
	} else {
		w.Check("os-state", w.osProblem())
	}
	if !w.node.Ready() || w.disk.rescued != nil {
		w.Check("suspect-config", w.suspicion())
	}
	w.Check("will-boot", w.bootProblem())
	w.checkUnits(ctx)
	if reason := w.node.Reason(); w.node.Degraded() && w.node.DrainedFor(w.target.Name) && reason != "" && !mco.FailedValidation(reason) && mco.ConfigMissingIn(reason) == "" {
		w.Warnf("The daemon is already failing to apply this very config, and may fail again. If the config is at fault, %s. Its error is: %s", otherConfigAdvice, reason)
	}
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

func (w *workflow) sameRelease(old, target *mco.Config) error {
	from, to, same := ondisk.Releases(ondisk.OriginOf(old.Annotations, old.Spec.OSImageURL), ondisk.OriginOf(target.Annotations, target.Spec.OSImageURL))
	if same || old.Name == target.Name {
		return nil
	}
	return fmt.Errorf("the node is on release %s and %s is of %s, and a reset never crosses releases; run %s, then unpause its pool so that the operator does the upgrade",
		from, target.Name, to, w.Advice().MCO("reset node/{name} --to-config={name} --skip-check=upgrade", w.node.Name, old.Name))
}

// osProblem finds what the force file cannot mend, before a reboot is spent on it.
func (w *workflow) osProblem() error {
	if !w.disk.read {
		return plan.ErrNeedsNode
	}
	old := cmp.Or(w.disk.old, w.target)
	if mco.WrongOSImage(w.node.Reason()) && mco.ReleaseBefore(w.target.Release(), "4.14") && old.Spec.OSImageURL == w.target.Spec.OSImageURL {
		return fmt.Errorf("the wrong OS image is booted, and before 4.14 the daemon does not correct that; on the node run %s, and then reset it",
			advice.Local("sudo rpm-ostree rebase --experimental ostree-unverified-registry:{text}", w.target.Spec.OSImageURL))
	}
	missing := ondisk.MissingKernelArguments(w.node.KernelArgumentsFrom(w.target), w.disk.cmdline)
	if len(missing) == 0 || !slices.Equal(old.Spec.KernelArguments, w.target.Spec.KernelArguments) {
		return nil
	}
	return fmt.Errorf("the node booted without the kernel arguments %s and the daemon applies those only when the config changes; "+
		"add each on the node with rpm-ostree kargs, then drain and reboot it. For a Degraded node, %s gives those commands",
		strings.Join(missing, " "), w.Advice().MCO("doctor node/{name}", w.node.Name))
}

// bootProblem finds a node that runs now and would not come back from the reboot.
func (w *workflow) bootProblem() error {
	if !w.disk.read {
		return plan.ErrNeedsNode
	}
	config, err := w.target.Ignition()
	if err != nil {
		return err
	}
	return ondisk.BootProblem(entriesOf(w.disk.old), config, w.disk.vital)
}

func (w *workflow) checkPaths(ctx context.Context) {
	s, err := w.survey(ctx)
	if err == nil {
		err = w.planKeys(s.reading)
	}
	w.Check("paths", err)
	edited := slices.DeleteFunc(s.edited, ondisk.Skipped)
	if len(edited) > 0 {
		w.Warnf("These differ from the config, and will be saved and then overwritten: %s.", mco.ListNames(edited))
	}
	if credentials := ondisk.EditedCredentials(edited, s.Disk, s.old, s.wanted); len(credentials) > 0 {
		w.Risk("credentials", fmt.Sprintf("%s: %s %s says how to keep it.", w.node.Name, ondisk.CredentialsWarning(credentials),
			w.Advice().MCO("drift node/{name} --dry-run --adopt={path...}", append([]string{w.node.Name}, credentials...)...)))
	}
	if len(w.record.Leftovers) > 0 {
		w.Warnf("An abandoned update left these behind, and they will be saved and then removed: %s.", mco.ListNames(slices.Sorted(maps.Keys(w.record.Leftovers))))
	}
	if changes := s.rewrite().Describe(); w.reviving() && len(changes) > 0 {
		w.Notef("The agent will %s.", mco.ListNames(changes))
	}
}
