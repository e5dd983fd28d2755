//go:build linux

package agent

import (
	"bytes"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/ondisk"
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

// enablement ignores the exit code, which only repeats the answer.
func enablement(unit string) string {
	state, _ := run("systemctl", "is-enabled", "--", unit)
	return state
}

// pendingUnits keeps the units whose enablement is not yet as wanted.
func pendingUnits(wanted map[string]bool) map[string]bool {
	pending := maps.Clone(wanted)
	maps.DeleteFunc(pending, func(unit string, enabled bool) bool { return (enablement(unit) == "enabled") == enabled })
	return pending
}

func setEnabled(unit string, enabled bool) error {
	return systemctl(map[bool]string{true: "enable", false: "disable"}[enabled], "--no-reload", "--", unit)
}

func settleUnits(request ondisk.Request) error {
	pending := pendingUnits(request.Units)
	for _, unit := range slices.Sorted(maps.Keys(pending)) {
		// Like the daemon, pass over a unit that this OS does not have.
		if state := enablement(unit); state == "" || state == "not-found" {
			continue
		}
		if err := setEnabled(unit, pending[unit]); err != nil {
			return err
		}
	}
	if request.Reload {
		return systemctl("daemon-reload")
	}
	return nil
}

// restartVitalUnits does not wait, since the caller may have come through one of them.
func restartVitalUnits() error {
	// This lifts a start limit, and fails for a unit that is not loaded.
	_ = systemctl(append([]string{"reset-failed"}, ondisk.VitalUnits...)...)
	return systemctl(append([]string{"restart", "--no-block"}, ondisk.VitalUnits...)...)
}
