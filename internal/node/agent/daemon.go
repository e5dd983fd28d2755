//go:build linux

package agent

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

const (
	// daemonExitTime is ample for an idle daemon. One that is updating ignores SIGTERM.
	daemonExitTime = 30 * time.Second
	signalInterval = time.Second
)

type daemonProcess struct {
	pid int
	// firstBoot marks the one that updates a new node, outside any pod.
	firstBoot bool
}

func (h host) daemonProcesses() (found []daemonProcess) {
	files, _ := filepath.Glob(filepath.Join(h.root, "proc/[0-9]*/cmdline"))
	for _, file := range files {
		line, _ := os.ReadFile(file)
		if words := strings.Split(string(line), "\x00"); path.Base(words[0]) == ondisk.DaemonName {
			pid, _ := strconv.Atoi(path.Base(path.Dir(file)))
			found = append(found, daemonProcess{pid, slices.Contains(words, ondisk.FirstBootCommand)})
		}
	}
	// A child looks like its parent until it has become another program.
	var daemons []daemonProcess
	for _, process := range found {
		_, parent := status(process.pid)
		if !slices.ContainsFunc(found, func(p daemonProcess) bool { return p.pid == parent }) {
			daemons = append(daemons, process)
		}
	}
	return daemons
}

// endDaemon sends the signal until the daemon is gone, and reports whether it is.
func (h host) endDaemon(signal syscall.Signal, timeout time.Duration) bool {
	var signalled time.Time
	for began := time.Now(); ; time.Sleep(newDaemonInterval) {
		daemons := h.daemonProcesses()
		if len(daemons) == 0 || time.Since(began) > timeout {
			return len(daemons) == 0
		} else if time.Since(signalled) < signalInterval {
			continue
		}
		for _, daemon := range daemons {
			_ = syscall.Kill(daemon.pid, signal)
		}
		signalled = time.Now()
	}
}

// stopDaemon ends a daemon that is held, and so is not updating. It stops the kubelet first, which
// would start it again. Whether or not it fails, the caller has to restart the kubelet.
func (h *hold) stopDaemon() error {
	if err := systemctl("stop", ondisk.KubeletUnit); err != nil {
		if state, _ := run("systemctl", "is-active", ondisk.KubeletUnit); state != "inactive" && state != "failed" {
			return err
		}
	}
	// To take SIGTERM it would have to run, and could begin an update as it exits.
	if !h.host.endDaemon(syscall.SIGKILL, daemonExitTime) {
		return errors.New("the daemon's process does not end")
	}
	return nil
}

func startKubelet() error { return systemctl("start", "--no-block", ondisk.KubeletUnit) }
