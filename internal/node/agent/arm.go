//go:build linux

package agent

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// The ballast goes when a revert begins, which makes room for it on a disk that the update has filled.
const ballastSize = 16 << 20

var ballastPath = ondisk.SavedPath(ondisk.TimerSavedID, "ballast")

// arm needs the lock and a hold. It starts afresh, since the node is still on the config that it would go back to.
func (h host) arm(arming ondisk.Arming) error {
	if arming.Trial > 0 && arming.From == arming.To {
		if renewed, err := h.renewTrial(arming.Trial); renewed || err != nil {
			return err
		}
	}
	if err := h.disarm(); err != nil {
		return err
	}
	timer := ondisk.Timer{Versioned: current, Arming: arming, Phase: ondisk.Armed, Enabled: map[string]bool{}, BootTime: lastBootTime()}
	// A node that is on its trial already has no files to go back to.
	timer.Clock.BootID, timer.Clock.Overtaken = h.bootID(), arming.Trial > 0 && arming.From == arming.To
	var silence error
	if timer.Peers, silence = answering(arming.Peers); len(timer.Peers) == 0 {
		return fmt.Errorf("no other node answers this one, so it could not tell whether its network works: %w", silence)
	}
	for _, unit := range arming.Units {
		if state := enablement(unit); state == "enabled" || state == "disabled" || state == "not-found" || state == "" {
			timer.Enabled[unit] = state == "enabled"
		}
	}
	if booted, _ := h.read(ondisk.OSTreeBootedPath); booted != nil {
		all, err := deployments()
		if err != nil {
			return err
		}
		timer.Deployment, timer.Pinned = all.Booted().ID, !all.Booted().Pinned
	}
	if err := h.install(timer); err != nil {
		return errors.Join(err, h.disarm())
	}
	return nil
}

// install stores the timer before the pin, so that a disarm finds that, and the unit last, so that it never runs without its files.
func (h host) install(timer ondisk.Timer) error {
	if err := h.save(ondisk.Request{SaveAs: ondisk.TimerSavedID}, timer.Paths, nil); err != nil {
		return err
	}
	if err := h.create(ballastPath, ownFile(0o600, make([]byte, ballastSize))); err != nil {
		return err
	}
	if err := store(h, ondisk.TimerPath, timer); err != nil {
		return err
	}
	if timer.Pinned {
		if err := setPinned(timer.Deployment, true); err != nil {
			return err
		}
	}
	changes, err := h.changesFor(ondisk.Request{Write: ondisk.TimerWrites})
	if err == nil {
		err = h.commit(changes)
	}
	if err == nil {
		err = systemctl("daemon-reload")
	}
	if err != nil {
		return err
	}
	return systemctl("start", ondisk.TimerUnit)
}

// restartClock gives a revival its time. The node stays armed, since new files do not mend a bad OS.
func (h host) restartClock() error {
	timer, err := load[ondisk.Timer](h, ondisk.TimerPath)
	if err != nil || timer.Phase != ondisk.Armed {
		return err
	}
	timer.Clock.Unhealthy = 0
	return errors.Join(systemctl("stop", ondisk.TimerUnit), store(h, ondisk.TimerPath, timer), systemctl("start", ondisk.TimerUnit))
}

// disarmIfHealthy is the driver's disarm, and needs the lock.
func (h host) disarmIfHealthy() error {
	timer, err := load[ondisk.Timer](h, ondisk.TimerPath)
	switch stopped := stoppedUnits(); {
	case err != nil:
		return err
	case timer.Phase == ondisk.Reverting || timer.Phase == ondisk.Reverted:
		return errors.New("the node is reverting itself")
	case timer.Phase == ondisk.Armed && len(stopped) > 0:
		return errors.New("it stays armed, since " + strings.Join(stopped, ", and "))
	}
	return h.disarm()
}

// disarm needs the lock, which keeps the unit from being stopped in the middle of a write.
func (h host) disarm() error {
	timer, err := load[ondisk.Timer](h, ondisk.TimerPath)
	if err != nil {
		return err
	} else if timer.Phase == "" {
		// An arming may have been cut off before its timer.
		return h.removeSaved(ondisk.TimerSavedID)
	}
	// This fails for a unit that was never loaded.
	if err := systemctl("stop", ondisk.TimerUnit); err != nil && isActive(ondisk.TimerUnit) {
		return err
	}
	return h.removeTimer(timer)
}

// removeTimer marks the timer first, so that after a power cut the unit finishes this and reverts nothing.
func (h host) removeTimer(timer ondisk.Timer) error {
	timer.Phase = ondisk.Disarmed
	if err := store(h, ondisk.TimerPath, timer); err != nil {
		return err
	}
	// An admin needs the deployment that the node could not go back to.
	if timer.Pinned && timer.Report.Incomplete == "" {
		if err := setPinned(timer.Deployment, false); err != nil {
			return err
		}
	}
	err := h.removeSaved(ondisk.TimerSavedID)
	for _, name := range ondisk.TimerPaths {
		err = errors.Join(err, h.remove(name))
	}
	if err != nil {
		return err
	}
	return errors.Join(h.remove(ondisk.TimerPath), systemctl("daemon-reload"))
}

func (h host) removeSaved(id string) error {
	location, err := h.locate(ondisk.SavedPath(id))
	if err != nil {
		return err
	}
	return os.RemoveAll(location)
}
