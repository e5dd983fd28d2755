package ondisk

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/pkg/ignition"
)

const (
	runtimeUnitDir = "/run/systemd/system"
	// imageUnitDir is UnitDir as the OS image ships it.
	imageUnitDir = "/usr" + UnitDir
)

// What has to be read of a disk, beside the entries' own paths, to judge its units.
var (
	// UnitGlobs find masks and aliases. Folders do not count.
	UnitGlobs = []string{UnitDir + "/*", runtimeUnitDir + "/*", imageUnitDir + "/*"}
	// DependencyGlobs find what stands where systemctl makes a link. Links do not count.
	DependencyGlobs = []string{UnitDir + "/*.wants/*", UnitDir + "/*.requires/*", UnitDir + "/*.upholds/*"}
)

func filter[T any](all []T, keep func(T) bool) (kept []T) {
	for _, one := range all {
		if keep(one) {
			kept = append(kept, one)
		}
	}
	return kept
}

// UnitsOf keeps the entries that are units, without their drop-ins.
func UnitsOf(entries []Entry) []Entry {
	return filter(entries, func(e Entry) bool { return e.Unit != "" })
}

// enables reports a unit that the config enables.
func (e Entry) enables() bool { return e.Enabled != nil && *e.Enabled }

// templateOf turns getty@tty1.service into getty@.service, and leaves other names.
func templateOf(unit string) string {
	if prefix, _, found := strings.Cut(unit, "@"); found {
		return prefix + "@" + path.Ext(unit)
	}
	return unit
}

// defines reports whether a file has the name of a unit, or of its template.
func defines(file, unit string) bool {
	return path.Base(file) == unit || path.Base(file) == templateOf(unit)
}

var enablementCommand = regexp.MustCompile(`systemctl\s+(-\S+\s+)*(enable|disable|reenable|mask)\b`)

// markIndirect finds the units that a config sets up by other means than their own
// fields. The network operator enables ipsec.service from another unit, for one.
func markIndirect(entries []Entry, config *ignition.Config) {
	var scripts [][]byte
	var also []string
	placed := config.Links()
	for _, entry := range entries {
		if bytes.Contains(entry.Contents, []byte("systemctl")) && enablementCommand.Match(entry.Contents) {
			scripts = append(scripts, entry.Contents)
		}
		if entry.Enabled != nil {
			also = append(also, installOf(entry, entries).values["Also"]...)
		}
		if entry.Unit == "" || entry.Masked {
			placed = append(placed, entry.Path)
		}
	}
	for i, entry := range entries {
		if entry.Unit == "" || entry.Masked {
			continue
		}
		named := func(script []byte) bool {
			name := regexp.QuoteMeta(strings.TrimSuffix(entry.Unit, ".service"))
			return regexp.MustCompile(`(^|[\s"'=])` + name + `(\.service)?($|[\s"';])`).Match(script)
		}
		linked := func(name string) bool { return path.Dir(path.Dir(name)) == UnitDir && path.Base(name) == entry.Unit }
		entries[i].Indirect = slices.Contains(also, entry.Unit) || slices.ContainsFunc(scripts, named) || slices.ContainsFunc(placed, linked)
		entries[i].Placed = slices.Contains(placed, entry.Path) || slices.Contains(placed, path.Join(UnitDir, templateOf(entry.Unit)))
	}
}

// masks is true of an empty file as well as of a link to /dev/null.
func (f FileState) masks() bool {
	return f.Resolved == "/dev/null" || (f.Mode.IsRegular() && f.Checksum == Checksum(nil))
}

// strayMasks lists the files that mask a unit of the OS although the config does not.
// The daemon neither sees them nor, unless the config has mask: false, removes them.
func (d Disk) strayMasks(entry Entry) (paths []string) {
	if !entry.EnablementOnly || entry.Placed || (entry.Indirect && !entry.enables() && !entry.Unmasked) {
		return nil
	}
	for _, name := range slices.Compact([]string{entry.Unit, templateOf(entry.Unit)}) {
		shipped := d.Files[path.Join(imageUnitDir, name)].masks() && !entry.enables() && !entry.Unmasked
		for _, file := range []string{path.Join(UnitDir, name), path.Join(runtimeUnitDir, name)} {
			if d.Files[file].masks() && !shipped {
				paths = append(paths, file)
			}
		}
	}
	return paths
}

// followsPreset reports a unit that the daemon hands to `systemctl preset`, and that nothing else decides on.
func (d Disk) followsPreset(entry Entry) bool {
	return entry.Unit != "" && entry.Enabled == nil && !entry.Masked && !entry.Indirect && !d.PacemakerStarts(entry.Unit)
}

// departsFromPreset also gives the preset. It never asks for one of the VitalUnits to be disabled.
func (d Disk) departsFromPreset(entry Entry) (enable, departs bool) {
	// The presets of a template name its instances, which is beyond presetEnables.
	if !d.followsPreset(entry) || len(d.Presets) == 0 || strings.Contains(entry.Unit, "@") {
		return false, false
	}
	enable, decided := d.presetEnables(entry.Unit)
	if enable {
		return true, d.Units[entry.Unit] == "disabled"
	}
	return false, decided && d.Units[entry.Unit] == "enabled" && !slices.Contains(VitalUnits, entry.Unit)
}

// mayPreset is false where a preset could disable one of the VitalUnits.
func (d Disk) mayPreset(unit string) bool {
	enable, _ := d.presetEnables(unit)
	return !slices.Contains(VitalUnits, unit) || (enable && len(d.Presets) > 0)
}

// UnitDifferences keeps those in masks and enablement.
func UnitDifferences(differences []Difference) []Difference {
	return filter(differences, func(d Difference) bool { return d.Kind == Mask || d.Kind == Enablement || d.Kind == Preset })
}

// RepairUnits is the request that puts masks and enablement right, and writes no unit's contents.
func RepairUnits(entries []Entry, disk Disk) Request {
	units := filter(UnitsOf(entries), func(e Entry) bool { return len(UnitDifferences(Compare([]Entry{e}, disk))) > 0 })
	request := Repair(units, disk)
	request.Write = slices.DeleteFunc(request.Write, func(write Write) bool { return write.Link == "" })
	return request
}

// UnitsProblem fails unless every unit is known to be masked and enabled as the entries have it.
func UnitsProblem(entries []Entry, disk Disk) error {
	var reasons []string
	for _, entry := range UnitsOf(entries) {
		if disk.UnitUnread(entry) {
			reasons = append(reasons, "systemctl does not say whether "+entry.Unit+" is enabled")
		}
		for _, difference := range UnitDifferences(Compare([]Entry{entry}, disk)) {
			reasons = append(reasons, DescribeUnit(entry, difference, disk))
		}
	}
	return problemOf("", reasons, "; ")
}

// UnitUnread reports that systemctl gave no answer, since systemd knows of every unit whose file is in place.
func (d Disk) UnitUnread(entry Entry) bool {
	return entry.Enabled != nil && !entry.EnablementOnly && d.Units[entry.Unit] == "" && d.Files[entry.Path].Checksum == Checksum(entry.Contents)
}

// DescribeUnit puts one of the UnitDifferences in plain words.
func DescribeUnit(entry Entry, difference Difference, disk Disk) string {
	text := difference.Reason
	switch {
	case entry.Masked:
		text = "the config masks " + entry.Unit + ", and the node does not"
	case difference.Kind == Enablement:
		text = fmt.Sprintf("%s is %s, and the config %ss it", entry.Unit, disk.Units[entry.Unit], enablementVerb(entry.enables()))
	}
	if disk.StopsBoot(entry.Unit) {
		text += ", so the node would not come back from a reboot"
	}
	return text
}

// systemctlAnswered tells a unit that does not exist, of which older versions print nothing, from a broken systemctl.
func (d Disk) systemctlAnswered() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(d.Units)), func(state string) bool { return state != "" })
}

// PresetGlobs find systemd's preset files. Of two with one name, the earlier counts.
var PresetGlobs = []string{
	"/etc/systemd/system-preset/*.preset", "/run/systemd/system-preset/*.preset",
	"/usr/local/lib/systemd/system-preset/*.preset", "/usr/lib/systemd/system-preset/*.preset",
}

// ignitionPresets is for the first boot alone: the daemon removes it when it starts.
const ignitionPresets = "/etc/systemd/system-preset/20-ignition.preset"

// presetEnables says what `systemctl preset` does to a unit. It is not decided for one that the presets ignore.
func (d Disk) presetEnables(unit string) (enable, decided bool) {
	byName := map[string]string{}
	for _, glob := range slices.Backward(PresetGlobs) {
		for file, text := range d.Presets {
			if path.Dir(file) == path.Dir(glob) && file != ignitionPresets {
				byName[path.Base(file)] = text
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		for line := range strings.Lines(byName[name]) {
			words := strings.Fields(line)
			if len(words) < 2 || !slices.Contains([]string{"enable", "disable", "ignore"}, words[0]) {
				continue
			}
			// A backslash is part of a unit's name, and [!a] is how the C library negates.
			if matches, _ := path.Match(strings.NewReplacer(`\`, `\\`, "[!", "[^").Replace(words[1]), unit); matches {
				return words[0] == "enable", words[0] != "ignore"
			}
		}
	}
	return true, true
}
