//go:build linux

package agent

import (
	"fmt"
	"io/fs"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// save copies paths into the request's folder. It never
// overwrites an earlier copy, so a repeated request loses nothing.
func (h host) save(request ondisk.Request, paths []string, units map[string]bool) error {
	if err := ondisk.CheckSavedID(request.SaveAs); err != nil {
		return err
	}
	if _, err := h.privateDir(ondisk.StateDir); err != nil {
		return err
	}
	manifest, err := load[ondisk.SavedFiles](h, ondisk.ManifestPath(request.SaveAs))
	if err != nil {
		return err
	}
	manifest.Versioned = current
	for _, original := range paths {
		found, err := h.read(original)
		if err != nil {
			return err
		}
		entry, isNew := addEntry(&manifest, original, found)
		if isNew && entry.Copy != "" {
			if err := h.replace(ondisk.SavedPath(request.SaveAs, entry.Copy), ownFile(0o600, found.Data)); err != nil {
				return fmt.Errorf("saving %s: %w", original, err)
			}
		}
	}
	for unit, enabled := range units {
		if manifest.Units == nil {
			manifest.Units = map[string]bool{}
		}
		manifest.Units[unit] = !enabled
	}
	return store(h, ondisk.ManifestPath(request.SaveAs), manifest)
}

func addEntry(s *ondisk.SavedFiles, name string, found *item) (entry ondisk.SavedEntry, isNew bool) {
	entry = ondisk.SavedEntry{Path: name, Type: ondisk.SavedAbsent}
	if found != nil {
		entry.UID, entry.GID = found.UID, found.GID
		if found.Mode.Type() == fs.ModeSymlink {
			entry.Type, entry.Target = ondisk.SavedLink, string(found.Data)
		} else {
			entry.Type, entry.Mode, entry.Checksum = ondisk.SavedFile, ondisk.Octal(found.Mode), ondisk.Checksum(found.Data)
		}
	}
	versions, unchanged := 0, false
	for _, earlier := range s.Entries {
		if earlier.Path == name {
			earlier.Copy = ""
			unchanged = earlier == entry
			versions++
		}
	}
	if unchanged {
		return entry, false
	}
	if entry.Type == ondisk.SavedFile {
		entry.Copy = "files" + name
		if versions > 0 {
			entry.Copy = fmt.Sprintf("files.%d%s", versions+1, name)
		}
	}
	s.Entries = append(s.Entries, entry)
	return entry, true
}
