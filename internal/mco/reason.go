package mco

import (
	"regexp"
	"slices"
	"strings"
)

var missingConfigReason = regexp.MustCompile(`machineconfig\.machineconfiguration\.openshift\.io \\*"([^"\\]+)\\*" not found|(?:missing MachineConfig|bootstrap generated MC) ([a-z0-9.-]+)`)

// ConfigMissingIn returns the config that a daemon's reason says it cannot find, or "".
func ConfigMissingIn(reason string) string {
	match := missingConfigReason.FindStringSubmatch(reason)
	if match == nil {
		return ""
	}
	return match[1] + match[2]
}

// WrongOSImage reports whether a reason says that another OS image is booted.
func WrongOSImage(reason string) bool { return strings.Contains(reason, "expected target osImageURL") }

// FailedValidation reports whether a reason comes from checking the disk,
// which the force file skips, as opposed to changing it.
func FailedValidation(reason string) bool {
	return WrongOSImage(reason) || slices.ContainsFunc([]string{
		"unexpected on-disk state", "content mismatch for file", "mode mismatch for file", "could not stat file",
		"state validation:", "expected enabled=", "missing expected kernel arguments",
	}, func(text string) bool { return strings.Contains(reason, text) })
}
