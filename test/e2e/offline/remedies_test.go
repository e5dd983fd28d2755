//go:build unix

package offline

import (
	"fmt"
	"os/exec"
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

func TestAPastedRemedyStopsAtTheStepThatFails(t *testing.T) {
	for name, c := range map[string]struct {
		edits          []edit
		failing, later string
	}{
		"kernel argument": {[]edit{degraded("worker-1", "missing expected kernel arguments: [audit=1]")}, "--dry-run", "reboot"},
		"drain":           {[]edit{degraded("worker-1", "missing expected kernel arguments: [audit=1]")}, "drain", "reboot"},
		"back out": {rolling(workerSource("70-new", fileSpec("/etc/chrony.conf/x", "a")), working("worker-0"), degraded("worker-0", `failed to create directory "/etc/chrony.conf": not a directory`)),
			"label", "reset"},
		"selector": {[]edit{{name: "10-infra-motd", patch: "{metadata: {labels: {team: a, " + key + "role: null}}}"}, {name: "infra", patch: "{spec: {machineConfigSelector: {matchExpressions: null, matchLabels: {team: a}}}}"}},
			"label", "patch"},
		"cordoned master": {[]edit{{name: "rendered-master-" + strings.Repeat("0", 32), like: masterConfig, patch: "{}"}, cordoned("master-0", time.Hour),
			{name: "master", patch: "{spec: {configuration: {name: rendered-master-" + strings.Repeat("0", 32) + "}}}"}}, "pause", "uncordon"},
		"master's daemon": {[]edit{{name: nextConfig, like: masterConfig, patch: "{}"}, annotated("master-0", "desiredConfig", nextConfig), daemonPod("master-0", "{waiting: {reason: CrashLoopBackOff}}")},
			"--dry-run", "delete"},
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

func TestARemedyPatchesNothingThatGitOpsWouldUndo(t *testing.T) {
	const owned = "{metadata: {labels: {kustomize.toolkit.fluxcd.io/name: nodes}}}"
	for name, edits := range map[string][]edit{
		"infra": {{name: "infra", patch: "{spec: {machineConfigSelector: {matchExpressions: null, matchLabels: {" + key + "role: infra}}}}"}},
		"set-a": {userData("worker-user-data", "worker", "3.2.0", nil), userData("gone-user-data", "gone", "3.2.0", nil), machineSet("gone-user-data", "a")},
	} {
		harness.Equal(t, name+" is patched", strings.Contains(fmt.Sprint(remedyOf(t, edits...)), "patch"), true)
		harness.Equal(t, name+" is patched under Flux", strings.Contains(fmt.Sprint(remedyOf(t, append(edits, edit{name: name, patch: owned})...)), "patch"), false)
	}
}

func TestKernelArgumentsComeFromTheConfig(t *testing.T) {
	ran := pasted(t, remedyOf(t, degraded("worker-1", "missing expected kernel arguments: [audit=1 init=/bin/sh]")), "nothing fails")
	harness.Equal(t, ran, strings.Contains(ran, "rpm-ostree kargs --append-if-missing=audit=1\n"), true)
	ran = pasted(t, remedyOf(t, degraded("worker-1", "missing expected kernel arguments: [init=/bin/sh]")), "nothing fails")
	harness.Equal(t, ran, strings.Contains(ran, "kargs") || strings.Contains(ran, "reboot"), false)
}

func TestARemedyIsNeverPrintedMasked(t *testing.T) {
	const argument = "rd.iscsi.password=hunter2"
	path := capture(t, degraded("worker-1", "missing expected kernel arguments: ["+argument+"]"), edit{name: workerConfig, patch: "{spec: {kernelArguments: [" + argument + "]}}"})
	said := run(t, "doctor --offline", path).Exits(1, "prints it with --show-secrets").Said()
	harness.Equal(t, said, strings.Contains(said, "hunter2") || strings.Contains(said, "--append-if-missing"), false)
	run(t, "doctor --show-secrets --offline", path).Exits(1, "--append-if-missing="+argument)
}

func TestWhatANodeWritesNeverEntersARemedy(t *testing.T) {
	for _, text := range []string{"--server=https://127.0.0.1:1", "x; echo y", "a b"} {
		address := edit{name: "worker-0", patch: fmt.Sprintf(`{status: {addresses: [{type: InternalIP, address: %q}]}}`, text)}
		for name, edits := range map[string][]edit{
			"currentConfig": {annotated("worker-1", "currentConfig", text)},
			"desiredConfig": {annotated("worker-1", "desiredConfig", text)},
			"reason":        {degraded("worker-1", `machineconfig.machineconfiguration.openshift.io "`+text+`" not found`)},
			"address":       rolling(working("worker-0"), notReady("worker-0", time.Hour), address),
		} {
			findings := run(t, "doctor -o json --offline", capture(t, edits...)).Findings()
			if strings.HasSuffix(name, "Config") {
				harness.Equal(t, name, harness.IDs(findings), "damaged-annotation")
			}
			for _, finding := range findings {
				if len(finding.Remedy) == 0 || strings.Contains(fmt.Sprint(finding.Remedy), text) {
					t.Errorf("%s %q gives %+v", name, text, finding)
				}
			}
		}
	}
}

func TestANodesAnnotationDoesNotEarnItTheMasterRole(t *testing.T) {
	roleless := edit{name: "worker-1", patch: `{metadata: {labels: {node-role.kubernetes.io/worker: null}}}`}
	remedy := fmt.Sprint(remedyOf(t, roleless, annotated("worker-1", "currentConfig", masterConfig, "desiredConfig", masterConfig)))
	harness.Equal(t, remedy, strings.Contains(remedy, "label"), false)
	harness.Equal(t, "a worker's", fmt.Sprint(remedyOf(t, roleless)), "[oc label node worker-1 node-role.kubernetes.io/worker= --context=prod]")
}

func TestDoctorNamesASourceThatWasDeletedWithItsConfig(t *testing.T) {
	deleted := rolling(edit{name: workerConfig, patch: "null"}, edit{name: "50-worker-chrony", patch: "null"})
	diagnoses(t, capture(t, deleted...), "rendered-config-missing", "machineconfig/50-worker-chrony was deleted too", "lose all that 50-worker-chrony set",
		"oc mco pool pause worker && oc mco restore-rendered "+workerConfig+"]")
	diagnoses(t, capture(t, append(deleted, annotated("worker-0", "desiredConfig", nextConfig))...), "rendered-config-missing",
		"Nothing can hold worker-0", "restore-rendered "+workerConfig+" --dry-run]")
	paused := run(t, "doctor --offline", capture(t, append(deleted, edit{name: "worker", patch: "{spec: {paused: true}}"})...)).Exits(1, "pool-paused").Out()
	harness.Equal(t, paused, strings.Contains(paused, "pool unpause"), false)
}

func TestDoctorFailsWhenItReadNoneOfTheDisksAskedFor(t *testing.T) {
	run(t, "doctor --nodes --offline", healthy).Fails("Not read: nodes' disks", "incomplete")
	run(t, "doctor --offline", healthy).Succeeds("Not read:")
}
