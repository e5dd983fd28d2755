//go:build linux

package agent

import (
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

const (
	// clockStoreInterval is how much of the clock a power cut may lose.
	clockStoreInterval = 10 * time.Second
	// maxElapsed keeps a machine that was suspended from finding its time gone.
	maxElapsed = time.Minute
)

// runTimer is the unit of an armed node. After an error systemd starts it again, and it carries on from the phase.
// Whoever else changes the timer stops the unit first.
func (h host) runTimer() error {
	timer, err := load[ondisk.Timer](h, ondisk.TimerPath)
	if err == nil && timer.Phase == ondisk.Armed {
		timer, err = h.watch(timer)
	}
	switch {
	case err != nil:
		return err
	case timer.Phase == ondisk.Reverting:
		return h.locked(func() error { return h.revert(timer) })
	case timer.Phase == ondisk.Reverted && timer.Clock.BootID == h.bootID():
		return h.rebootFor(ondisk.ForSelfRevert)
	case timer.Phase == ondisk.Reverted && timer.Report.Incomplete != "" && !timer.Retried:
		// The bad files may have been what kept rpm-ostree from working.
		timer.Phase, timer.Report.Incomplete, timer.Retried = ondisk.Reverting, "", true
		return h.locked(func() error { return errors.Join(store(h, ondisk.TimerPath, timer), h.revert(timer)) })
	case timer.Phase == ondisk.Reverted:
		return h.rejoin(timer)
	case timer.Phase == ondisk.Disarmed:
		return h.locked(func() error { return h.removeTimer(timer) })
	}
	return nil
}

func (h host) locked(work func() error) error {
	lock, err := h.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	return work()
}

func pollInterval(timer ondisk.Timer) time.Duration {
	return min(max(timer.After/60, time.Second), 5*time.Second)
}

// watch returns once the node is no longer armed.
func (h host) watch(timer ondisk.Timer) (ondisk.Timer, error) {
	var stored time.Time
	var said string
	for last := time.Now(); ; time.Sleep(pollInterval(timer)) {
		look, was := h.look(timer), timer.Clock
		look.Elapsed = min(time.Since(last), maxElapsed)
		last = time.Now()
		timer.Clock, timer.Phase = judge(timer, look)
		if problems := strings.Join(look.Problems(), "; "); problems != said && timer.Clock.Landed {
			said = problems
			log.Printf("unhealthy for %s of %s: %q", timer.Clock.Unhealthy.Round(time.Second), timer.After, problems)
		}
		if timer.Phase == ondisk.Reverting {
			timer.Report = reportOf(timer, look)
			_ = h.remove(ballastPath)
		}
		if timer.Phase == ondisk.Armed && timer.Clock.Landed == was.Landed && timer.Clock.Boots == was.Boots && time.Since(stored) < clockStoreInterval {
			continue
		}
		stored = time.Now()
		// On a full disk the clock goes on in memory.
		if err := h.locked(func() error { return store(h, ondisk.TimerPath, timer) }); timer.Phase != ondisk.Armed {
			return timer, err
		}
	}
}

func reportOf(timer ondisk.Timer, look ondisk.Look) ondisk.SelfRevertReport {
	evidence := look.Problems()
	if timer.Trial > 0 && len(evidence) == 0 {
		evidence = []string{"the time of its trial was up, and it had failed to apply the change"}
		if look.Node == nil {
			evidence = []string{"the time of its trial was up, and the API did not answer"}
		}
	}
	if failed := failedUnits(); len(failed) > 0 {
		evidence = append(evidence, fmt.Sprintf("failed units: %.300s", strings.Join(failed, ", ")))
	}
	if timer.Clock.Boots > 1 {
		evidence = append(evidence, fmt.Sprintf("it has booted %d times", timer.Clock.Boots))
	}
	return ondisk.SelfRevertReport{
		Versioned: current, Revision: timer.Revision, From: timer.From, To: timer.To, FromImage: timer.FromImage, ToImage: timer.ToImage,
		Time: time.Now().UTC().Truncate(time.Second), BootID: look.BootID, Evidence: evidence,
	}
}
