package reset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/restore/missingconfig"
)

const drainLosses = ", deleting unmanaged pods and emptyDir data"

// action is a kind of step, which the driver knows how to do.
type action int

const (
	saveFiles action = iota
	drainNode
	pausePool
	armFirstBoot
	guardUnits
	setDesiredConfig
	restoreConfig
	repairCurrentConfig
	reviveNode
	awaitRevival
	drainRevived
	rebootNode
	verifyNode
)

type step struct {
	action      action
	description string
	// config is for restoreConfig.
	config *missingconfig.Finding
}

// decision is what a reset will do, and what the user is told about it.
type decision struct {
	title           string
	notes, warnings []string
	// effect is empty if the plan starts no reboot.
	effect plan.Effect
	steps  []step
}

func (d *decision) notef(format string, args ...any) {
	d.notes = append(d.notes, fmt.Sprintf(format, args...))
}

func (d *decision) warnf(format string, args ...any) {
	d.warnings = append(d.warnings, fmt.Sprintf(format, args...))
}

func (d *decision) add(action action, description string) {
	d.steps = append(d.steps, step{action: action, description: description})
}

// decide gives no steps if there is no target. The checks may still refuse those that it gives.
func decide(f *facts) decision {
	d := decision{title: "Reset node/" + f.node.Name}
	if f.watchOnly {
		d.notef("The reboot of an interrupted reset (%s) to %s has started. This run only waits and verifies.", f.record.ID, f.record.Target)
	} else {
		d.describeTarget(f)
		if f.target == nil {
			return d
		}
		d.describeDisk(f)
		d.addPreparation(f)
		d.addUpdate(f)
	}
	d.add(verifyNode, "Verify a new boot ID, Ready, Done, enabled units and no drift")
	return d
}

func (d *decision) describeTarget(f *facts) {
	if damage := f.node.Damage(); damage != nil {
		d.notef("The reset writes the node's config annotations again, since %v.", damage)
	}
	if f.targetName != "" {
		d.title += " to " + f.targetName
		d.notef("%s is %s.", f.targetName, f.targetWhy)
	}
	if f.image != "" {
		d.notef("Its layered image is %s.", f.image)
	}
	current := f.node.Current()
	if f.repoint != "" && (current == "" || advice.IsName(current)) {
		d.notef("The currentConfig annotation (%s) names no config that exists or can safely be restored.", cmp.Or(current, "absent"))
	}
	if f.old != nil && f.old.Name != current {
		d.notef("The disk says %s where the annotation says %q. The daemon goes by the disk.", f.old.Name, mco.NameOrDamaged(current))
	}
	if f.resuming {
		d.notef("This carries on from an interrupted reset (%s).", f.record.ID)
	}
}

func (d *decision) describeDisk(f *facts) {
	reason := f.node.Reason()
	if f.node.Degraded() && f.node.DrainedFor(f.target.Name) && reason != "" && !failedBeforeUpdate(reason) {
		d.warnf("The daemon is already failing to apply this config, and may fail again. If the config is at fault, %s. Its error is: %s",
			otherConfigAdvice, reason)
	}
	if f.firstBoot.changesOS {
		d.warnf("The OS image or kernel arguments will change, for which the first-boot service reboots the node a second time.")
	}
	if changes := ondisk.RepairUnits(f.units.Target, f.units.Disk).Describe(); len(changes) > 0 {
		d.warnf("Units are not masked or enabled as the config has them, so the reset will %s.", mco.ListNames(changes))
	}
	if f.survey.Reading == nil {
		return
	}
	for _, file := range f.survey.editedKeys {
		if f.survey.targetHasKeys {
			d.warnf("%s will be saved, and the config's SSH keys put back: %s.", file.Path, file)
		} else {
			d.warnf("%s stays, since the config has no SSH key to put in its place: %s.", file.Path, file)
		}
	}
	if edited := f.survey.overwritten(); len(edited) > 0 {
		d.warnf("These differ from the config, and will be saved and then overwritten: %s.", mco.ListNames(edited))
	}
	if leftovers := slices.Sorted(maps.Keys(f.record.Leftovers)); len(leftovers) > 0 {
		d.warnf("An abandoned update left these behind, and they will be saved and then removed: %s.", mco.ListNames(leftovers))
	}
	if changes := f.rewrite(f.survey).Describe(); f.reviving() && len(changes) > 0 {
		d.notef("The agent will %s.", mco.ListNames(changes))
	}
}

// failedBeforeUpdate reports an error that the daemon meets before it writes anything.
func failedBeforeUpdate(reason string) bool {
	return mco.FailedValidation(reason) || mco.ConfigMissingIn(reason) != ""
}

// addPreparation adds the steps that every mode has.
func (d *decision) addPreparation(f *facts) {
	name, pool := f.node.Name, f.pool.Name
	d.effect = plan.DrainAndReboot
	d.add(saveFiles, "Save the node's currentconfig and edited files in "+f.record.SavedTo())
	switch {
	case f.onlyMaster():
		d.effect = plan.RebootOnly
		d.warnf("This is the only control-plane node, so it is not drained, and the API will go away until it is back.")
	case f.node.Ready():
		d.add(drainNode, "Cordon and drain "+name+drainLosses)
	default:
		d.add(drainNode, "Cordon "+name+", whose pods cannot be evicted while it is NotReady")
	}
	if f.record.Cordon == state.ByAdmin {
		d.warnf("%s was cordoned by hand. The daemon uncordons it when it finishes, and the reset then cordons it again.", name)
	}
	if f.pool.Spec.Paused {
		d.notef("pool/%s is paused, and stays paused.", pool)
	}
	if f.mustPause() {
		d.warnf("pool/%s stays paused. Unpausing it sends the node to the pool's target again, so revert the source MachineConfig first.", pool)
		if mco.ReleaseBefore(f.target.Release(), "4.13") {
			d.warnf("On 4.12 a paused pool also holds back the rotation of the kubelet's CA.")
		}
		d.add(pausePool, "Pause pool/"+pool+", so that the operator does not send the node back")
	}
}

// addUpdate orders the work for a daemon that retries all the time and acts on whatever
// it finds: nothing that it can act on exists until desiredConfig names the target.
func (d *decision) addUpdate(f *facts) {
	if f.mode == FirstBoot {
		d.title += ", by a first boot"
		d.add(armFirstBoot, "In one unit on the node: stop the kubelet and the daemon, write "+ondisk.IgnitionConfigPath+
			", point the annotations at the config, enable its units, remove stale files, create "+ondisk.FirstBootFlagPath+" and reboot")
		return
	}
	// The guard comes first, since a new desiredConfig can start an update too.
	d.add(guardUnits, "Install "+ondisk.GuardUnit+" for the next boot, in case a failed update leaves the kubelet disabled")
	desired := "Set desiredConfig to " + f.target.Name
	if f.node.Desired() == f.target.Name {
		desired = "Keep desiredConfig at " + f.target.Name
	}
	if f.image != f.node.DesiredImage() {
		desired += ", with desiredImage " + cmp.Or(mco.ShortImage(f.image), "removed") + " in the same patch"
	}
	if f.repoint != "" {
		desired += ", and point currentConfig at " + f.repoint
	}
	d.add(setDesiredConfig, desired)
	// A restored config unblocks the daemon at once, and so does a revival. Neither may find the old desiredConfig.
	for _, finding := range f.restore {
		d.steps = append(d.steps, step{restoreConfig, "Restore " + finding.Name + " from " + finding.Source, finding})
	}
	if f.disk.damaged {
		d.add(repairCurrentConfig, "Replace the damaged "+ondisk.CurrentConfigPath)
	}
	if f.reviving() {
		d.notef("The daemon cannot do the work yet (%v), so the agent brings it back first.", f.daemonDown)
		d.add(reviveNode, "Have the agent write the config's files and units, and restart CRI-O and the kubelet")
		d.add(awaitRevival, "Wait for Ready and the daemon")
		if !f.node.Ready() && !f.onlyMaster() {
			d.add(drainRevived, "Drain "+f.node.Name+drainLosses)
		}
	}
	d.add(rebootNode, "Have the daemon rewrite every file and reboot once, with the force file if it does not start by itself")
}
