//go:build unix

package offline

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

const (
	maskedUnit = "error enabling units: Created symlink /etc/systemd/system/multi-user.target.wants/b.service → /etc/systemd/system/b.service.\n" +
		"Failed to enable unit: Unit file /etc/systemd/system/a.service is masked.\n"
	failedRestart = "could not apply update: restarting chronyd.service service failed. Error: error running systemctl restart chronyd.service: " +
		"Job for chronyd.service failed because the control process exited with error code.\nSee \"systemctl status chronyd.service\" for details.\n: exit status 1"
	chronyMismatch = "unexpected on-disk state validating against " + workerConfig + `: content mismatch for file "/etc/chrony.conf"`
)

// withoutNodes leaves only what the pool says.
func withoutNodes(message string) []edit {
	edits := []edit{poolCondition("worker", "NodeDegraded", message), {name: "worker", patch: "{status: {degradedMachineCount: 1}}"}}
	for _, node := range []string{"master-0", "master-1", "master-2", "worker-0", "worker-1", "worker-2", "infra-0"} {
		edits = append(edits, edit{name: node, patch: "null"})
	}
	return edits
}

func quotedTwice(node, reason string) string {
	return fmt.Sprintf("Node %s is reporting: %q, Node %[1]s is reporting: %[3]q", node, "Node "+node+" upgrade failure. "+reason, reason)
}

func TestDoctorKnowsTheDaemonsReasonsFromNodeAndPool(t *testing.T) {
	const repair = "oc mco drift node/worker-1 --repair"
	for reason, want := range map[string][]string{
		maskedUnit: {"unit-enable-failed", "enable or disable a.service", "Do not reboot", repair},
		"error enabling units: Failed to enable unit: Unit file c.service does not exist.\n":                       {"unit-enable-failed", "disable c.service", "Do not reboot"},
		"daemon could not write systemd unit: disabling d.timer failed: exit status 1 (output: Failed to disable)": {"unit-enable-failed", "disable d.timer"},
		failedRestart: {"service-restart-failed", "--unit=chronyd.service"},
		"could not apply update: reloading crio configuration failed. Error: dial tcp: is a directory": {"service-restart-failed", "--unit=crio"},
		"unexpected EOF": {"current-config-damaged", "/etc/machine-config-daemon/currentconfig", repair},
		"EOF":            {"current-config-damaged"},
		`invalid character '\x00' looking for beginning of value`:                                  {"current-config-damaged"},
		"error reading config from disk: json: cannot unmarshal array into Go value of type v1.MC": {"current-config-damaged"},
		`Get "https://api-int:6443/api/v1/nodes": unexpected EOF`:                                  {"unknown-reason"},
		"write /etc/.big.conf123456789: no space left on device":                                   {"file-write-failed", "cannot write /etc/big.conf"},
	} {
		t.Run(reason, func(t *testing.T) {
			diagnoses(t, capture(t, degraded("worker-1", reason)), want[0], want[1:]...)
			diagnoses(t, capture(t, withoutNodes(quotedTwice("worker-1", reason))...), want[0], want[1:]...)
		})
	}
}

func TestDoctorSaysThatANodeHasLeftItsSecondPoolOnlyIfItReadBoth(t *testing.T) {
	const id, reason = "pool-membership-conflict", "node worker-1 belongs to 2 custom roles, cannot proceed with this Node"
	complains := degraded("worker-1", reason)
	diagnoses(t, capture(t, complains), id, "has not noticed yet")
	for name, edits := range map[string][]edit{
		"no nodes":   withoutNodes(quotedTwice("worker-1", reason)),
		"no pools":   {complains, {name: "master", patch: "null"}, {name: "worker", patch: "null"}, {name: "infra", patch: "null"}},
		"some pools": {complains, labelled("worker-1", roleKey+`gpu: "", `+roleKey+`edge: ""`)},
	} {
		t.Run(name, func(t *testing.T) {
			diagnoses(t, capture(t, edits...), id, "more than one custom pool", "were not read")
		})
	}
}

func TestStatusGivesEachReasonOnceAndOnOneLine(t *testing.T) {
	const want = "error code. See \"systemctl status chronyd.service\" for details. : exit status 1\n"
	for name, edits := range map[string][]edit{"node": {degraded("worker-1", failedRestart)}, "pool": withoutNodes(quotedTwice("worker-1", failedRestart))} {
		report := harness.Decode[struct{ Pools, Nodes []struct{ Reason string } }](t, run(t, "status -o json --offline", capture(t, edits...)).Succeeds().Out())
		var reasons string
		for _, row := range slices.Concat(report.Pools, report.Nodes) {
			reasons += row.Reason
		}
		harness.Equal(t, name+": "+reasons, strings.Count(reasons, "could not apply") == 1 && strings.HasSuffix(reasons+"\n", want), true)
	}
}

func TestDoctorNotesAPoolThatStillBlamesAHealthyNode(t *testing.T) {
	path := capture(t, poolCondition("worker", "NodeDegraded", `Node worker-1 is reporting: "Node worker-1 upgrade failure. gremlins"`))
	run(t, "doctor --offline", path).Exits(1, "still reports worker-1", "gremlins")
	run(t, "doctor --stuck-after 30s --offline", path).Exits(1, "whose Node is Done", "gremlins", "get machineconfignodes worker-1")
}

// updateTo has worker-0 told to go to a config with these files, which come from the new source 70-new.
func updateTo(files string, more ...edit) []edit {
	spec := `{config: {ignition: {version: 3.2.0}, storage: {files: [` + files + `]}}}`
	edits := rolling(edit{name: nextConfig, patch: "{spec: " + spec + "}"}, workerSource("70-new", spec), annotated("worker-0", "desiredConfig", nextConfig))
	return append(edits, more...)
}

func TestDoctorTellsAFailedWriteFromDrift(t *testing.T) {
	const chrony, tool = `{path: /etc/chrony.conf, contents: {source: "data:,new"}}`, `, {path: /usr/bin/tool, contents: {source: "data:,a"}}`
	mismatch := degraded("worker-0", chronyMismatch)
	diagnoses(t, capture(t, updateTo(chrony, working("worker-0"), mismatch)...), "update-half-written", "Do not reboot", "Marking Degraded due to", "only repeats the failure")
	diagnoses(t, capture(t, updateTo(chrony+tool, mismatch)...), "update-half-written", "/usr/bin/tool is read-only", "oc label mc 70-new")
	diagnoses(t, capture(t, updateTo(chrony, mismatch)...), "file-drift", "oc mco doctor --nodes")
	afterReboot := degraded("worker-0", strings.Replace(chronyMismatch, workerConfig, nextConfig, 1))
	diagnoses(t, capture(t, updateTo(chrony, working("worker-0"), afterReboot)...), "file-drift")
	diagnoses(t, capture(t, rolling(working("worker-0"), mismatch)...), "file-drift")

	stillQuoted := fmt.Sprintf("Node worker-1 is reporting: %q, Node worker-1 is reporting: %q", "Node worker-1 upgrade failure. "+maskedUnit, chronyMismatch)
	diagnoses(t, capture(t, withoutNodes(stillQuoted)...), "unit-enable-failed")
}

func TestOnlyAUnitOfTheConfigIsUnmasked(t *testing.T) {
	enables := edit{name: nextConfig, patch: "{spec: {config: {systemd: {units: [{name: a.service, enabled: true}]}}}}"}
	ran := pasted(t, remedyOf(t, rolling(enables, working("worker-0"), degraded("worker-0", maskedUnit))...), "nothing fails")
	harness.Equal(t, ran, strings.Contains(ran, "systemctl unmask a.service\n"), true)
	ran = pasted(t, remedyOf(t, rolling(working("worker-0"), degraded("worker-0", maskedUnit))...), "nothing fails")
	harness.Equal(t, ran, strings.Contains(ran, "unmask"), false)
}

func TestADamagedCurrentConfigInMidUpdateTakesAReset(t *testing.T) {
	diagnoses(t, capture(t, rolling(working("worker-0"), degraded("worker-0", "EOF"))...), "current-config-damaged", "[oc mco reset node/worker-0]")
}

func TestDoctorPausesTheMastersOnlyIfItCanExpectToUnpauseThem(t *testing.T) {
	next := "rendered-master-" + strings.Repeat("0", 32)
	waiting := func(more ...edit) string {
		return capture(t, append([]edit{
			{name: next, like: masterConfig, patch: "{}"}, {name: "master", patch: "{spec: {configuration: {name: " + next + "}}}"}, cordoned("master-0", time.Hour),
		}, more...)...)
	}
	etcd := func(degraded string, allowed int) []edit {
		return []edit{
			{name: "cluster", patch: `{apiVersion: operator.openshift.io/v1, kind: Etcd, status: {conditions: [{type: EtcdMembersDegraded, status: "` + degraded + `", message: master-1 is unhealthy}]}}`},
			{name: "etcd-guard-pdb", patch: fmt.Sprintf("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: openshift-etcd}, status: {disruptionsAllowed: %d}}", allowed)},
		}
	}
	const id = "rollout-budget-exhausted"
	diagnoses(t, waiting(), id, "pool/master stays paused", "[oc mco pool pause master && oc adm uncordon master-0 && oc mco pool unpause master]")
	diagnoses(t, waiting(etcd("False", 0)...), id, "uncordon master-0 && oc wait -n openshift-etcd pdb/etcd-guard-pdb")
	diagnoses(t, waiting(etcd("True", 1)...), id, "could lose quorum", "Leave master-0 as it is", "[oc get clusteroperator/etcd mcp/master]")
	diagnoses(t, waiting(edit{name: "master", patch: "{spec: {maxUnavailable: 2}}"}, cordoned("master-1", time.Hour)), id, "maxUnavailable of 2", "[oc get clusteroperator")

	roleless := labelled("master-0", roleKey+"master: null, "+roleKey+`control-plane: ""`)
	diagnoses(t, capture(t, roleless), "pool-membership-conflict", "[oc label node master-0 "+roleKey+"master=]")
}

func TestEveryPoolIsMadeToRenderOnceASourceLosesItsLabel(t *testing.T) {
	path := capture(t, workerSource("70-new", "{config: {ignition: {version: 3.6.0}}}"), poolCondition("worker", "RenderDegraded", "parsing Ignition config failed"))
	diagnoses(t, path, "render-failed", "role- && oc annotate mcp infra --overwrite oc-mco/sync=70-new@", " && oc annotate mcp worker ")
}
