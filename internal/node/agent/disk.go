//go:build linux

package agent

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// readDisk is for the console what an inspection is for the plugin.
func readDisk(entries []ondisk.Entry) ondisk.Disk {
	disk := ondisk.NewDisk()
	_, err := os.Lstat(ondisk.CorosyncConfigPath)
	disk.Pacemaker = err == nil
	for _, unit := range ondisk.VitalUnits {
		disk.Units[unit] = enablement(unit)
	}
	for _, entry := range entries {
		if _, asked := disk.Units[entry.Unit]; entry.Unit != "" && !asked {
			disk.Units[entry.Unit] = enablement(entry.Unit)
		}
		if state, exists := fileState(entry.Path); exists {
			disk.Files[entry.Path] = state
		}
	}
	for _, name := range matches(ondisk.UnitGlobs) {
		if state, exists := fileState(name); exists && !state.Mode.IsDir() {
			disk.Files[name] = state
		}
	}
	for _, name := range matches(ondisk.DependencyGlobs) {
		if state, exists := fileState(name); exists && state.Mode.Type() != fs.ModeSymlink {
			disk.Files[name] = state
		}
	}
	for _, name := range matches(ondisk.PresetGlobs) {
		if text, err := os.ReadFile(name); err == nil {
			disk.Presets[name] = string(text)
		}
	}
	return disk
}

func matches(globs []string) (names []string) {
	for _, glob := range globs {
		found, _ := filepath.Glob(glob)
		names = append(names, found...)
	}
	return names
}

func fileState(name string) (state ondisk.FileState, exists bool) {
	info, err := os.Lstat(name)
	if err != nil {
		return state, false
	}
	state.Mode = info.Mode()
	if state.Resolved, _ = filepath.EvalSymlinks(name); info.Mode().IsRegular() {
		contents, _ := os.ReadFile(name)
		state.Checksum = ondisk.Checksum(contents)
	} else if info.Mode()&(fs.ModeDir|fs.ModeSymlink) == 0 {
		state.Mode = fs.ModeIrregular
	}
	return state, true
}
