//go:build unix

package offline

import (
	"slices"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func layered(node string) edit { return annotated(node, "currentImage", image, "desiredImage", image) }

func TestARestoreCountsTheRebootOfALayeredNode(t *testing.T) {
	restore := func(version string, nodes ...string) *harness.Process {
		edits := append(release(version), edit{name: workerConfig, patch: "null"})
		for _, node := range nodes {
			edits = append(edits, layered(node), degraded(node, "missing MachineConfig "+workerConfig))
		}
		return run(t, "restore-rendered --dry-run --from-file "+healthy+" --offline", capture(t, edits...))
	}
	restore("4.18.0", "worker-0").Succeeds("leaves Degraded with a drain and a reboot", "reboot: worker-0")
	restore("4.19.9", "worker-0", "worker-1").Fails("availability", "worker-0, worker-1 would go at once", "delete the daemon's pod")
	restore("4.20.0", "worker-0", "worker-1").Succeeds("no node drains or reboots")
	restore("4.18.0").Succeeds("no node drains or reboots")
}

func TestEveryUpdateOfALayeredNodeRebootsItBefore420(t *testing.T) {
	paused := edit{name: "worker", patch: "{spec: {paused: true}}"}
	unpause := func(version string) *harness.Process {
		return run(t, "pool unpause worker --dry-run --offline", capture(t, slices.Concat(release(version), rolling(paused, layered("worker-1")))...))
	}
	unpause("4.19.0").Succeeds("reboot: worker-1")
	harness.Equal(t, "a reboot on 4.20", strings.Contains(unpause("4.20.0").Succeeds().Said(), "reboot: worker-1"), false)

	drifted := capture(t, append(release("4.18.0"), layered("worker-1"), degraded("worker-1", `content mismatch for file "/etc/chrony.conf"`))...)
	diagnoses(t, drifted, "file-drift", "reboots as it leaves Degraded")
	run(t, "reset worker-1 --dry-run --offline", drifted).Fails("not-layered")
}

// withArbiter turns master-2 into an arbiter, whose pool takes the masters' configs.
func withArbiter(t *testing.T, version string, more ...edit) string {
	const role = `node-role.kubernetes.io/master: null, node-role.kubernetes.io/control-plane: null, node-role.kubernetes.io/arbiter: ""`
	return capture(t, slices.Concat(release(version), []edit{
		{name: "00-master", patch: "{spec: {config: {ignition: {version: 3.2.0}}}}"},
		{name: "arbiter", like: "master", patch: "{spec: {nodeSelector: {matchLabels: {" + role + "}}}}"},
		{name: "master-2", patch: "{metadata: {labels: {" + role + "}}}"},
	}, more)...)
}

func TestTheArbiterWaitsForTheMastersOnlyFrom423(t *testing.T) {
	const next = "rendered-master-0123456789abcdef0123456789abcdef"
	rendered := edit{name: next, like: masterConfig, patch: "{spec: {kernelArguments: [another]}}"}
	waiting := func(pool, paused string) edit {
		return edit{name: pool, patch: "{spec: {paused: " + paused + ", configuration: {name: " + next + "}}}"}
	}
	unpause := func(pool, version string, edits ...edit) *harness.Process {
		return run(t, "pool unpause "+pool+" --dry-run --offline", withArbiter(t, version, append(edits, rendered)...))
	}
	unpause("master", "4.22.0", waiting("master", "true"), waiting("arbiter", "false")).Fails("availability", "master-2 could go at the same time")
	unpause("arbiter", "4.22.0", waiting("master", "false"), waiting("arbiter", "true")).Fails("availability", "master-0 could go at the same time")
	unpause("master", "4.22.0", waiting("master", "true"), waiting("arbiter", "true")).Succeeds("updates 2 nodes")
	unpause("master", "4.23.0", waiting("master", "true"), waiting("arbiter", "false")).Succeeds("updates 3 nodes")

	const pause = "pool pause master --dry-run --offline"
	run(t, pause, withArbiter(t, "4.22.0", rendered, waiting("arbiter", "false"))).Succeeds()
	run(t, pause, withArbiter(t, "5.0.0", rendered, waiting("arbiter", "false"))).Fails("arbiter", "pause it first")

	// The config that both pools are on is missing, and both have an update waiting behind it.
	stuck := []edit{rendered, waiting("master", "false"), waiting("arbiter", "false"), {name: masterConfig, patch: "null"}}
	restore := "restore-rendered --dry-run --from-file " + healthy + " --offline"
	run(t, restore, withArbiter(t, "4.20.0", stuck...)).Fails("availability", "take turns", "oc mco pool pause master")
	run(t, restore, withArbiter(t, "4.23.0", stuck...)).Succeeds()

	change := harness.File(t, "change.yaml", `{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig,
  metadata: {name: 70-a, labels: {`+key+`role: master}}, spec: {kernelArguments: [another]}}`)
	for version, warns := range map[string]bool{"4.22.0": true, "4.23.0": false} {
		said := run(t, "preview -f "+change+" --offline", withArbiter(t, version)).Succeeds().Said()
		harness.Equal(t, "the warning on "+version, strings.Contains(said, "the arbiter and a master at the same time"), warns)
	}
}

func runs(node, os string) edit {
	return edit{name: node, patch: `{status: {nodeInfo: {osImage: "` + os + `"}}}`}
}

func TestARHELWorkerGetsNeitherKernelArgumentsNorAFirstBoot(t *testing.T) {
	path := capture(t, runs("worker-0", "Red Hat Enterprise Linux CoreOS 418.94.202503061016-0"), runs("worker-1", "Red Hat Enterprise Linux 8.10 (Ootpa)"))
	run(t, "preview -f "+manifestOf(t, "70-a", "{kernelArguments: [another]}")+" --offline", path).Succeeds("only CoreOS applies kernelArguments",
		"without that: worker-1;")
	said := run(t, "preview -f "+manifestOf(t, "70-a", fileSpec("/etc/a", "a"))+" --offline", path).Succeeds().Said()
	harness.Equal(t, "a warning for a file", strings.Contains(said, "only CoreOS"), false)

	run(t, "reset worker-1 --mode firstboot --dry-run --offline", path).Fails("firstboot-node", "has no Ignition")
	run(t, "reset worker-0 --mode firstboot --dry-run --offline", path).Succeeds()
}

func TestASecondFirstBootIsRefusedBefore415(t *testing.T) {
	const command = "reset worker-0 --mode firstboot --dry-run --offline"
	run(t, command, capture(t, release("4.14.30")...)).Fails("firstboot-config", "a second time")
	run(t, command, capture(t, release("4.15.0")...)).Succeeds()
}
