//go:build linux

package agent

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

const (
	// lookInterval is short enough to find the pause between two attempts of a degraded daemon.
	lookInterval = 5 * time.Millisecond
	// newDaemonInterval is far less than a new daemon needs to reach its first write.
	newDaemonInterval = 100 * time.Millisecond
	// requestWait is short, so that no write comes long after its sender has given up. The plugin asks again.
	requestWait = 5 * time.Second
	// updateWait is for the console and the first boot's unit, which nobody asks again.
	updateWait = 15 * time.Minute
)

// busyError says that the daemon's update has outlasted the wait.
type busyError struct{ state ondisk.DaemonState }

func (e busyError) Error() string {
	if e.state == ondisk.DaemonRebooting {
		return "the daemon " + e.state.String() + "; " + ondisk.LostReboot
	}
	return "the daemon " + e.state.String()
}

// hold keeps the daemon frozen between two updates. Every write to a node is made under one.
type hold struct {
	host    host
	freezer *freezer
	// released ends the watch for a new daemon, which then closes watched.
	released, watched chan struct{}
}

// holdDaemon waits for an update to end, and needs the lock. The look that counts is taken while
// the daemon is frozen, so no update can begin between that and the write.
func (h host) holdDaemon(request ondisk.Request, timeout time.Duration) (*hold, error) {
	blocks := func(state ondisk.DaemonState) bool {
		return state.InUpdate() && (state != ondisk.DaemonDraining || !request.DuringDrain)
	}
	var logs []*daemonLog
	var listed time.Time
	for began := time.Now(); ; time.Sleep(lookInterval) {
		if time.Since(listed) > newDaemonInterval {
			logs = h.daemonLogs(logs)
			listed = time.Now()
		}
		state, err := daemonState(logs, (*daemonLog).read)
		if err == nil && !blocks(state) {
			f := newFreezer()
			state, err = daemonState(logs, func(log *daemonLog) error {
				if err := f.freeze(log.pid); err != nil {
					return err
				}
				return log.catchUp()
			})
			// A daemon that has started since was not looked at.
			if err == nil && !blocks(state) && slices.Equal(h.daemonLogs(logs), logs) {
				return h.keep(f), nil
			}
			f.thaw()
		}
		overdue := blocks(state) && time.Since(began) > timeout
		if overdue && !vitalUnitsRun() {
			// The log may have stopped with the container runtime, in an update that is long over.
			_, err = daemonState(logs, (*daemonLog).catchUp)
		}
		if err != nil {
			return h.holdWithoutLog(err, timeout)
		} else if overdue || state == ondisk.DaemonRebooting {
			return nil, busyError{state}
		}
	}
}

// daemonLogs has one for each daemon that runs now, and goes on with those that are known.
func (h host) daemonLogs(known []*daemonLog) (logs []*daemonLog) {
	for _, process := range h.daemonProcesses() {
		if i := slices.IndexFunc(known, func(log *daemonLog) bool { return log.pid == process.pid }); i >= 0 {
			logs = append(logs, known[i])
		} else {
			logs = append(logs, h.followLog(process))
		}
	}
	return logs
}

// daemonState is that of the busiest daemon, after each log was brought up to date.
func daemonState(logs []*daemonLog, update func(*daemonLog) error) (state ondisk.DaemonState, err error) {
	for _, log := range logs {
		if log.firstBoot {
			return ondisk.DaemonUpdating, nil
		}
		if err := update(log); ended(log.pid) {
			continue
		} else if err != nil {
			return ondisk.DaemonUnknown, err
		}
		state = max(state, log.State())
	}
	return state, nil
}

// holdWithoutLog falls back on the daemon's own guard: SIGTERM ends it, unless it is updating.
// That holds it off only while nothing starts it again.
func (h host) holdWithoutLog(cause error, timeout time.Duration) (*hold, error) {
	if vitalUnitsRun() {
		return nil, fmt.Errorf("it is not known whether the daemon is updating, so nothing was changed: %w; "+
			"fix that, or stop the kubelet on the node and use --via ssh", cause)
	}
	if !h.endDaemon(syscall.SIGTERM, timeout) {
		return nil, busyError{ondisk.DaemonUpdating}
	}
	return h.keep(newFreezer()), nil
}

func vitalUnitsRun() bool {
	return !slices.ContainsFunc(ondisk.VitalUnits, func(unit string) bool { return !isActive(unit) })
}

// keep also freezes a daemon that starts meanwhile.
func (h host) keep(f *freezer) *hold {
	held := &hold{host: h, freezer: f, released: make(chan struct{}), watched: make(chan struct{})}
	go func() {
		defer close(held.watched)
		for {
			for _, process := range h.daemonProcesses() {
				// A write that has begun cannot wait for it.
				_ = f.freeze(process.pid)
			}
			select {
			case <-held.released:
				return
			case <-time.After(newDaemonInterval):
			}
		}
	}()
	return held
}

func (h *hold) release() {
	close(h.released)
	<-h.watched
	h.freezer.thaw()
}

// errOvertaken refuses a request that rests on a disk which the daemon has since updated.
var errOvertaken = errors.New("the daemon has updated the node since it was read")

// checkConfig lets a damaged or missing currentconfig pass, since every update that succeeds leaves a whole one.
func (h host) checkConfig(request ondisk.Request) error {
	if request.OnConfig == "" {
		return nil
	}
	file, err := h.read(ondisk.CurrentConfigPath)
	if file == nil {
		return err
	}
	// A request that replaces it may be here a second time.
	rewritten := slices.ContainsFunc(request.Write, func(w ondisk.Write) bool {
		return w.Path == ondisk.CurrentConfigPath && slices.Equal(w.Contents, file.Data)
	})
	if found := ondisk.ParseCopy(ondisk.CurrentConfigPath, file.Data); found.Rendered != nil && found.Name != request.OnConfig && !rewritten {
		return fmt.Errorf("%w, from %s to %s", errOvertaken, request.OnConfig, found.Name)
	}
	return nil
}
