package ondisk

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// Disk is what was seen on a node. A path that is not in Files does not exist.
type Disk struct {
	Files map[string]FileState
	// Units holds what `systemctl is-enabled` printed.
	Units map[string]string
	// Presets holds the text of each file that PresetGlobs find.
	Presets map[string]string
	// Pacemaker is set where that runs the kubelet, as on two nodes with fencing.
	Pacemaker bool
}

// NewDisk is an empty disk that can be filled.
func NewDisk() Disk {
	return Disk{Files: map[string]FileState{}, Units: map[string]string{}, Presets: map[string]string{}}
}

// FileState describes a path without following a link at it.
type FileState struct {
	Mode fs.FileMode
	// Checksum is set for a regular file.
	Checksum string
	// Resolved is where the path leads once every link is followed.
	Resolved string
}

// DifferenceKind says how a path differs from its config.
type DifferenceKind string

// The kinds of Difference.
const (
	Missing    DifferenceKind = "missing"
	Mode       DifferenceKind = "mode"
	Content    DifferenceKind = "content"
	Mask       DifferenceKind = "mask"
	Enablement DifferenceKind = "enablement"
	Preset     DifferenceKind = "preset"
)

// Difference is one way in which a disk departs from a config.
type Difference struct {
	Path string
	Kind DifferenceKind
	// Degrades says whether the daemon's validation fails on it.
	Degrades bool
	// Reason is in the daemon's words, where it has any.
	Reason string
}

// Compare lists every difference, where the daemon stops at the first.
func Compare(entries []Entry, disk Disk) []Difference {
	var differences []Difference
	for _, entry := range entries {
		note := func(kind DifferenceKind, format string, args ...any) {
			differences = append(differences, Difference{Path: entry.Path, Kind: kind, Degrades: entry.Validated, Reason: fmt.Sprintf(format, args...)})
		}
		file, exists := disk.Files[entry.Path]
		switch {
		case entry.Masked && !exists:
			note(Mask, "state validation: error while evaluation symlink for path %q: lstat %s: no such file or directory", entry.Path, entry.Path)
		case entry.Masked && file.Resolved != "/dev/null":
			note(Mask, "state validation: invalid unit masked setting. path: %q; expected: /dev/null; received: %s", entry.Path, file.Resolved)
		case entry.Masked, entry.EnablementOnly, entry.Optional && !exists:
		case !exists:
			note(Missing, "could not stat file %q: lstat %s: no such file or directory", entry.Path, entry.Path)
		default:
			if file.Mode != entry.Mode {
				note(Mode, "mode mismatch for file: %q; expected: %s; received: %s", entry.Path, describeMode(entry.Mode), describeMode(file.Mode))
			}
			if file.Mode.IsRegular() && file.Checksum != Checksum(entry.Contents) {
				note(Content, "content mismatch for file %q", entry.Path)
			}
		}
		differences = append(differences, disk.compareUnit(entry)...)
	}
	return differences
}

// compareUnit looks at what systemd makes of a unit, as opposed to its file.
func (d Disk) compareUnit(entry Entry) []Difference {
	state := d.Units[entry.Unit]
	enable, departs := d.departsFromPreset(entry)
	switch masks := d.strayMasks(entry); {
	case d.governs(entry) && contradicts(*entry.Enabled, state):
		reason := fmt.Sprintf("unit %q expected enabled=%t, but systemd reports %q", entry.Unit, *entry.Enabled, state)
		// The daemon drops systemctl's answer when that exits non-zero, as it does for a disabled or masked unit.
		return []Difference{{entry.Path, Enablement, entry.Validated && !entry.EnablementIgnored && !*entry.Enabled, reason}}
	case len(masks) > 0:
		return []Difference{{Path: entry.Path, Kind: Mask, Reason: fmt.Sprintf("%s is masked by %s, and the config does not mask it", entry.Unit, masks[0])}}
	case departs:
		reason := fmt.Sprintf("%s is %s, and the config leaves that to the OS's preset, which %ss it", entry.Unit, state, enablementVerb(enable))
		return []Difference{{Path: entry.Path, Kind: Preset, Reason: reason}}
	}
	return nil
}

// governs reports whether an entry decides if its unit is enabled on this disk.
func (d Disk) governs(entry Entry) bool {
	return entry.Enabled != nil && !entry.Masked && !d.PacemakerStarts(entry.Unit)
}

// Degrading reports whether the daemon's validation fails on any of the differences.
func Degrading(differences []Difference) bool {
	return slices.ContainsFunc(differences, func(d Difference) bool { return d.Degrades })
}

func describeMode(mode fs.FileMode) string {
	return fmt.Sprintf("%v/%d/%#o", mode, uint32(mode), uint32(mode))
}

func contradicts(enabled bool, state string) bool {
	if enabled {
		// What is enabled at runtime is not so after a reboot. A unit that the OS lacks is passed over, as by the daemon.
		return slices.Contains([]string{"disabled", "masked", "masked-runtime", "enabled-runtime"}, state)
	}
	return strings.HasPrefix(state, "enabled")
}

// Leftovers lists the paths that an abandoned update wrote and that no kept
// config has. The daemon never removes them: it does not know that they exist.
func Leftovers(abandoned []Entry, disk Disk, kept ...[]Entry) []string {
	wanted := map[string]bool{}
	for _, entry := range slices.Concat(kept...) {
		wanted[entry.Path] = wanted[entry.Path] || !entry.EnablementOnly
	}
	var paths []string
	for _, entry := range abandoned {
		file, exists := disk.Files[entry.Path]
		written := file.Checksum == Checksum(entry.Contents) && !entry.Masked && !entry.Optional && !entry.EnablementOnly
		if exists && written && !entry.Skipped && !wanted[entry.Path] {
			paths = append(paths, entry.Path)
		}
	}
	return paths
}
