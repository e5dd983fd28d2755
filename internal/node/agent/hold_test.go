//go:build linux

package agent

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

const (
	updateBegins = "Adding SIGTERM protection"
	updateEnds   = "Removing SIGTERM protection"
	updateFailed = "Marking Degraded due to: x"
)

// testDaemon is a process of the daemon's name, which only this host's /proc lists. It logs what it is told to.
type testDaemon struct {
	testHost
	pid      int
	commands io.Writer
	answers  *bufio.Reader
}

func startDaemon(h testHost) testDaemon { return startDaemonWith(h, "") }

func startDaemonWith(h testHost, prelude string) testDaemon {
	folder := strings.ReplaceAll(filepath.Dir(h.root+ondisk.DaemonLogGlob), "*", "test")
	h.check(errors.Join(os.MkdirAll(folder, 0o755), os.MkdirAll(h.root+"/proc", 0o755)))
	log, err := os.OpenFile(folder+"/0.log", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	h.check(err)
	defer log.Close()
	cmd := exec.Command("bash", "-c", prelude+`while read -r line; do echo "now stderr F I0328 20:00:00.1 $$ update.go:1] $line" >&2; echo; done`)
	cmd.Args[0], cmd.Stderr = ondisk.DaemonName, log
	commands, err := cmd.StdinPipe()
	h.check(err)
	answers, err := cmd.StdoutPipe()
	h.check(errors.Join(err, cmd.Start()))
	h.Cleanup(func() { _ = errors.Join(cmd.Process.Kill(), cmd.Wait()) })
	d := testDaemon{h, cmd.Process.Pid, commands, bufio.NewReader(answers)}
	d.log("started")
	h.check(os.Symlink(fmt.Sprint("/proc/", d.pid), fmt.Sprint(h.root, "/proc/", d.pid)))
	return d
}

// log returns once the lines are written, which shows too that the daemon runs.
func (d testDaemon) log(messages ...string) {
	d.Helper()
	for _, message := range messages {
		_, err := fmt.Fprintln(d.commands, message)
		d.check(err)
		_, err = d.answers.ReadString('\n')
		d.check(err)
	}
}

func (d testDaemon) frozen() bool {
	state, _ := status(d.pid)
	return state == "t"
}

func TestNothingIsWrittenDuringAnUpdate(t *testing.T) {
	t.Parallel()
	h := newHost(t, map[string]string{"/etc/a": "the daemon's", ondisk.ForceFilePath: ""})
	d := startDaemon(h)
	request := ondisk.Request{Write: []ondisk.Write{write("/etc/a", "ours")}, ForceFile: ondisk.ForceRemove}

	d.log(updateFailed, updateBegins)
	if response := h.send(request); response.Busy != ondisk.DaemonUpdating {
		t.Errorf("got %+v", response)
	}
	d.log(updateEnds, "initiating reboot: x")
	if response := h.send(request); response.Busy != ondisk.DaemonRebooting || !strings.Contains(response.Error, "sudo systemctl reboot") {
		t.Errorf("got %+v", response)
	}
	h.expect(map[string]string{"/etc/a": "the daemon's", ondisk.ForceFilePath: ""})

	var response ondisk.Response
	h.check(host{h.root}.apply(ondisk.Request{ForceFile: ondisk.ForceRemove}, &response))
	h.expect(map[string]string{ondisk.ForceFilePath: absent})

	d.log(updateFailed)
	h.succeed(request)
	h.expect(map[string]string{"/etc/a": "ours"})
	d.log("still running")
}

func TestADrainHoldsAWriteBackUnlessThatIsWaived(t *testing.T) {
	h := newHost(t, nil)
	startDaemon(h).log(updateBegins, "Update prepared; requesting cordon and drain")
	if _, err := (host{h.root}).holdDaemon(ondisk.Request{}, 0); !errors.Is(err, busyError{ondisk.DaemonDraining}) {
		t.Errorf("got %v", err)
	}
	h.succeed(ondisk.Request{DuringDrain: true, ForceFile: ondisk.ForceCreate})
}

func TestAHoldBeginsWhenTheUpdateEndsAndCoversANewDaemon(t *testing.T) {
	h := newHost(t, nil)
	d := startDaemon(h)
	d.log(updateBegins)
	go fmt.Fprintln(d.commands, updateEnds+"\n"+updateFailed)
	hold, err := host{h.root}.holdDaemon(ondisk.Request{}, time.Minute)
	h.check(err)
	if !d.frozen() {
		t.Error("the daemon runs during the hold")
	}
	next := startDaemon(h)
	for began, tick := time.Now(), time.Tick(time.Millisecond); !next.frozen(); <-tick {
		if time.Since(began) > time.Minute {
			t.Fatal("a new daemon runs during the hold")
		}
	}
	hold.release()
	if d.frozen() || next.frozen() {
		t.Error("a daemon is still frozen")
	}
}

func TestADaemonThatSomeoneHasStoppedCanBeHeld(t *testing.T) {
	h := newHost(t, nil)
	d := startDaemon(h)
	h.check(syscall.Kill(d.pid, syscall.SIGSTOP))
	h.succeed(ondisk.Request{ForceFile: ondisk.ForceCreate})
	h.check(syscall.Kill(d.pid, syscall.SIGCONT))
	d.log("still running")
}

// holderVariable makes the test binary an agent that holds the daemon of that root until it is killed.
const holderVariable = "TEST_HOLD_ROOT"

func TestAKilledAgentLetsTheDaemonGo(t *testing.T) {
	if root := os.Getenv(holderVariable); root != "" {
		_, err := host{root}.holdDaemon(ondisk.Request{}, 0)
		fmt.Println(err)
		_, _ = io.ReadAll(os.Stdin)
		return
	}
	if scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope"); os.Geteuid() != 0 && len(scope) > 0 && scope[0] != '0' {
		t.Skip("only root may trace a sibling here")
	}
	h := newHost(t, nil)
	d := startDaemon(h)
	agent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	agent.Env = append(os.Environ(), holderVariable+"="+h.root)
	_, err := agent.StdinPipe()
	h.check(err)
	output, err := agent.StdoutPipe()
	h.check(errors.Join(err, agent.Start()))
	said, _ := bufio.NewReader(output).ReadString('\n')
	if !d.frozen() {
		t.Error("the daemon is not held:", said)
	}
	_ = errors.Join(agent.Process.Kill(), agent.Wait())
	if d.frozen() {
		t.Fatal("the daemon is still frozen")
	}
	d.log("still running")
}

func TestARequestFromBeforeAnUpdateIsRefused(t *testing.T) {
	config := func(name string) string {
		return `{"metadata":{"name":"` + name + `"},"spec":{"config":{"ignition":{"version":"3.2.0"},` +
			`"storage":{"files":[{"path":"/etc/a","contents":{"source":"data:,a"}}]}}}}`
	}
	old, next := "rendered-worker-"+strings.Repeat("0", 32), "rendered-worker-"+strings.Repeat("1", 32)
	request := ondisk.Request{OnConfig: old, Write: []ondisk.Write{write("/etc/a", "old")}}

	h := newHost(t, map[string]string{"/etc/a": "next", ondisk.CurrentConfigPath: config(next)})
	if response := h.send(request); !response.Overtaken {
		t.Errorf("got %+v", response)
	}
	h.expect(map[string]string{"/etc/a": "next"})

	for _, onDisk := range []string{config(old), "damaged"} {
		h = newHost(t, map[string]string{ondisk.CurrentConfigPath: onDisk})
		h.succeed(request)
	}
	request.Write = append(request.Write, write(ondisk.CurrentConfigPath, config(next)))
	h.succeed(request)
	h.succeed(request)
}

func TestAForceFileGoesWhateverKeepsTheDaemonFromBeingHeld(t *testing.T) {
	h := newHost(t, map[string]string{ondisk.ForceFilePath: ""})
	blind := errors.New("nothing was changed")
	request := ondisk.Request{ForceFile: ondisk.ForceRemove, Remove: []string{"/etc/a"}}
	if err := (host{h.root}).refuse(request, &ondisk.Response{}, blind); !errors.Is(err, blind) {
		t.Error("a request for more got", err)
	}
	h.expect(map[string]string{ondisk.ForceFilePath: ""})
	h.check(host{h.root}.refuse(ondisk.Request{ForceFile: ondisk.ForceRemove}, &ondisk.Response{}, blind))
	h.expect(map[string]string{ondisk.ForceFilePath: absent})
}

func TestWithoutALogOnlyADaemonThatStaysDownIsHeld(t *testing.T) {
	noLog := errors.New("no log")
	for name, c := range map[string]struct {
		systemctl, daemon string
		want              error
	}{
		"the kubelet would start it again": {"", "", noLog},
		"it is updating":                   {"is-active) exit 3 ;;", `trap "" TERM;`, busyError{ondisk.DaemonUpdating}},
		"it is idle":                       {"is-active) exit 3 ;;", "", nil},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, nil)
			d := startDaemonWith(h, c.daemon)
			playSystemd(t, c.systemctl)
			timeout := time.Minute
			if c.want != nil {
				timeout = newDaemonInterval
			}
			held, err := host{h.root}.holdWithoutLog(noLog, timeout)
			if !errors.Is(err, c.want) {
				t.Fatalf("got %v", err)
			} else if err != nil {
				d.log("still running")
				return
			}
			held.release()
			if len(host{h.root}.daemonProcesses()) > 0 {
				t.Error("the write would overlap a daemon that runs")
			}
		})
	}
}
