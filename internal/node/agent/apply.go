//go:build linux

package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"reflect"
	"slices"
	"syscall"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func (h host) apply(request ondisk.Request, response *ondisk.Response) error {
	if !slices.Contains([]ondisk.ForceAction{"", ondisk.ForceCreate, ondisk.ForceRemove}, request.ForceFile) {
		return fmt.Errorf("forceFile is %q, not create or remove", request.ForceFile)
	} else if request.Reboot && request.BootID == "" {
		return errors.New("a reboot needs the ID of the boot that it is to end")
	} else if request.NoteResetTo != "" {
		h.note(ondisk.Note{ResetTo: request.NoteResetTo})
		return nil
	}
	lock, err := h.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	if request.BootID != "" {
		if bootID := h.bootID(); bootID == "" {
			return errors.New("the boot ID cannot be read")
		} else if bootID != request.BootID {
			response.Rebooted = true
			return errors.New("the node has rebooted since the request was made")
		}
	}
	if request.Disarm {
		return h.disarmIfHealthy()
	}
	hold, err := h.holdDaemon(request, requestWait)
	if err != nil {
		return h.refuse(request, response, err)
	}
	defer hold.release()
	return h.applyHeld(request, response)
}

// refuse still takes a force file away, if that is all that is asked. The update that is running
// has already read it, and the next one would drain and reboot the node.
func (h host) refuse(request ondisk.Request, response *ondisk.Response, cause error) error {
	if reflect.DeepEqual(request, ondisk.Request{Version: request.Version, BootID: request.BootID, ForceFile: ondisk.ForceRemove}) {
		return h.removeForceFile()
	}
	busy, _ := errors.AsType[busyError](cause)
	response.Busy = busy.state
	return cause
}

// applyHeld needs the lock and a hold.
func (h host) applyHeld(request ondisk.Request, response *ondisk.Response) (err error) {
	// A write would go to the deployment that the node is leaving.
	timer, _ := load[ondisk.Timer](h, ondisk.TimerPath)
	if (timer.Phase == ondisk.Reverting || timer.Phase == ondisk.Reverted) && shuttingDown() {
		response.Rebooted = true
		return errors.New("the node is rebooting to revert itself")
	}
	if err := h.checkConfig(request); err != nil {
		response.Overtaken = errors.Is(err, errOvertaken)
		return err
	}
	if response.Recovered, err = h.recoverJournal(); err != nil {
		return fmt.Errorf("recovering an interrupted write: %w", err)
	}
	if request.Arm != nil {
		return h.arm(*request.Arm)
	}
	if request.Restart && timer.Phase == ondisk.Reverting {
		// A revert that works has the lock until it reboots. This one keeps failing, and would stop the kubelet again.
		_ = h.disarm()
	}
	if request.FirstBoot != nil {
		err = h.detachFirstBoot(request)
	} else {
		err = h.carryOut(request, response)
	}
	// A reset or rescue must go on whatever becomes of the timer.
	switch {
	case err != nil:
	case request.ForceFile == ondisk.ForceCreate || request.FirstBoot != nil:
		_ = h.disarm()
	case request.Restart:
		_ = h.restartClock()
	}
	return err
}

// carryOut needs the lock and a hold.
func (h host) carryOut(request ondisk.Request, response *ondisk.Response) error {
	changes, err := h.changesFor(request)
	if err != nil {
		return err
	}
	units := pendingUnits(request.Units)
	var changed []string
	for _, c := range changes {
		changed = append(changed, c.path)
	}
	// An old agent is large, and of no use to anyone.
	paths := slices.DeleteFunc(slices.Concat(request.Save, changed), func(name string) bool { return name == ondisk.InstalledAgentPath })
	if len(paths)+len(units) > 0 {
		if err := h.save(request, paths, units); err != nil {
			return fmt.Errorf("nothing was changed: %w", err)
		}
		revertible := request.Revertible && (len(units) > 0 || slices.ContainsFunc(paths, func(name string) bool { return !ondisk.Bookkeeping(name) }))
		if revertible {
			// Through the journal, so that a request which fails leaves the last one revertible.
			last, _ := json.Marshal(ondisk.LastSaved{Versioned: current, ID: request.SaveAs})
			changes = append([]change{{path: ondisk.LastSavedPath, content: new(ownFile(0o600, last))}}, changes...)
		}
	}
	if request.ForceFile == ondisk.ForceRemove {
		if err := h.removeForceFile(); err != nil {
			return err
		}
	}
	// systemd finds a unit's links through its file, so this cannot wait until that is gone.
	for unit, enabled := range units {
		if file := path.Join(ondisk.UnitDir, unit); !enabled && (slices.Contains(request.Withdraw, file) || slices.Contains(request.Remove, file)) {
			if err := setEnabled(unit, false); err != nil {
				return err
			}
		}
	}
	if len(changes) > 0 {
		if err := h.commit(changes); err != nil {
			return err
		}
		response.Changed = changed
	}
	h.noteChanges(request.SaveAs, changed, units)
	// The force file stays out of the journal: finishing that later would reboot a node unasked.
	if err = settleUnits(request); err == nil && request.ForceFile == ondisk.ForceCreate {
		if err = h.replace(ondisk.ForceFilePath, ownFile(0o644, nil)); err == nil {
			h.note(ondisk.Note{ForceFile: ondisk.ForceCreate})
		}
	}
	if request.Restart {
		err = errors.Join(err, restartVitalUnits())
	}
	if err == nil && request.Reboot {
		err = h.rebootFor(ondisk.ForRestart)
	}
	return err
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
