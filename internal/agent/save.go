//go:build linux

package agent

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"

	"github.com/oc-mco/oc-mco/internal/ondisk"
)

// savedFiles is the manifest.json of a folder of saved files. A path has one
// entry for each state it was found in, oldest first.
type savedFiles struct {
	versioned
	Entries []savedEntry `json:"entries"`
}

type savedEntry struct {
	Path string `json:"path"`
	// Type is file, link, or absent for a path that did not exist.
	Type     string `json:"type"`
	Mode     string `json:"mode,omitempty"`
	UID      int    `json:"uid"`
	GID      int    `json:"gid"`
	Target   string `json:"target,omitempty"`
	Checksum string `json:"sha256,omitempty"`
	// Copy is where a file's contents are, relative to the manifest.
	Copy string `json:"copy,omitempty"`
}

var folderName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// save copies paths into a folder and returns those that exist. It never
// overwrites an earlier copy, so a repeated request loses nothing.
func (h host) save(name string, paths []string) ([]string, error) {
	if !folderName.MatchString(name) {
		return nil, fmt.Errorf("%q cannot name a folder of saved files", name)
	}
	if _, err := h.privateDir(ondisk.StateDir); err != nil {
		return nil, err
	}
	folder := path.Join(ondisk.SavedDir, name)
	manifestPath := path.Join(folder, "manifest.json")
	manifest, err := load[savedFiles](h, manifestPath)
	if err != nil {
		return nil, err
	}
	manifest.FormatVersion = formatVersion
	var saved []string
	for _, original := range paths {
		found, err := h.read(original)
		if err != nil {
			return nil, err
		}
		if found != nil && !slices.Contains(saved, original) {
			saved = append(saved, original)
		}
		entry, isNew := manifest.add(original, found)
		if isNew && entry.Copy != "" {
			if err := h.replace(path.Join(folder, entry.Copy), ownFile(0o600, found.Data)); err != nil {
				return nil, fmt.Errorf("saving %s, so nothing was changed: %w", original, err)
			}
		}
	}
	return saved, store(h, manifestPath, manifest)
}

func (s *savedFiles) add(name string, found *item) (entry savedEntry, isNew bool) {
	entry = savedEntry{Path: name, Type: "absent"}
	if found != nil {
		entry.UID, entry.GID = found.UID, found.GID
		if found.Mode.Type() == fs.ModeSymlink {
			entry.Type, entry.Target = "link", string(found.Data)
		} else {
			entry.Type, entry.Mode, entry.Checksum = "file", octal(found.Mode), ondisk.Checksum(found.Data)
		}
	}
	versions := 0
	for _, earlier := range s.Entries {
		if earlier.Copy = ""; earlier == entry {
			return entry, false
		} else if earlier.Path == name {
			versions++
		}
	}
	if entry.Type == "file" {
		entry.Copy = "files" + name
		if versions > 0 {
			entry.Copy = fmt.Sprintf("files.%d%s", versions+1, name)
		}
	}
	s.Entries = append(s.Entries, entry)
	return entry, true
}

func octal(mode fs.FileMode) string {
	bits := uint32(mode.Perm())
	for flag, bit := range map[fs.FileMode]uint32{fs.ModeSetuid: 0o4000, fs.ModeSetgid: 0o2000, fs.ModeSticky: 0o1000} {
		if mode&flag != 0 {
			bits |= bit
		}
	}
	return fmt.Sprintf("%04o", bits)
}
