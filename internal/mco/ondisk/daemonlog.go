package ondisk

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
)

// DaemonState is what the running daemon is doing. Its annotations cannot tell: a degraded daemon
// stays Degraded while it updates, and a new one leaves Done standing until it has validated the disk.
type DaemonState int

// The states. Of two daemons on one node, the higher state counts.
const (
	DaemonAbsent DaemonState = iota
	// DaemonDone and DaemonFailed are the daemon's last verdict, in this run of it.
	DaemonDone
	DaemonFailed
	// DaemonStarting has given no verdict yet.
	DaemonStarting
	// DaemonUnknown runs, and has no log.
	DaemonUnknown
	// DaemonDraining has begun an update, and writes nothing until the node is drained.
	DaemonDraining
	DaemonUpdating
	DaemonRebooting
)

// InUpdate reports whether the daemon may be writing to the disk.
func (s DaemonState) InUpdate() bool { return s >= DaemonDraining }

// Judged reports whether the annotations are this daemon's own, or are about to be.
func (s DaemonState) Judged() bool { return s == DaemonDone || s == DaemonFailed }

var daemonStates = map[DaemonState]string{
	DaemonAbsent:    "is not running",
	DaemonDone:      "has validated the disk",
	DaemonFailed:    "has reported an error",
	DaemonStarting:  "has yet to validate the disk",
	DaemonUnknown:   "has no log under " + podLogDir,
	DaemonDraining:  "has begun an update, and waits for the drain",
	DaemonUpdating:  "is in the middle of an update",
	DaemonRebooting: "is rebooting the node",
}

// String completes the sentence "the daemon ...".
func (s DaemonState) String() string { return daemonStates[s] }

// LostReboot follows a refusal for DaemonRebooting, which otherwise lasts as long as that boot.
// The daemon has drained the node and finished its writes by then.
var LostReboot = "if the node is still up in ten minutes, that reboot was lost, so run " + advice.Local("sudo systemctl reboot").String() + " on it"

const (
	podLogDir = "/var/log/pods"
	// DaemonLogGlob matches the logs that the kubelet keeps of the daemon's containers, past ones too.
	DaemonLogGlob = podLogDir + "/openshift-machine-config-operator_" + DaemonName + "-*/" + DaemonName + "/*.log*"
	// FirstBootCommand is the daemon's subcommand that updates a node before its kubelet starts.
	FirstBootCommand = "firstboot-complete-machineconfig"
)

// How the daemon's messages begin. They are the same from 4.12 to 5.0.
const (
	logUpdateBegins   = "Adding SIGTERM protection"
	logUpdateEnds     = "Removing SIGTERM protection"
	logDrainBegins    = "Update prepared; requesting cordon and drain"
	logDrainEnds      = "drain complete"
	logPivot          = "Bootstrap pivot required"
	logNewImage       = "Starting transition"
	logReboot         = "initiating reboot"
	logDone           = "In desired state"
	logDoneBefore414  = "In desired config"
	logDegraded       = "Marking Degraded due to"
	logUnreconcilable = "Marking Unreconcilable due to"
)

// DaemonLogPattern picks the lines that matter, in Go and in grep -E. It demands the runtime's prefix and
// klog's header, since the daemon also logs the contents of files. The groups are its process ID and the message.
const DaemonLogPattern = `^[^ ]+ stderr [FP] [IWE][0-9]{4} [0-9:.]+ +([0-9]+) [a-z_]+\.go:[0-9]+] "?(` +
	logUpdateBegins + "|" + logUpdateEnds + "|" + logDrainBegins + "|" + logDrainEnds + "|" + logPivot + "|" + logNewImage + "|" +
	logReboot + "|" + logDone + "|" + logDoneBefore414 + "|" + logDegraded + "|" + logUnreconcilable + ")"

var daemonLogLine = regexp.MustCompile(DaemonLogPattern)

// DaemonLog follows the log of one daemon process.
type DaemonLog struct {
	pid   string
	state DaemonState
	// protected is set within the daemon's update function, and done once that has reported Done.
	protected, done bool
}

// NewDaemonLog is the log of a process that has said nothing yet.
func NewDaemonLog(pid int) *DaemonLog {
	return &DaemonLog{pid: strconv.Itoa(pid), state: DaemonStarting}
}

// State is what the lines so far come to.
func (l *DaemonLog) State() DaemonState { return l.state }

// Add takes the next line. An update is over only with its outcome: the daemon drops its
// protection before it asks for the reboot, and rolls back unprotected if that fails.
func (l *DaemonLog) Add(line string) {
	match := daemonLogLine.FindStringSubmatch(line)
	if match == nil || match[1] != l.pid {
		return
	}
	switch match[2] {
	case logUpdateBegins:
		*l = DaemonLog{pid: l.pid, state: DaemonUpdating, protected: true}
	case logDrainBegins:
		l.state = DaemonDraining
	case logDrainEnds, logPivot, logNewImage:
		// The last two begin updates that have no protection: a new node's, and on 4.14 a layered node's.
		l.state = DaemonUpdating
	case logReboot:
		l.state = DaemonRebooting
	case logUpdateEnds:
		l.protected = false
		l.state = DaemonUpdating
		if l.done {
			l.state = DaemonDone
		}
	case logDone, logDoneBefore414:
		l.done = l.protected
		if !l.protected {
			l.state = DaemonDone
		}
	case logDegraded, logUnreconcilable:
		// The drift monitor reports from a thread of its own.
		if !l.protected {
			l.state = DaemonFailed
		}
	}
}

// servedLine is a line of the log as the API gives it, with its time.
var servedLine = regexp.MustCompile(`^[^ ]+ [IWE][0-9]{4} [0-9:.]+ +[0-9]+ [a-z_]+\.go:[0-9]+] (` + logUpdateEnds + "|" + logDegraded + `: )(.*)`)

// FailureOfLastUpdate is the reason that the daemon gave as its last update ended, or "". A retry soon replaces that on the Node.
func FailureOfLastUpdate(log string) (reason string) {
	var ended bool
	for line := range strings.SplitSeq(log, "\n") {
		switch match := servedLine.FindStringSubmatch(line); {
		case match == nil:
		case match[1] == logUpdateEnds:
			reason, ended = "", true
		case ended:
			reason, ended = match[2], false
		}
	}
	// Newer daemons quote it.
	if text, err := strconv.Unquote(reason); err == nil {
		return text
	}
	return reason
}

// logName is RESTARTS.log, with a time after it once it was rotated. Older rotations are compressed.
var logName = regexp.MustCompile(`^([0-9]+)\.log(\.[0-9-]+)?$`)

// CurrentDaemonLogs keeps, of the matches of DaemonLogGlob, those of each pod's latest container, oldest first.
// A container from before a reboot may well have had the same process ID.
func CurrentDaemonLogs(files []string) []string {
	restarts := func(file string) int {
		match := logName.FindStringSubmatch(path.Base(file))
		if match == nil {
			return -1
		}
		count, _ := strconv.Atoi(match[1])
		return count
	}
	latest := map[string]int{}
	for _, file := range files {
		latest[path.Dir(file)] = max(latest[path.Dir(file)], restarts(file))
	}
	var rotated, live []string
	for _, file := range slices.Sorted(slices.Values(files)) {
		switch {
		case restarts(file) != latest[path.Dir(file)]:
		case strings.HasSuffix(file, ".log"):
			live = append(live, file)
		default:
			rotated = append(rotated, file)
		}
	}
	return append(rotated, live...)
}
