//go:build linux

package agent

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

const peerTimeout = 3 * time.Second

// look gathers what the rule needs, but for the elapsed time.
func (h host) look(timer ondisk.Timer) ondisk.Look {
	look := ondisk.Look{BootID: h.bootID(), Uptime: uptime(), StoppedUnits: stoppedUnits()}
	if !timer.Clock.Landed {
		request, err := h.restoring()
		if err == nil {
			changes, _ := h.changesFor(request)
			look.Changed = len(changes) > 0
		}
	}
	// Only the kubelet's own way to the API shows what the kubelet can do.
	if node, err := findNode("", kubeconfigs[:1]); err == nil {
		look.Node = &ondisk.OwnNode{NotReady: node.whyNotReady(look.BootID), Annotations: node.Metadata.Annotations}
		_, look.Node.OnTrial = node.Metadata.Labels[ondisk.TrialKey]
	} else if peers, silence := answering(timer.Peers); len(peers) == 0 {
		look.Isolation = fmt.Sprintf("neither the API nor another node answers (%v)", silence)
	}
	return look
}

func (h host) bootID() string {
	if file, _ := h.read(ondisk.BootIDPath); file != nil {
		return strings.TrimSpace(string(file.Data))
	}
	return ""
}

// properties asks systemd about a unit or, with none, about itself.
func properties(names string, unit ...string) map[string]string {
	output, _ := run("systemctl", append([]string{"show", "--property=" + names}, unit...)...)
	values := map[string]string{}
	for line := range strings.Lines(output) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		values[name] = value
	}
	return values
}

// stoppedUnits passes over a unit of which systemd says nothing, as while it reloads.
func stoppedUnits() (stopped []string) {
	for _, unit := range ondisk.VitalUnits {
		p := properties("ActiveState,SubState,Result,NRestarts", unit)
		if state := p["ActiveState"]; state != "active" && state != "reloading" && state != "" {
			stopped = append(stopped, fmt.Sprintf("%s is %s (%s), with result %s after %s restarts", unit, state, p["SubState"], p["Result"], p["NRestarts"]))
		}
	}
	return stopped
}

func failedUnits() (units []string) {
	output, _ := run("systemctl", "list-units", "--failed", "--plain", "--no-legend")
	for line := range strings.Lines(output) {
		unit, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		units = append(units, unit)
	}
	return units
}

func sinceKernel(property string) time.Duration {
	microseconds, _ := strconv.ParseInt(properties(property)[property], 10, 64)
	return time.Duration(microseconds) * time.Microsecond
}

func uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	return time.Duration(now.Nano()) - sinceKernel("UserspaceTimestampMonotonic")
}

// lastBootTime is zero if systemd is still starting units.
func lastBootTime() time.Duration {
	return max(sinceKernel("FinishTimestampMonotonic")-sinceKernel("UserspaceTimestampMonotonic"), 0)
}

// answering does not count a refusal, which may come from the node's own firewall. The error is that of a peer which is silent.
func answering(peers []string) (answered []string, silence error) {
	problems := make([]error, len(peers))
	var dials sync.WaitGroup
	for i, peer := range peers {
		dials.Go(func() {
			connection, err := net.DialTimeout("tcp", peer, peerTimeout)
			if problems[i] = err; err == nil {
				_ = connection.Close()
			}
		})
	}
	dials.Wait()
	for i, err := range problems {
		if err == nil {
			answered = append(answered, peers[i])
		} else {
			silence = err
		}
	}
	return answered, silence
}
