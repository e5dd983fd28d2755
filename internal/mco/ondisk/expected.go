package ondisk

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"

	"github.com/oc-mco/oc-mco/pkg/ignition"
)

const unitMode fs.FileMode = 0o644

// Entry is what a config demands of one path.
type Entry struct {
	Path     string
	Contents []byte
	Mode     fs.FileMode
	// User and Group are "" for root.
	User, Group string
	// Optional marks an empty drop-in, which the daemon does not write.
	Optional bool
	// Masked demands a link to /dev/null in place of contents.
	Masked bool
	// Unit is set for a unit, and Enabled where the config says either way.
	Unit    string
	Enabled *bool
	// EnablementOnly marks a unit whose file the config leaves to the OS, as when it only adds a drop-in.
	EnablementOnly bool
	// Unmasked is set for mask: false.
	Unmasked bool
	// Indirect marks a unit that a script, a link or another unit of the config may enable or mask.
	Indirect bool
	// Placed marks a unit whose file, or whose template's, is a file, link or mask of the config.
	Placed bool
	// Validated is false where the daemon does not look.
	Validated bool
	// EnablementIgnored is set for a daemon that does not ask systemd.
	EnablementIgnored bool
	// Skipped marks a path that something else keeps up to date.
	Skipped bool
}

// Expected lists a config's demands in the order that the daemon checks them.
func Expected(config *ignition.Config) ([]Entry, error) {
	var entries []Entry
	for _, file := range config.Files() {
		contents, err := file.Contents()
		if err != nil {
			return nil, err
		}
		skipped := Skipped(file.Path)
		entries = append(entries, Entry{
			Path: file.Path, Contents: contents, Mode: file.Mode, User: file.User, Group: file.Group, Validated: !skipped, Skipped: skipped,
		})
	}
	for _, unit := range config.Units() {
		for _, dropin := range unit.Dropins {
			entries = append(entries, Entry{
				Path: path.Join(UnitDir, unit.Name+".d", dropin.Name), Contents: []byte(dropin.Contents), Mode: unitMode,
				Optional: dropin.Contents == "", Validated: true,
			})
		}
		masked := unit.Mask != nil && *unit.Mask
		entries = append(entries, Entry{
			Path: path.Join(UnitDir, unit.Name), Contents: []byte(unit.Contents), Mode: unitMode,
			Masked: masked, Unmasked: unit.Mask != nil && !masked, Unit: unit.Name, Enabled: unit.Enabled,
			EnablementOnly: unit.Contents == "" && !masked, Validated: unit.Contents != "",
		})
	}
	markIndirect(entries, config)
	return entries, nil
}

// Checksum is the SHA-256 of contents, in hex.
func Checksum(contents []byte) string { return fmt.Sprintf("%x", sha256.Sum256(contents)) }
