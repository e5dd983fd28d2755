//go:build linux

package agent

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// freezeTime allows for a thread that is waiting for the disk.
const freezeTime = 10 * time.Second

// freezer stops processes as their tracer. Unlike SIGSTOP, that needs nobody to undo it: the
// kernel lets them go when the tracing thread ends, so also when the agent or its pod is killed.
type freezer struct {
	// work runs on that thread, whose ID is tracer.
	work   chan func()
	tracer int
	seized map[int]bool
}

func newFreezer() *freezer {
	f := &freezer{work: make(chan func()), seized: map[int]bool{}}
	started := make(chan struct{})
	go f.serve(started)
	<-started
	return f
}

// serve returns with its thread locked, which makes Go end the thread.
func (f *freezer) serve(started chan struct{}) {
	runtime.LockOSThread()
	if unix.Gettid() == os.Getpid() {
		// Go never ends the main thread, so keep it occupied until another has the job.
		go f.serve(started)
		<-started
		runtime.UnlockOSThread()
		return
	}
	f.tracer = unix.Gettid()
	close(started)
	for work := range f.work {
		work()
	}
}

// freeze returns once every thread of the process has stopped or ended.
func (f *freezer) freeze(pid int) error {
	result := make(chan error)
	f.work <- func() { result <- f.stopThreads(pid) }
	return <-result
}

// stopThreads never waits for a thread, so a signal that one was about to get stays with it.
func (f *freezer) stopThreads(pid int) error {
	// Only a thread that runs can start another, so two passes in a row that find none running have seen all.
	for began, quiet := time.Now(), 0; quiet < 2; {
		quiet++
		tasks, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
		for _, task := range tasks {
			tid, _ := strconv.Atoi(task.Name())
			if !f.seized[tid] && !ended(tid) {
				err := unix.PtraceSeize(tid)
				if err == nil {
					err = unix.PtraceInterrupt(tid)
				}
				if err != nil && !errors.Is(err, unix.ESRCH) && !ended(tid) {
					return fmt.Errorf("tracing process %d: %w", pid, err)
				}
				f.seized[tid] = true
				quiet = 0
			}
			if state, _ := status(tid); state != "t" && !ended(tid) {
				quiet = 0
			}
		}
		if quiet == 0 && time.Since(began) > freezeTime {
			return fmt.Errorf("process %d has not stopped within %s", pid, freezeTime)
		} else if quiet == 0 {
			time.Sleep(time.Millisecond)
		}
	}
	return nil
}

// thaw lets all go on, and ends the freezer.
func (f *freezer) thaw() {
	close(f.work)
	for unix.Tgkill(os.Getpid(), f.tracer, 0) == nil {
		time.Sleep(time.Millisecond)
	}
}

// status gives the state letter and the parent of a process or thread, or "" for one that is gone.
func status(id int) (state string, parent int) {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", id))
	// They follow its name, which may hold anything.
	fields := strings.Fields(string(line[strings.LastIndexByte(string(line), ')')+1:]))
	if len(fields) < 2 {
		return "", 0
	}
	parent, _ = strconv.Atoi(fields[1])
	return fields[0], parent
}

func ended(id int) bool {
	state, _ := status(id)
	return state == "" || state == "Z" || state == "X"
}
