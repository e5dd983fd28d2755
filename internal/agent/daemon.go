//go:build linux

package agent

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/oc-mco/oc-mco/internal/ondisk"
)

// daemonExitTime is ample for an idle daemon. One that is updating ignores the signal.
const daemonExitTime = 30 * time.Second

func daemonProcesses() (ids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		line, _ := os.ReadFile(file)
		if program, _, _ := strings.Cut(string(line), "\x00"); path.Base(program) == ondisk.DaemonName {
			id, _ := strconv.Atoi(path.Base(path.Dir(file)))
			ids = append(ids, id)
		}
	}
	return ids
}

// stopDaemon stops the kubelet first, which would start it again. It never kills
// an update. Whether or not it fails, the caller has to restart the kubelet.
func stopDaemon() error {
	if err := systemctl("stop", ondisk.KubeletUnit); err != nil {
		if state, _ := run("systemctl", "is-active", ondisk.KubeletUnit); state != "inactive" && state != "failed" {
			return err
		}
	}
	for _, id := range daemonProcesses() {
		_ = syscall.Kill(id, syscall.SIGTERM)
	}
	for began := time.Now(); len(daemonProcesses()) > 0; time.Sleep(100 * time.Millisecond) {
		if time.Since(began) > daemonExitTime {
			return errors.New("the daemon does not stop, so it is in the middle of an update; wait for that to end")
		}
	}
	return nil
}

func startKubelet() error { return systemctl("start", "--no-block", ondisk.KubeletUnit) }
