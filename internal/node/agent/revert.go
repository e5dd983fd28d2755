//go:build linux

package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"syscall"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

const (
	// rollbackPatience allows for rpm-ostreed, which starts long after the unit in a boot.
	rollbackPatience = 5 * time.Minute
	maxRollbacks     = 3
)

// daemonStopper takes the place of currentconfig. It is not JSON, so the daemon fails before it looks at its desiredConfig or a force file.
const daemonStopper = "oc-mco: this node has reverted itself, and its daemon must not apply the update again\n"

// restoring is the request that puts back the saved files.
func (h host) restoring() (request ondisk.Request, err error) {
	saved, err := load[ondisk.SavedFiles](h, ondisk.ManifestPath(ondisk.TimerSavedID))
	if err != nil || len(saved.Entries) == 0 {
		return request, errors.Join(errors.New("the saved files are missing"), err)
	}
	for _, entry := range saved.Entries {
		if entry.Type == ondisk.SavedAbsent {
			request.Remove = append(request.Remove, entry.Path)
			continue
		}
		var contents []byte
		if file, _ := h.read(ondisk.SavedPath(ondisk.TimerSavedID, entry.Copy)); file != nil {
			contents = file.Data
		}
		write, err := entry.Restore(contents)
		if err != nil {
			return request, err
		}
		request.Write = append(request.Write, write)
	}
	return request, nil
}

func isCurrentConfig(w ondisk.Write) bool { return w.Path == ondisk.CurrentConfigPath }

// revert needs the lock, and ends with a reboot.
func (h host) revert(timer ondisk.Timer) error {
	request, err := h.restoring()
	if err != nil {
		return err
	}
	log.Printf("reverting from %s to %s: %q", timer.To, timer.From, timer.Report.Evidence)
	if err := (&hold{host: h}).stopDaemon(); err != nil {
		return err
	}
	if _, err := h.recoverJournal(); err != nil {
		return err
	}
	stopper := ondisk.Write{Path: ondisk.CurrentConfigPath, Mode: 0o644, Contents: []byte(daemonStopper)}
	saveAs := ondisk.NewSavedID("reverted", timer.Report.Time)
	if err := h.carryOut(ondisk.Request{SaveAs: saveAs, Write: []ondisk.Write{stopper}}, &ondisk.Response{}); err != nil {
		return err
	}
	if rebooting, err := h.rollBackOS(&timer); rebooting || err != nil {
		return err
	}
	request.Write = slices.DeleteFunc(request.Write, isCurrentConfig)
	request.Remove = slices.DeleteFunc(request.Remove, func(name string) bool { return name == ondisk.CurrentConfigPath })
	request.SaveAs, request.Units = saveAs, timer.Enabled
	if err := h.carryOut(request, &ondisk.Response{}); err != nil {
		return err
	}
	// systemctl does not wait for the disk.
	syscall.Sync()
	timer.Phase, timer.Clock.BootID = ondisk.Reverted, h.bootID()
	if err := store(h, ondisk.TimerPath, timer); err != nil {
		return err
	}
	return h.rebootFor(ondisk.ForSelfRevert)
}

// rollBackOS gives up in the end, since the old files alone may bring the node back.
func (h host) rollBackOS(timer *ondisk.Timer) (rebooting bool, err error) {
	if timer.Deployment == "" || timer.Report.Incomplete != "" {
		return false, nil
	}
	booted, err := bootNext(timer.Deployment)
	for began := time.Now(); err != nil && time.Since(began) < min(rollbackPatience, timer.After); {
		time.Sleep(pollInterval(*timer))
		booted, err = bootNext(timer.Deployment)
	}
	switch {
	case booted:
		return false, nil
	case err != nil:
		timer.Report.Incomplete = fmt.Sprintf("%.500s", err)
		return false, nil
	case timer.Rollbacks == maxRollbacks:
		timer.Report.Incomplete = "the node does not boot deployment " + timer.Deployment
		return false, nil
	}
	timer.Rollbacks++
	if err := store(h, ondisk.TimerPath, *timer); err != nil {
		return false, err
	}
	return true, h.rebootFor(ondisk.ForSelfRevert)
}

// rejoin waits for the API for as long as that takes.
func (h host) rejoin(timer ondisk.Timer) error {
	node, err := findNode("", kubeconfigs)
	for ; err != nil; node, err = findNode("", kubeconfigs) {
		time.Sleep(pollInterval(timer))
	}
	report, err := json.Marshal(timer.Report)
	if err != nil {
		return err
	}
	annotations := map[string]string{ondisk.SelfRevertKey: string(report)}
	if timer.Report.Incomplete == "" {
		maps.Copy(annotations, timer.Back(node.Metadata.Annotations))
	}
	return h.locked(func() error {
		if timer.Trial > 0 {
			err = node.leaveTrial(annotations)
		} else {
			_, err = node.annotate(annotations)
		}
		if err != nil {
			return err
		}
		if timer.Report.Incomplete == "" {
			if err := h.freeDaemon(); err != nil {
				return err
			}
		}
		return h.removeTimer(timer)
	})
}

// freeDaemon puts currentconfig back, unless a reset has.
func (h host) freeDaemon() error {
	if found, err := h.read(ondisk.CurrentConfigPath); found == nil || string(found.Data) != daemonStopper {
		return err
	}
	request, err := h.restoring()
	if err != nil {
		return err
	}
	// One that is running may have read the old desiredConfig. It cannot be updating.
	if !h.endDaemon(syscall.SIGKILL, daemonExitTime) {
		return errors.New("the daemon's process does not end")
	}
	i := slices.IndexFunc(request.Write, isCurrentConfig)
	if i < 0 {
		return h.remove(ondisk.CurrentConfigPath)
	}
	if old, err := ondisk.ParseRendered(request.Write[i].Contents); err == nil {
		if _, err := movePending(old); err != nil {
			return err
		}
	}
	changes, err := h.changesFor(ondisk.Request{Write: request.Write[i : i+1]})
	if err != nil {
		return err
	}
	return h.commit(changes)
}
