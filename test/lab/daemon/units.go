package daemon

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// writeUnits enables every unit in one call at the end. One that cannot be enabled fails
// the call, and leaves those that were rewritten disabled.
func writeUnits(units []ignition.Unit) error {
	var enable, disable []string
	for _, unit := range units {
		known := unit.Contents != "" || exists(unitDir+unit.Name) || exists("/usr/lib/systemd/system/"+unit.Name)
		if err := writeUnit(unit); err != nil {
			return fmt.Errorf("daemon could not write systemd unit: %w", err)
		}
		switch {
		case unit.Enabled == nil:
			preset(unit.Name)
		case known && *unit.Enabled:
			enable = append(enable, unit.Name)
		case known:
			disable = append(disable, unit.Name)
		}
	}
	if output, err := systemctl("enable", enable...); err != nil {
		return fmt.Errorf("error enabling units: %s", output)
	}
	if output, err := systemctl("disable", disable...); err != nil {
		return fmt.Errorf("error disabling unit: %s", output)
	}
	return nil
}

func writeUnit(unit ignition.Unit) error {
	for _, dropin := range unit.Dropins {
		path := dropinPath(unit, dropin)
		var err error
		if dropin.Contents == "" {
			err = remove(path)
		} else {
			err = writeFile(path, []byte(dropin.Contents), 0o644)
		}
		if err != nil {
			return err
		}
	}
	path := unitDir + unit.Name
	switch {
	case masked(unit):
		return errors.Join(remove(path), os.Symlink("/dev/null", path))
	case unit.Contents != "":
		if isEnabled(unit.Name) == "enabled" {
			if output, err := systemctl("disable", unit.Name); err != nil {
				return fmt.Errorf("disabling %s failed: %w (output: %s)", unit.Name, err, output)
			}
		}
		return writeFile(path, []byte(unit.Contents), 0o644)
	case unit.Mask != nil:
		return remove(path)
	}
	return nil
}

func masked(unit ignition.Unit) bool { return unit.Mask != nil && *unit.Mask }

func dropinPath(unit ignition.Unit, dropin ignition.Dropin) string {
	return unitDir + unit.Name + ".d/" + dropin.Name
}

// preset may fail: the real daemon only logs that.
func preset(unit string) { _, _ = systemctl("preset", unit) }

// isEnabled is "" for a disabled or masked unit, because the daemon drops the answer of a command that exits non-zero.
func isEnabled(unit string) string {
	output, err := exec.Command("systemctl", "is-enabled", unit).Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(output))
}

func systemctl(verb string, units ...string) ([]byte, error) {
	if len(units) == 0 {
		return nil, nil
	}
	return exec.Command("systemctl", append([]string{verb}, units...)...).CombinedOutput()
}
