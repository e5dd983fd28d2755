//go:build linux

package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"syscall"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// host is a node's file system.
type host struct{ root string }

// locate follows the links in a path's folders within the root, but not a link
// at the path itself: that link is what gets saved or replaced.
func (h host) locate(name string) (string, error) {
	if !path.IsAbs(name) || path.Clean(name) != name || name == "/" {
		return "", fmt.Errorf("%q is not a clean absolute path", name)
	}
	dir, err := securejoin.SecureJoin(h.root, path.Dir(name))
	return path.Join(dir, path.Base(name)), err
}

// item is a file or link, whole.
type item struct {
	Mode     fs.FileMode
	UID, GID int
	// Data is the contents of a file or the target of a link.
	Data []byte
}

func ownFile(mode fs.FileMode, data []byte) item {
	return item{Mode: mode, UID: os.Getuid(), GID: os.Getgid(), Data: data}
}

// fingerprint is equal for equal items, which may be nil.
func (i *item) fingerprint() string {
	if i == nil {
		return "absent"
	}
	return ondisk.Checksum(fmt.Appendf(nil, "%v %d %d %s", i.Mode, i.UID, i.GID, i.Data))
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// read returns nil for a path that does not exist.
func (h host) read(name string) (*item, error) {
	location, err := h.locate(name)
	if err != nil {
		return nil, err
	}
	info, err := os.Lstat(location)
	if isAbsent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	owner := info.Sys().(*syscall.Stat_t)
	found := &item{Mode: info.Mode(), UID: int(owner.Uid), GID: int(owner.Gid)}
	switch info.Mode().Type() {
	case 0:
		found.Data, err = os.ReadFile(location)
	case fs.ModeSymlink:
		var target string
		target, err = os.Readlink(location)
		found.Data = []byte(target)
	default:
		err = fmt.Errorf("%s is neither a file nor a link; move it away first", name)
	}
	return found, err
}

// create makes a new file or link and waits until it is on the disk.
func (h host) create(name string, content item) error {
	location, err := h.locate(name)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(path.Dir(location), 0o755); err != nil {
		return err
	}
	if content.Mode.Type() == fs.ModeSymlink {
		if err := os.Symlink(string(content.Data), location); err != nil {
			return err
		}
		return errors.Join(os.Lchown(location, content.UID, content.GID), syncDir(location))
	}
	file, err := os.OpenFile(location, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content.Data)
	return errors.Join(err, file.Chown(content.UID, content.GID), file.Chmod(content.Mode), file.Sync(), file.Close(), syncDir(location))
}

func (h host) rename(from, to string) error {
	source, err := h.locate(from)
	if err != nil {
		return err
	}
	destination, err := h.locate(to)
	if err != nil {
		return err
	}
	if err := os.Rename(source, destination); err != nil {
		return err
	}
	return syncDir(destination)
}

// remove succeeds if the path is already gone.
func (h host) remove(name string) error {
	location, err := h.locate(name)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(location); isAbsent(err) {
		return nil
	}
	if err := syscall.Unlink(location); err != nil {
		return fmt.Errorf("removing %s: %w", name, err)
	}
	return syncDir(location)
}

// replace puts content at a path so that it is wholly old or wholly new.
func (h host) replace(name string, content item) error {
	staged := stagedName(name)
	err := h.remove(staged)
	if err == nil {
		err = h.create(staged, content)
	}
	if err != nil {
		return errors.Join(err, h.remove(staged))
	}
	return h.rename(staged, name)
}

// privateDir makes a folder that only root can enter.
func (h host) privateDir(name string) (string, error) {
	location, err := securejoin.SecureJoin(h.root, name)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(path.Dir(location), 0o755); err != nil {
		return "", err
	}
	return location, errors.Join(os.MkdirAll(location, 0o700), os.Chmod(location, 0o700))
}

// current is the header of a record that is written now.
var current = ondisk.Versioned{FormatVersion: ondisk.FormatVersion}

// load reads one of the agent's own records, and leaves it empty if there is none.
func load[T any](h host, name string) (record T, err error) {
	file, err := h.read(name)
	if file == nil || err != nil {
		return record, err
	}
	return ondisk.ParseRecord[T](name, file.Data)
}

func store[T any](h host, name string, record T) error {
	data, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return err
	}
	return h.replace(name, ownFile(0o600, append(data, '\n')))
}

func syncDir(location string) error {
	dir, err := os.Open(path.Dir(location))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
