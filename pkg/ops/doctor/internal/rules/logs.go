package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// Log names one in the operator's namespace.
type Log struct {
	Pod, Container string
	Previous       bool
}

// maxDaemonLogs bounds the cost of a cluster in which many nodes fail, each in its own way.
const maxDaemonLogs = 10

// WantedLogs names the logs that may say more than the API does. A healthy cluster needs none.
func WantedLogs(facts Facts, options Options) (logs []Log) {
	e := &exam{Facts: facts, Options: options, members: facts.MembersByPool()}
	for _, alike := range groupBy(e.NodesWhere(mco.Node.Degraded), func(n mco.Node) []string { return []string{gist(n.Reason(), n.Name)} }) {
		i := slices.IndexFunc(alike, func(n mco.Node) bool { return n.Ready() && e.Daemons[n.Name] != nil })
		if i >= 0 && len(logs) < maxDaemonLogs && saysTooLittle(e, alike[i]) {
			logs = append(logs, Log{Pod: e.Daemons[alike[i].Name].Name, Container: mco.DaemonName})
		}
	}
	for _, node := range e.Nodes {
		switch pod := e.Daemons[node.Name]; {
		case pod == nil || !node.Ready() || len(logs) >= maxDaemonLogs:
		case podTrouble(pod) == crashing:
			logs = append(logs, crashLogs(e, pod, mco.DaemonName)...)
		case podTrouble(pod) == "" && ((hasStalled(e, node) && !node.Draining()) || neverReported(e, node)):
			logs = append(logs, Log{Pod: pod.Name, Container: mco.DaemonName})
		}
	}
	stalled := operatorTrouble(e).Type != "" || slices.ContainsFunc(Draining(e.Snapshot), func(n mco.Node) bool { return drainOverdue(e, n) }) ||
		slices.ContainsFunc(e.Nodes, func(n mco.Node) bool { return waitsForUncordon(e, n) }) ||
		slices.ContainsFunc(e.Pools, func(p *mco.Pool) bool {
			return len(unrendered(e, p)) > 0 || staleSource(p) != "" || idleEvidence(e, p) != ""
		})
	for _, pod := range e.OwnPods {
		switch app := appOf(pod); {
		case ownPodTrouble(e, pod) == crashing:
			logs = append(logs, crashLogs(e, pod, app)...)
		case podTroubleOf(pod, app) != "":
		case app == controllerName && stalled,
			app == operatorsName && operatorTrouble(e).Type != "" && operatorSays(e).finding == "",
			app == serverName && slices.ContainsFunc(e.Machines, func(m *machinev1.Machine) bool { return neverJoined(e, m) }):
			logs = append(logs, Log{Pod: pod.Name, Container: app})
		}
	}
	for _, build := range FailedBuilds(facts) {
		if pod := podOfBuild(e, build); pod != nil {
			logs = append(logs, Log{Pod: pod.Name, Container: buildContainer})
		}
	}
	return logs
}

// crashLogs allows for files that have only the present log, which is that of the last run while a container waits.
func crashLogs(e *exam, pod *corev1.Pod, name string) []Log {
	if e.Partial {
		return []Log{{pod.Name, name, true}, {pod.Name, name, false}}
	}
	return []Log{{pod.Name, name, true}}
}

// crashLog falls back on the end of the log that the kubelet keeps in the pod's status.
func crashLog(e *exam, pod *corev1.Pod, name string) string {
	container := containerOf(pod, name)
	last := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated, &corev1.ContainerStateTerminated{})
	return cmp.Or(e.Logs[Log{pod.Name, name, true}], e.Logs[Log{pod.Name, name, false}], last.Message)
}

func saysTooLittle(e *exam, node mco.Node) bool {
	id, _ := causeOf(e, node)
	return id == unknownReason || id == nodeUpdateFailed || followsAnError(nodeError(node.Reason())) || strings.Contains(node.Reason(), bootstrapWording) ||
		hidesCause(node.Reason()) || bareMismatch().MatchString(node.Reason()) ||
		(id == drainBlocked && node.Annotations[ondisk.DesiredDrainKey] == "") || (id == "os-image-mismatch" && finalizeFailure(e, node) == "")
}

// hidesCause is for the errors of a retry loop, which leaves the real one in the log.
func hidesCause(reason string) bool {
	return containsAny(reason, "after retries", "timed out waiting for the condition") && !strings.Contains(reason, "drain")
}

var (
	// bareMismatch is the whole reason on old releases, whose log has the path and then the file's contents.
	bareMismatch   = pattern(`(?i)unexpected on-disk state( validating against [^\s:]+)?$`)
	loggedMismatch = pattern(`((?:content|mode) mismatch for file):? "?(/[^\s":;]+)`)
	retriedLine    = pattern(`\(will retry\)|failed: .*retrying`)
	// errorLine takes klog's errors and fatal lines, and what Go or a build says as it dies.
	errorLine  = pattern(`^(\S+ )?([EF]\d{4} |panic: |fatal error: |[Ee]rror[: ]|time="[^"]*" level=(fatal|error) )`)
	informs    = pattern(`^(\S+ )?[IW]\d{4} `)
	failedStep = pattern(`^(\S+ )?[IW]\d{4} [^\]]*\] [Ff]ailed `)
	// programsError is how a program that the daemon runs ends, whose output goes into the log as it is.
	programsError = pattern(`^(\S+ )?(\w+Error: |\[?(ERROR|FATAL)\b|(error|fatal): )`)
	// linePrefix is the kubelet's time and klog's head.
	linePrefix = pattern(`^(\d{4}-\S+ )?([IWEF]\d{4} \S+ +\d+ \S+\] )?`)
)

// lastLines gives at most so many different lines from the end of a log, oldest first.
func lastLines(log string, most int, matches func(string) bool) (found []string) {
	const maxLength = 2000
	seen := map[string]bool{}
	for _, line := range slices.Backward(strings.Split(log, "\n")) {
		if len(found) == most {
			break
		} else if !matches(line) {
			continue
		}
		// A longer line may hold a whole file, and a cut could leave half a secret that no mask would know.
		if line = mco.PlainReason(withoutPullSecret(linePrefix().ReplaceAllString(line, ""))); len(line) <= maxLength && !seen[gist(line, "")] {
			seen[gist(line, "")], found = true, append(found, line)
		}
	}
	slices.Reverse(found)
	return found
}

// logOfDaemon is that of the node, or of another that gives the same reason.
func logOfDaemon(e *exam, node mco.Node) string {
	for log, text := range e.Logs {
		for _, other := range e.NodesWhere(func(n mco.Node) bool { return e.Daemons[n.Name] != nil && e.Daemons[n.Name].Name == log.Pod }) {
			if !log.Previous && gist(other.Reason(), other.Name) == gist(node.Reason(), node.Name) {
				return text
			}
		}
	}
	return ""
}

// ownLog is that of the node's running daemon, or "".
func ownLog(e *exam, node mco.Node) string {
	if pod := e.Daemons[node.Name]; pod != nil {
		return e.Logs[Log{Pod: pod.Name, Container: mco.DaemonName}]
	}
	return ""
}

const otherImage = "expected target osimageurl"

// hiddenCause is the error that the node's reason leaves to the log, or "".
func hiddenCause(e *exam, node mco.Node) string {
	if bareMismatch().MatchString(node.Reason()) {
		// Another node with the same reason may differ in another file.
		if all := loggedMismatch().FindAllStringSubmatch(ownLog(e, node), -1); all != nil {
			return fmt.Sprintf("%s %q", all[len(all)-1][1], all[len(all)-1][2])
		} else if strings.Contains(strings.ToLower(ownLog(e, node)), otherImage) {
			return "expected target osImageURL of its config"
		}
	}
	if strings.Contains(node.Reason(), "reboot command failed") {
		// Another node with the same reason may fail in another way.
		return cmp.Or(lastLines(ownLog(e, node), 1, func(line string) bool { return strings.Contains(line, "failed to run reboot: ") })...)
	} else if !hidesCause(node.Reason()) {
		return ""
	}
	log := logOfDaemon(e, node)
	// A rebase that fails late leaves its image behind, and every retry then fails only on that.
	first := lastLines(log, 1, func(line string) bool {
		return retriedLine().MatchString(line) && !strings.Contains(line, "refs are equal")
	})
	return cmp.Or(append(first, lastLines(log, 1, retriedLine().MatchString)...)...)
}

// endingError is the error among a log's last lines, or "". One that the program has gone on from explains nothing.
func endingError(log string) string {
	const near = 5
	lines := strings.Split(strings.TrimSpace(log), "\n")
	return bestKnown(lastLines(strings.Join(lines[max(0, len(lines)-near):], "\n"), near, func(line string) bool {
		return errorLine().MatchString(line) || failedStep().MatchString(line) || retriedLine().MatchString(line) || strings.Contains(line, "when evicting")
	}))
}

// bestKnown is the last of the lines whose cause a row knows, or else the last of all. A retry's own line often has no cause.
func bestKnown(lines []string) string {
	slices.Reverse(lines)
	known, others := split(lines, func(line string) bool { return nodeError(line).step != "" })
	whole, bare := split(known, func(line string) bool { return !strings.HasSuffix(line, "retrying...") })
	return cmp.Or(slices.Concat(whole, bare, others)...)
}

func givesUp(line string) bool { return containsAny(line, "Marking Degraded", "Marking degraded") }

// errorBeforeDegraded is the failure that the daemon logged just before it last gave up, or "". It logs some as mere information.
func errorBeforeDegraded(log string) string {
	const near = 3
	return bestKnown(lastLines(beforeDegraded(log, near), near, func(line string) bool {
		return !givesUp(line) && (errorLine().MatchString(line) || failedStep().MatchString(line) || programsError().MatchString(line))
	}))
}

// followsAnError reports a failure that is only the effect of an earlier one, which the daemon has gone on from.
func followsAnError(known operatorError) bool { return strings.Contains(known.step, "further up") }

// showEarlierError adds the last error of the daemon's last try that a row knows, and that is not the reason itself.
func showEarlierError(e *exam, f *Finding, node mco.Node) {
	const aTry = 40
	lines := strings.Split(beforeDegraded(logOfDaemon(e, node), aTry), "\n")
	for i := len(lines) - 1; i >= 0 && !givesUp(lines[i]); i-- {
		line := cmp.Or(lastLines(lines[i], 1, errorLine().MatchString)...)
		if known := nodeError(line); known.step != "" && !known.stepOnly && known.cause != nodeError(node.Reason()).cause {
			f.show("the daemon's log says: %s", line)
			known.suggest(f, "its")
			return
		}
	}
}

// routineLine is what the daemon logs for each file and unit, also while it rolls back between an error and its report.
var routineLine = pattern(`^(\S+ )?I\d{4} [^\]]*\] "?(Writing |Updating (files|SSH)|Deleting stale|Removing |Dropin for|Unit "|Disabling systemd|` +
	`Removed stale|Restored file|` +
	`(Enabled|Disabled|Preset) systemd|Could not reset unit preset|Checking if absent users|Password has been)`)

// beforeDegraded gives so many lines from before the daemon last gave up, without the routine ones.
func beforeDegraded(log string, count int) string {
	lines := slices.DeleteFunc(strings.Split(log, "\n"), routineLine().MatchString)
	for i, line := range slices.Backward(lines) {
		if givesUp(line) {
			return strings.Join(lines[max(0, i-count):i], "\n")
		}
	}
	return ""
}

// lastWords is the error with which a program died. The loader and the runtime do not mark theirs, which count only if a row knows them.
func lastWords(log string) string {
	unmarked := func(line string) bool { return !informs().MatchString(line) && nodeError(line).step != "" }
	return cmp.Or(append(lastLines(log, 1, errorLine().MatchString), lastLines(log, 1, unmarked)...)...)
}

func showLog(f *Finding, whose, log string, matches func(string) bool) {
	for _, line := range lastLines(log, 3, matches) {
		f.show("%s log says: %s", whose, line)
	}
}

// showControllerLog quotes the errors that hold one of the texts.
func showControllerLog(e *exam, f *Finding, texts ...string) {
	showLog(f, "the controller's", logOf(e, controllerName),
		func(line string) bool { return containsAny(line, texts...) && containsAny(line, "rror", "ailed") })
}

// readControllerLog also says what the last of those errors means.
func readControllerLog(e *exam, f *Finding, texts ...string) {
	showControllerLog(e, f, texts...)
	lookUp(inTheController, lastKnown(inTheController, logOf(e, controllerName), texts...)).suggest(f, "the controller's")
}

// lastKnown is the last line that holds one of the texts and that a row of the place knows, or "".
func lastKnown(where place, log string, texts ...string) string {
	return cmp.Or(lastLines(log, 1, func(line string) bool { return containsAny(line, texts...) && lookUp(where, line).step != "" })...)
}

// logOf joins the logs of all pods of a program.
func logOf(e *exam, name string) (log string) {
	for _, pod := range mco.Filter(e.OwnPods, func(pod *corev1.Pod) bool { return appOf(pod) == name }) {
		log += e.Logs[Log{Pod: pod.Name, Container: name}]
	}
	return log
}
