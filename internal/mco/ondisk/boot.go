package ondisk

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// KubeletUnit starts the daemon, whose program, container and DaemonSet are named DaemonName.
const (
	KubeletUnit = "kubelet.service"
	DaemonName  = "machine-config-daemon"
)

// VitalUnits have to start for a node to come back from a reboot.
var VitalUnits = []string{"crio.service", KubeletUnit}

// VitalLogs shows why they do not.
var VitalLogs = advice.Local("sudo journalctl -b -u crio -u kubelet")

// StopsBoot reports one of the VitalUnits that will not start. The runtime need not be enabled, since the kubelet pulls it in.
func (d Disk) StopsBoot(unit string) bool {
	return (d.Units[unit] == "masked" && slices.Contains(VitalUnits, unit)) || (unit == KubeletUnit && d.leftOutOfBoot(unit))
}

// leftOutOfBoot reports a unit that neither its links nor pacemaker will start in the next boot.
func (d Disk) leftOutOfBoot(unit string) bool {
	return (d.Units[unit] == "disabled" || d.Units[unit] == "enabled-runtime") && !d.PacemakerStarts(unit)
}

// RebootProblem says why a node with these entries may not come back if it is rebooted as it is.
// A failed update disables every unit, and the kubelet is of no use without those that set up the network.
func (d Disk) RebootProblem(entries []Entry) error {
	var down []string
	for _, unit := range VitalUnits {
		if d.Units[unit] == "" {
			return fmt.Errorf("%w %s is enabled", ErrUnitsUnread, unit)
		} else if d.StopsBoot(unit) {
			down = append(down, unit+" is "+d.Units[unit])
		}
	}
	for _, entry := range UnitsOf(entries) {
		switch {
		case !entry.enables() || entry.Masked || slices.Contains(VitalUnits, entry.Unit):
		case d.UnitUnread(entry):
			return fmt.Errorf("%w %s is enabled", ErrUnitsUnread, entry.Unit)
		case d.leftOutOfBoot(entry.Unit):
			down = append(down, entry.Unit+" is "+d.Units[entry.Unit])
		}
	}
	return problemOf("", down, ", ")
}

// problemOf is one error for several reasons, or nil for none.
func problemOf(summary string, reasons []string, separator string) error {
	if len(reasons) == 0 {
		return nil
	}
	return errors.New(summary + strings.Join(reasons, separator))
}

// ErrUnitsUnread is the RebootProblem that no repair can fix.
var ErrUnitsUnread = errors.New("systemctl does not say whether")

// BootBlockers says which VitalUnits will not start even after the daemon has
// rewritten the config, given what `systemctl is-enabled` says of them now.
func BootBlockers(config *ignition.Config, disk Disk) []string {
	var blockers []string
	units := config.Units()
	for _, name := range VitalUnits {
		var unit ignition.Unit
		if i := slices.IndexFunc(units, func(u ignition.Unit) bool { return u.Name == name }); i >= 0 {
			unit = units[i]
		}
		state, stops := disk.Units[name], disk.StopsBoot(name)
		const notUndone = "%s is %s, and the config does not change that; run %s on the node"
		switch enabledByConfig := unit.Enabled != nil && *unit.Enabled; {
		case unit.Mask != nil && *unit.Mask:
			blockers = append(blockers, fmt.Sprintf("the config masks %s; pick another config", name))
		case stops && state == "masked" && unit.Contents == "" && unit.Mask == nil:
			blockers = append(blockers, fmt.Sprintf(notUndone, name, state, advice.Local("sudo systemctl unmask {name}", name)))
		case name == KubeletUnit && unit.Enabled != nil && !enabledByConfig:
			blockers = append(blockers, fmt.Sprintf("the config disables %s; pick another config", name))
		case stops && state != "masked" && !enabledByConfig:
			blockers = append(blockers, fmt.Sprintf(notUndone, name, state, advice.Local("sudo systemctl enable {name}", name)))
		}
	}
	return blockers
}

// BootProblem joins the BootBlockers, less a mask that goes with the old config.
func BootProblem(old []Entry, config *ignition.Config, disk Disk) error {
	disk.Units = maps.Clone(disk.Units)
	for _, entry := range old {
		if entry.Masked {
			delete(disk.Units, entry.Unit)
		}
	}
	blockers := BootBlockers(config, disk)
	for _, unit := range config.Units() {
		enable, decided := disk.presetEnables(unit.Name)
		if unit.Name == KubeletUnit && unit.Enabled == nil && decided && !enable && !disk.PacemakerStarts(unit.Name) {
			blockers = append(blockers, "the config leaves "+KubeletUnit+" to the OS's preset, which disables it; pick another config")
		}
	}
	return problemOf("the node would not come back: ", blockers, "; ")
}

// CorosyncConfigPath is written when the etcd operator hands the kubelet of a
// two-node cluster with fencing to pacemaker. It then disables the unit.
const CorosyncConfigPath = "/etc/corosync/corosync.conf"

// PacemakerStarts reports a unit whose enablement is up to pacemaker and its tools, whatever the config says.
func (d Disk) PacemakerStarts(unit string) bool {
	return d.Pacemaker && (unit == KubeletUnit || unit == "corosync.service" || unit == "pacemaker.service")
}

// LeftToPacemaker reports a kubelet that is disabled for that reason.
func (d Disk) LeftToPacemaker() bool { return d.Pacemaker && d.Units[KubeletUnit] == "disabled" }

// RestartProblem says why CRI-O and the kubelet may not be stopped or restarted.
func (d Disk) RestartProblem() error {
	if !d.Pacemaker {
		return nil
	}
	return errors.New("this restarts the kubelet, which pacemaker runs here, and pacemaker fences a node whose kubelet fails to stop; " +
		"put the node in pacemaker's maintenance mode, and only then skip this check")
}
