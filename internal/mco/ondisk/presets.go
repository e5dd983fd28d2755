package ondisk

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// PresetGlobs find systemd's preset files. Of two with one name, the earlier counts.
var PresetGlobs = []string{
	"/etc/systemd/system-preset/*.preset", "/run/systemd/system-preset/*.preset",
	"/usr/local/lib/systemd/system-preset/*.preset", "/usr/lib/systemd/system-preset/*.preset",
}

// ignitionPresets is for the first boot alone: the daemon removes it when it starts.
const ignitionPresets = "/etc/systemd/system-preset/20-ignition.preset"

// PresetEnables says what `systemctl preset` does to a unit. It is not decided for one that the presets ignore.
func (d Disk) PresetEnables(unit string) (enable, decided bool) {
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
