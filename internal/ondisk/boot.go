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

// BootBlockers says which VitalUnits will not start even after the daemon has
// rewritten the config, given what `systemctl is-enabled` says of them now.
func BootBlockers(config *ignition.Config, states map[string]string) []string {
	var blockers []string
	units := config.Units()
	for _, name := range VitalUnits {
		var unit ignition.Unit
		if i := slices.IndexFunc(units, func(u ignition.Unit) bool { return u.Name == name }); i >= 0 {
			unit = units[i]
		}
		// The runtime need not be enabled, since the kubelet pulls it in.
		switch enabledByConfig := unit.Enabled != nil && *unit.Enabled; {
		case unit.Mask != nil && *unit.Mask:
			blockers = append(blockers, fmt.Sprintf("the config masks %s; pick another config", name))
		case states[name] == "masked" && unit.Contents == "" && unit.Mask == nil:
			blockers = append(blockers, fmt.Sprintf("%s is masked, which the config does not undo; run %s on the node", name, advice.Local("sudo systemctl unmask {name}", name)))
		case name == KubeletUnit && unit.Enabled != nil && !enabledByConfig:
			blockers = append(blockers, fmt.Sprintf("the config disables %s; pick another config", name))
		case name == KubeletUnit && states[name] == "disabled" && !enabledByConfig:
			blockers = append(blockers, fmt.Sprintf("%s is disabled, which the config does not undo; run %s on the node", name, advice.Local("sudo systemctl enable {name}", name)))
		}
	}
	return blockers
}

// BootProblem joins the BootBlockers, less a mask that goes with the old config.
func BootProblem(old []Entry, config *ignition.Config, disk Disk) error {
	states := maps.Clone(disk.Units)
	if disk.LeftToPacemaker() {
		delete(states, KubeletUnit)
	}
	for _, entry := range old {
		if entry.Masked {
			delete(states, entry.Unit)
		}
	}
	blockers := BootBlockers(config, states)
	for _, unit := range config.Units() {
		enable, decided := disk.PresetEnables(unit.Name)
		if unit.Name == KubeletUnit && unit.Enabled == nil && decided && !enable && !disk.Pacemaker {
			blockers = append(blockers, "the config leaves "+KubeletUnit+" to the OS's preset, which disables it; pick another config")
		}
	}
	if len(blockers) > 0 {
		return errors.New("the node would not come back: " + strings.Join(blockers, "; "))
	}
	return nil
}
