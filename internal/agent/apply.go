//go:build linux

package agent

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/oc-mco/oc-mco/internal/ondisk"
)

func (h host) apply(request ondisk.Request, response *ondisk.Response) error {
	if !slices.Contains([]ondisk.ForceAction{"", ondisk.ForceCreate, ondisk.ForceRemove}, request.ForceFile) {
		return fmt.Errorf("forceFile is %q, not create or remove", request.ForceFile)
	}
	lock, err := h.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	if request.BootID != "" {
		bootID, err := h.read(ondisk.BootIDPath)
		if bootID == nil || err != nil {
			return errors.Join(errors.New("the boot ID cannot be read"), err)
		}
		if response.Rebooted = strings.TrimSpace(string(bootID.Data)) != request.BootID; response.Rebooted {
			return errors.New("the node has rebooted since the request was made")
		}
	}
	if response.Recovered, err = h.recoverJournal(); err != nil {
		return fmt.Errorf("settling an interrupted run: %w", err)
	}
	changes, err := h.changesFor(request)
	if err != nil {
		return err
	}
	var changed []string
	for _, c := range changes {
		changed = append(changed, c.path)
	}
	if paths := slices.Concat(request.Save, changed); len(paths) > 0 {
		if response.Saved, err = h.save(request.SaveAs, paths); err != nil {
			return err
		}
	}
	if len(changes) > 0 {
		if err := h.commit(changes); err != nil {
			return err
		}
		response.Changed = changed
		h.relabel(changes)
	}
	return h.setForceFile(request.ForceFile)
}

// lock lives in /run, so that it works on a full disk.
func (h host) lock() (*os.File, error) {
	dir, err := h.privateDir(ondisk.RunDir)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path.Join(dir, "lock"), os.O_CREATE|os.O_RDWR|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (h host) changesFor(request ondisk.Request) ([]change, error) {
	var changes []change
	for _, write := range request.Write {
		if write.Mode != write.Mode.Perm() {
			return nil, fmt.Errorf("mode %#o of %s is more than permissions", uint32(write.Mode), write.Path)
		}
		changes = append(changes, change{write.Path, new(ownFile(write.Mode, write.Contents))})
	}
	for _, name := range request.Retire {
		original, err := h.read(ondisk.OriginalPath(name))
		if err != nil {
			return nil, err
		}
		marker, err := h.read(ondisk.NoOriginalPath(name))
		if err != nil {
			return nil, err
		}
		switch {
		case marker != nil:
			changes = append(changes, change{path: name}, change{path: ondisk.NoOriginalPath(name)})
		case original != nil:
			changes = append(changes, change{name, original}, change{path: ondisk.OriginalPath(name)})
		case strings.HasPrefix(name, ondisk.UnitDir+"/"):
			// The daemon leaves no marker for units. Any other file without one it never wrote.
			changes = append(changes, change{path: name})
		}
	}
	if slices.ContainsFunc(changes, func(c change) bool { return c.path == ondisk.ForceFilePath }) {
		return nil, errors.New("the force file cannot be written as a plain file")
	}
	return changes, nil
}

// setForceFile stays out of the journal: finishing it later would reboot a node unasked.
func (h host) setForceFile(action ondisk.ForceAction) error {
	switch action {
	case ondisk.ForceCreate:
		return h.replace(ondisk.ForceFilePath, ownFile(0o644, nil))
	case ondisk.ForceRemove:
		return h.remove(ondisk.ForceFilePath)
	}
	return nil
}

// relabel is a precaution: a file staged in its own folder already has that
// folder's SELinux label, and not every host has restorecon.
func (h host) relabel(changes []change) {
	for _, c := range changes {
		if location, err := h.locate(c.path); err == nil && c.content != nil {
			_ = exec.Command("restorecon", "--", location).Run()
		}
	}
}
