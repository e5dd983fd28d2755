package ondisk

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// FormatVersion is the version of the agent's own records.
const FormatVersion = 1

// Versioned starts each of them.
type Versioned struct {
	FormatVersion int `json:"formatVersion"`
}

// ParseRecord reads one of them, and refuses a version that it does not know.
func ParseRecord[T any](name string, data []byte) (record T, err error) {
	var header Versioned
	if err := json.Unmarshal(data, &header); err != nil {
		return record, fmt.Errorf("reading %s: %w", name, err)
	}
	if header.FormatVersion != FormatVersion {
		return record, fmt.Errorf("%s is in format %d, and this release reads %d; use a newer oc mco", name, header.FormatVersion, FormatVersion)
	}
	return record, json.Unmarshal(data, &record)
}

// LastSaved is the record at LastSavedPath.
type LastSaved struct {
	Versioned
	ID string `json:"id"`
}

// SavedFiles is the manifest of a folder of saved files. A path has one entry
// for each state it was found in, oldest first.
type SavedFiles struct {
	Versioned
	Entries []SavedEntry `json:"entries"`
	// Units says whether each unit was enabled before that was changed.
	Units map[string]bool `json:"units,omitempty"`
}

// SavedEntry is one state of a path.
type SavedEntry struct {
	Path     string    `json:"path"`
	Type     SavedType `json:"type"`
	Mode     string    `json:"mode,omitempty"`
	UID      int       `json:"uid"`
	GID      int       `json:"gid"`
	Target   string    `json:"target,omitempty"`
	Checksum string    `json:"sha256,omitempty"`
	// Copy is where a file's contents are, relative to the manifest.
	Copy string `json:"copy,omitempty"`
}

// SavedType is what was at a path.
type SavedType string

// The values of SavedType.
const (
	SavedFile   SavedType = "file"
	SavedLink   SavedType = "link"
	SavedAbsent SavedType = "absent"
)

var savedID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// NewSavedID names a folder of saved files after a job and the time.
func NewSavedID(job string, now time.Time) string {
	return job + "-" + now.UTC().Format("20060102T150405.000Z")
}

// CheckSavedID fails for a name that could lead out of SavedDir.
func CheckSavedID(id string) error {
	if !savedID.MatchString(id) {
		return fmt.Errorf("%q cannot name a folder in %s", id, SavedDir)
	}
	return nil
}

// SavedPath is a folder of saved files, or a file in it.
func SavedPath(id string, names ...string) string {
	return path.Join(append([]string{SavedDir, id}, names...)...)
}

// ManifestPath is where a folder's SavedFiles is.
func ManifestPath(id string) string { return SavedPath(id, "manifest.json") }

var specialBits = map[fs.FileMode]uint64{fs.ModeSetuid: 0o4000, fs.ModeSetgid: 0o2000, fs.ModeSticky: 0o1000}

// Permissions converts the bits that chmod takes.
func Permissions(bits uint64) fs.FileMode {
	mode := fs.FileMode(bits & 0o777)
	for flag, bit := range specialBits {
		if bits&bit != 0 {
			mode |= flag
		}
	}
	return mode
}

// Octal spells a mode as chmod takes it.
func Octal(mode fs.FileMode) string {
	bits := uint64(mode.Perm())
	for flag, bit := range specialBits {
		if mode&flag != 0 {
			bits |= bit
		}
	}
	return fmt.Sprintf("%04o", bits)
}

// Latest gives the last state of each path, without the daemon's own files:
// putting those back would start an update.
func (s SavedFiles) Latest() (entries []SavedEntry) {
	for i, entry := range s.Entries {
		if !Bookkeeping(entry.Path) && !slices.ContainsFunc(s.Entries[i+1:], func(later SavedEntry) bool { return later.Path == entry.Path }) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Restore is the write that brings a file or link back, given the contents of its copy.
func (e SavedEntry) Restore(contents []byte) (Write, error) {
	write := Write{Path: e.Path, User: strconv.Itoa(e.UID), Group: strconv.Itoa(e.GID), Link: e.Target}
	if e.Type == SavedLink {
		return write, nil
	}
	bits, err := strconv.ParseUint(e.Mode, 8, 12)
	if err != nil || Checksum(contents) != e.Checksum {
		return write, fmt.Errorf("the saved copy of %s is missing or damaged", e.Path)
	}
	write.Mode, write.Contents = Permissions(bits), contents
	return write, nil
}
