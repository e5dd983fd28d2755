//go:build linux

package agent

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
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

// logDelay is ample for the container runtime to copy a line to the log.
const logDelay = 10 * time.Second

// daemonLog reads the log of one daemon process as it grows.
type daemonLog struct {
	*ondisk.DaemonLog
	daemonProcess
	host host
	// offsets is by inode, which a rotation keeps.
	offsets map[uint64]int64
	// marker is the line that catchUp waits for, or "" once it has come.
	marker string
}

func (h host) followLog(process daemonProcess) *daemonLog {
	return &daemonLog{DaemonLog: ondisk.NewDaemonLog(process.pid), daemonProcess: process, host: h, offsets: map[uint64]int64{}}
}

// read takes in the lines that are new.
func (l *daemonLog) read() error {
	files, err := filepath.Glob(filepath.Join(l.host.root, ondisk.DaemonLogGlob))
	if err != nil {
		return err
	}
	for _, name := range ondisk.CurrentDaemonLogs(files) {
		if err := l.readFile(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (l *daemonLog) readFile(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	inode := info.Sys().(*syscall.Stat_t).Ino
	if info.Size() < l.offsets[inode] {
		l.offsets[inode] = 0
	}
	lines := bufio.NewReader(io.NewSectionReader(file, l.offsets[inode], info.Size()-l.offsets[inode]))
	for {
		line, err := lines.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		l.offsets[inode] += int64(len(line))
		l.Add(line)
		if strings.Contains(line, l.marker) {
			l.marker = ""
		}
	}
}

// catchUp reads all that the daemon has logged so far. Some of that may still be on its way through
// the container runtime, so it sends a line of its own after it, and waits for that to arrive.
func (l *daemonLog) catchUp() error {
	l.marker = "oc-mco: asking whether an update is running, before a write to the node (" + rand.Text() + ")"
	stderr, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/2", l.pid), os.O_WRONLY|os.O_APPEND|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer stderr.Close()
	deadline := time.Now().Add(logDelay)
	// Only a pipe takes a deadline, and only a pipe can be full.
	_ = stderr.SetWriteDeadline(deadline)
	if _, err := fmt.Fprintln(stderr, l.marker); err != nil {
		return err
	}
	for ; time.Now().Before(deadline); time.Sleep(lookInterval) {
		if err := l.read(); err != nil || l.marker == "" {
			return err
		}
	}
	return errors.New("its output does not reach its log, as when /var/log is full")
}
