//go:build linux

package agent

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// run returns what a program of the host printed, even if it failed.
func run(program string, arguments ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(program, arguments...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %.500s", program, strings.Join(arguments, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(output)), err
}

func systemctl(arguments ...string) error {
	_, err := run("systemctl", arguments...)
	return err
}

func isActive(unit string) bool { return systemctl("is-active", "--quiet", unit) == nil }

// enablement ignores the exit code, which only repeats the answer.
func enablement(unit string) string {
	state, _ := run("systemctl", "is-enabled", "--", unit)
	return state
}

// pendingUnits keeps the units whose enablement is not yet as wanted.
func pendingUnits(wanted map[string]bool) map[string]bool {
	pending := maps.Clone(wanted)
	maps.DeleteFunc(pending, func(unit string, enabled bool) bool {
		state := enablement(unit)
		return (state == "enabled") == enabled && state != "enabled-runtime"
	})
	return pending
}

func setEnabled(unit string, enabled bool) error {
	if enabled {
		return systemctl("enable", "--no-reload", "--", unit)
	}
	err := systemctl("disable", "--no-reload", "--", unit)
	if err == nil && enablement(unit) == "enabled-runtime" {
		err = systemctl("disable", "--no-reload", "--runtime", "--", unit)
	}
	return err
}

// settleUnits goes on after a failure, since the other units may be the ones that matter.
func settleUnits(request ondisk.Request) (err error) {
	pending := pendingUnits(request.Units)
	for _, unit := range slices.Sorted(maps.Keys(pending)) {
		// Like the daemon, pass over a unit that this OS does not have.
		if state := enablement(unit); state != "" && state != "not-found" {
			err = errors.Join(err, setEnabled(unit, pending[unit]))
		}
	}
	for _, unit := range request.Preset {
		// The daemon too only tries.
		_ = systemctl("preset", "--no-reload", "--", unit)
	}
	if request.Reload {
		err = errors.Join(err, systemctl("daemon-reload"))
	}
	return err
}

// restartVitalUnits does not wait, since the caller may have come through one of them.
func restartVitalUnits() error {
	// This lifts a start limit, and fails for a unit that is not loaded.
	_ = systemctl(append([]string{"reset-failed"}, ondisk.VitalUnits...)...)
	return systemctl(append([]string{"restart", "--no-block"}, ondisk.VitalUnits...)...)
}

func shuttingDown() bool {
	state, _ := run("systemctl", "is-system-running")
	return state == "stopping"
}

// reboot fails only if the node stays up, since callers then undo their work.
// The shutdown may end systemctl before that has its answer.
func reboot() error {
	if shuttingDown() {
		return nil
	}
	if err := systemctl("reboot", "--no-block"); err != nil && !shuttingDown() {
		return err
	}
	return nil
}
