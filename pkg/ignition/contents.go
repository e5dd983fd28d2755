package ignition

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/vincent-petithory/dataurl"
)

// maxFileSize is the most that one file may decode to.
const maxFileSize = 64 << 20

// maxConfigSize is the most that all files of a config may decode to.
const maxConfigSize = 2 * maxFileSize

// ErrRemoteSource marks contents that live at a URL, which is never fetched.
var ErrRemoteSource = errors.New("the contents are at a remote URL")

const (
	defaultMode fs.FileMode = 0o644
	coreUser                = "core"
)

// File is an entry of storage.files.
type File struct {
	Path string
	// Mode is 0644 where the config sets none.
	Mode fs.FileMode
	// User and Group are a name or a number, or "" where the config sets none.
	User, Group string
	source      string
	compression string
}

// Unit is an entry of systemd.units.
type Unit struct {
	Name     string
	Contents string
	// Enabled and Mask are nil where the config leaves them alone.
	Enabled *bool
	Mask    *bool
	Dropins []Dropin
}

// Dropin is a drop-in of a Unit.
type Dropin struct {
	Name     string
	Contents string
}

// Files lists the files in the config's order.
func (c *Config) Files() []File {
	var files []File
	for _, entry := range c.lifted.Storage.Files {
		file := File{Path: entry.Path, Mode: defaultMode, source: valueOf(entry.Contents.Source), compression: valueOf(entry.Contents.Compression)}
		file.User, file.Group = nameOrID(entry.User.Name, entry.User.ID), nameOrID(entry.Group.Name, entry.Group.ID)
		if entry.Mode != nil {
			file.Mode = fs.FileMode(*entry.Mode)
		}
		files = append(files, file)
	}
	return files
}

func nameOrID(name *string, id *int) string {
	if id != nil {
		return strconv.Itoa(*id)
	}
	return valueOf(name)
}

// Units lists the systemd units in the config's order.
func (c *Config) Units() []Unit {
	var units []Unit
	for _, entry := range c.lifted.Systemd.Units {
		unit := Unit{Name: entry.Name, Contents: valueOf(entry.Contents), Enabled: entry.Enabled, Mask: entry.Mask}
		for _, dropin := range entry.Dropins {
			unit.Dropins = append(unit.Dropins, Dropin{Name: dropin.Name, Contents: valueOf(dropin.Contents)})
		}
		units = append(units, unit)
	}
	return units
}

// SSHKeys lists the authorized keys of user core.
func (c *Config) SSHKeys() (keys []string) {
	for _, key := range c.core().SSHAuthorizedKeys {
		keys = append(keys, string(key))
	}
	return keys
}

// PasswordHash is that of user core, or "".
func (c *Config) PasswordHash() string { return valueOf(c.core().PasswordHash) }

// core is the zero value if the config lacks that user. A valid config has no user twice.
func (c *Config) core() types.PasswdUser {
	if i := slices.IndexFunc(c.lifted.Passwd.Users, func(user types.PasswdUser) bool { return user.Name == coreUser }); i >= 0 {
		return c.lifted.Passwd.Users[i]
	}
	return types.PasswdUser{}
}

// HasSource is false for an entry that gives no contents, not even empty ones.
func (f File) HasSource() bool { return f.source != "" }

// RemoteSource is the URL of contents that are not in the config, or "".
func (f File) RemoteSource() string {
	if strings.HasPrefix(f.source, "data:") {
		return ""
	}
	return f.source
}

// Contents decodes the bytes that the file has on disk.
func (f File) Contents() ([]byte, error) {
	contents, err := DecodeSource(f.source, f.compression)
	if err != nil {
		return nil, fmt.Errorf("decoding file %s: %w", f.Path, err)
	}
	return contents, nil
}

// DecodeSource gives the bytes of a data URL, whose compression is "gzip" or "".
func DecodeSource(source, compression string) ([]byte, error) {
	if source == "" {
		return nil, nil
	}
	reader, err := open(source, compression)
	if err != nil {
		return nil, err
	}
	contents, err := io.ReadAll(reader)
	if len(contents) > maxFileSize {
		return nil, fmt.Errorf("the contents exceed the limit of %d MiB", maxFileSize>>20)
	}
	return contents, err
}

// open reads one byte past maxFileSize.
func open(source, compression string) (io.Reader, error) {
	if !strings.HasPrefix(source, "data:") {
		return nil, ErrRemoteSource
	}
	url, err := dataurl.DecodeString(source)
	if err != nil {
		return nil, err
	}
	var reader io.Reader = bytes.NewReader(url.Data)
	if compression == "gzip" {
		if reader, err = gzip.NewReader(reader); err != nil {
			return nil, fmt.Errorf("compression is gzip, but the contents are not: %w", err)
		}
	}
	return io.LimitReader(reader, maxFileSize+1), nil
}

// checkTotalSize keeps many small bombs from adding up. A file that fails by itself is for Contents to report.
func (c *Config) checkTotalSize() error {
	packed := slices.DeleteFunc(c.Files(), func(f File) bool { return f.compression != "gzip" })
	if len(packed) > 1 && Exceed(packed, maxConfigSize) {
		return invalid("storage.files", "together they unpack to over the limit of %d MiB", maxConfigSize>>20)
	}
	return nil
}

// Exceed reports whether some files together decode to more than a limit. It keeps none of them in memory, and reads no further than it must.
func Exceed(files []File, limit int64) bool {
	var most int64
	for _, file := range files {
		if most += int64(len(file.source)); file.compression == "gzip" {
			// Deflate gives at most 1032 times its input.
			most += 1032 * int64(len(file.source))
		}
	}
	if most <= limit {
		return false
	}
	for _, file := range files {
		if reader, err := open(file.source, file.compression); err == nil {
			size, _ := io.CopyN(io.Discard, reader, limit+1)
			if limit -= size; limit < 0 {
				return true
			}
		}
	}
	return false
}

// Hashed reports whether a file has a verification hash.
func (c *Config) Hashed(path string) bool {
	return slices.ContainsFunc(c.lifted.Storage.Files, func(f types.File) bool { return f.Path == path && f.Contents.Verification.Hash != nil })
}

func dataURL(contents []byte) string {
	return "data:;base64," + base64.StdEncoding.EncodeToString(contents)
}
