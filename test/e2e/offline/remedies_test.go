//go:build unix

package offline

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

// pasted runs a whole remedy in a shell whose oc only takes notes, and fails the commands that hold a word.
func pasted(t *testing.T, remedy []string, failing string) string {
	t.Helper()
	const stubs = `oc() { echo "oc $*"; case "$*" in *"$0"*) return 2;; esac; }; ssh() { echo "ssh $*"; }` + "\n"
	ran, _ := exec.Command("sh", "-c", stubs+strings.Join(remedy, "\n"), failing).CombinedOutput()
	return string(ran)
}

func remedyOf(t *testing.T, edits ...edit) []string {
	t.Helper()
	return run(t, "doctor -o json --context=prod --offline", capture(t, edits...)).Findings()[0].Remedy
}

func TestAMastersDaemonPodIsDeletedOnlyIfTheDryRunPasses(t *testing.T) {
	file := capture(t, edit{name: nextConfig, like: masterConfig, patch: "{}"}, annotated("master-0", "desiredConfig", nextConfig),
		daemonPod("master-0", "{waiting: {reason: CrashLoopBackOff}}"))
	finding := run(t, "doctor -o json --context=prod --offline", file).Findings()[0]
	// The advice has its commands between backticks.
	commands := slices.Clone(finding.Remedy)
	for i, part := range strings.Split(finding.Advice, "`") {
		if i%2 == 1 {
			commands = append(commands, part)
		}
	}
	harness.Equal(t, "it gets to delete", strings.Contains(pasted(t, commands, "nothing fails"), "delete"), true)
	if ran := pasted(t, commands, "--dry-run"); !strings.Contains(ran, "--dry-run") || strings.Contains(ran, "delete") {
		t.Errorf("after --dry-run failed, it went on:\n%s", ran)
	}
}

func TestAPastedRemedyStopsAtTheStepThatFails(t *testing.T) {
	for name, c := range map[string]struct {
		edits          []edit
		failing, later string
	}{
		"kernel argument": {[]edit{degraded("worker-1", "missing expected kernel arguments: [audit=1]")}, "--dry-run", "reboot"},
		"drain":           {[]edit{degraded("worker-1", "missing expected kernel arguments: [audit=1]")}, "drain", "reboot"},
		"back out": {rolling(workerSource("70-new", fileSpec("/etc/chrony.conf/x", "a")), working("worker-0"),
			degraded("worker-0", `failed to create directory "/etc/chrony.conf": not a directory`)),
			"label", "reset"},
		"selector": {[]edit{{name: "10-infra-motd", patch: "{metadata: {labels: {team: a, " + key + "role: null}}}"},
			{name: "infra", patch: "{spec: {machineConfigSelector: {matchExpressions: null, matchLabels: {team: a}}}}"}},
			"label", "patch"},
		"cordoned master": {[]edit{{name: "rendered-master-" + strings.Repeat("0", 32), like: masterConfig, patch: "{}"}, cordoned("master-0", time.Hour),
			{name: "master", patch: "{spec: {configuration: {name: rendered-master-" + strings.Repeat("0", 32) + "}}}"}}, "pause", "uncordon"},
		"deleted source": {rolling(edit{name: workerConfig, patch: "null"}, edit{name: "50-worker-chrony", patch: "null"}), "pause", "restore-rendered"},
	} {
		t.Run(name, func(t *testing.T) {
			remedy := remedyOf(t, c.edits...)
			harness.Equal(t, "it gets to "+c.later, strings.Contains(pasted(t, remedy, "nothing fails"), c.later), true)
			if ran := pasted(t, remedy, c.failing); !strings.Contains(ran, c.failing) || strings.Contains(ran, c.later) {
				t.Errorf("after %s failed, it went on:\n%s", c.failing, ran)
			}
		})
	}
}

func TestARemedyIsNeverPrintedMasked(t *testing.T) {
	const argument = "rd.iscsi.password=hunter2"
	path := capture(t, degraded("worker-1", "missing expected kernel arguments: ["+argument+"]"),
		edit{name: workerConfig, patch: "{spec: {kernelArguments: [" + argument + "]}}"})
	said := run(t, "doctor --offline", path).Exits(1, "prints it with --show-secrets").Said()
	harness.Equal(t, said, strings.Contains(said, "hunter2") || strings.Contains(said, "--append-if-missing"), false)
	run(t, "doctor --show-secrets --offline", path).Exits(1, "--append-if-missing="+argument)
}

func TestDoctorFailsWhenItReadNoneOfTheDisksAskedFor(t *testing.T) {
	run(t, "doctor --nodes --offline", healthy).Fails("Not read: nodes' disks", "incomplete")
	run(t, "doctor --offline", healthy).Succeeds("Not read:")
}
