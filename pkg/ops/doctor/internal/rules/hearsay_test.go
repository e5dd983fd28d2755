package rules

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/scene"
)

func operatorWaits(message, extension string) scene.Edit {
	return scene.Patch("machine-config", "{apiVersion: config.openshift.io/v1, kind: ClusterOperator, status: {conditions: [%s], extension: {master: %q}}}",
		conditionText("Degraded", "True", "RequiredPoolsFailed", "error during syncRequiredMachineConfigPools: "+message), extension)
}

func onlyTheOperator(f *Facts) { f.Snapshot, f.Bodies = &mco.Snapshot{}, nil }

func TestTheClusterOperatorSpeaksForWhatWasNotRead(t *testing.T) {
	const degraded = "MachineConfigPool master is not ready, retrying. Status: (pool degraded: true total: 3"
	reports := func(reason string) string { return "Node master-0 is reporting: " + strconv.Quote(reason) }
	fails := func(what, message string) string {
		return fmt.Sprintf(`pool is degraded because %s with "": %q`, what, message)
	}
	lost := reports(`machineconfig.machineconfiguration.openshift.io "` + nextMaster + `" not found`)
	alone := func(id, message, extension string, texts ...string) example {
		return finds(id, scene.With(operatorWaits(message, extension)), texts...).given(onlyTheOperator)
	}
	run(t, map[string]example{
		"in its extension": alone("file-drift", degraded+")", fails("nodes fail", reports(chronyMismatch)), "/etc/chrony.conf was changed on master-0"),
		"in its message":   alone("file-drift", degraded+", reason: "+reports(chronyMismatch)+")", "", "/etc/chrony.conf was changed on master-0"),
		"a render":         alone("render-failed", degraded+")", fails("rendering fails", "kernelType=fast is invalid"), "unknown kernel type"),
		"no more":          alone(unknownReason, degraded+")", "", "pool/master, which is degraded"),
		"a pause":          alone(PoolPaused, "required MachineConfigPool master is paused and cannot sync", "", "is paused"),
		"an install": alone(bootstrapMismatch, "pool master has not progressed to latest configuration: configuration status for pool master is empty: "+
			fails("nodes fail", lost)+", retrying", "", "nothing was deleted"),
		"an install or a deletion": alone(configMissing, degraded+")", fails("nodes fail", lost), "does not exist", "!deleted while in use"),
	})
}

func TestACauseIsFoundWhereverItStands(t *testing.T) {
	const failed = "E0101 00:00:00.0 1 a.go:1] "
	running, own := scene.DaemonPod("worker-1", "{running: {}}"), Log{Pod: "daemon-worker-1", Container: mco.DaemonName}
	stalled := func(more ...scene.Edit) []scene.Edit {
		return scene.Rolling(append(more, running, scene.Working("worker-1"), scene.Cordoned("worker-1", time.Hour))...)
	}
	silent := scene.Degraded("worker-1", "")
	reported := func(kind, status, message string) func(*Facts) {
		report := factsOf(t, scene.Patch("report", "{apiVersion: %sv1, kind: MachineConfigNode, status: {conditions: [%s]}}", scene.Key,
			conditionText(kind, status, "", message))).ConfigNodes
		report[0].Name = "worker-1"
		return func(f *Facts) { f.ConfigNodes = report }
	}
	draining := func(more ...scene.Edit) []scene.Edit {
		return scene.Rolling(append(more, scene.Draining("worker-1"), scene.Cordoned("worker-1", time.Hour))...)
	}
	run(t, map[string]example{
		"a reason in the log": finds("file-drift", scene.With(running, silent), "/etc/chrony.conf was").
			given(logs(own, failed+"Marking Degraded due to: "+strconv.Quote(chronyMismatch))),
		"a reason in the pool": finds("file-drift",
			scene.With(silent, scene.PoolCondition("worker", "NodeDegraded", scene.QuotedTwice("worker-1", chronyMismatch)))),
		"a reason in the MachineConfigNode": finds("file-drift", scene.With(silent)).given(reported("NodeDegraded", "True", chronyMismatch)),
		"a retry that still runs": finds("update-stalled", stalled(), "does not have the image").
			given(logs(own, "W0101 00:00:00.0 1 a.go:1] Failed to update OS to os (will retry): manifest unknown", "Running: rpm-ostree rebase")),
		"a pull in the MachineConfigNode": finds("update-stalled", stalled(), "refuses its pull secret").
			given(reported("ImagePulledFromRegistry", "False", "Failed to pull OS image: failed to update OS to os: unauthorized")),
		"a daemon that drains by itself": finds(drainBlocked, stalled(), "disruption budget", "pod shop/db-0").
			given(logs(own, failed+`error when evicting pods/"db-0" -n "shop": it would violate the pod's disruption budget.`)),
		"a drain in the MachineConfigNode": finds(drainBlocked, draining(), "does not end in time").
			given(reported("Drained", "Unknown", `Error: error when waiting for pod "a" in namespace "b" to terminate: timeout`)),
		"last words in the pod's status": finds(daemonUnavailable,
			scene.With(scene.DaemonPod("worker-1", "{terminated: {exitCode: 1, message: 'F0101 00:00:00.0 1 a.go:1] no space left on device'}}")), "disk "+
				"is full"),
		"a daemon that never reported": finds(daemonUnavailable,
			scene.With(running, scene.Annotated("worker-1", "currentConfig", ""), created("worker-1", time.Hour)),
			"annotations file").given(logs(own, failed+"failed to read initial annotations")),
		"a drain waits for the controller": finds(podDown, draining(ownPod("a", controllerName, time.Hour, "{waiting: {reason: CrashLoopBackOff}}")),
			"as an effect: worker-1"),
		"a node dies in its drain": finds(notReady, draining(scene.NotReady("worker-1", time.Hour)), "before its drain", "!oc mco reset"),
		"a pause hides no other fault": finds(operatorFailed+" "+PoolPaused, scene.Rolling(scene.Paused("worker"),
			operatorWaits("pool master has not progressed to latest configuration: controller version mismatch for 99-a expected b has c", "")),
			"machineconfig/99-a"),
		"a render misses a deleted config": finds(configMissing, scene.With(scene.Delete(scene.WorkerConfig),
			scene.PoolCondition("worker", "RenderDegraded", `machineconfig.machineconfiguration.openshift.io "`+scene.WorkerConfig+`" not found`))),
		"a render names its suspect": finds("render-failed", scene.With(scene.WorkerSource("70-a", "{}"),
			scene.PoolCondition("worker", "RenderDegraded", "etcdserver: request is too large")), "never rendered machineconfig/70-a", "largest source"),
	})
}

func TestWhatFilesLackIsNotTakenForAFault(t *testing.T) {
	const links = "{config: {ignition: {version: 3.2.0}, storage: {links: [{path: /etc/a, target: /etc/b}]}}}"
	few := func(more ...scene.Edit) []scene.Edit {
		return append(more, scene.Delete("00-master"), scene.Delete("00-worker"), scene.Delete(scene.MasterConfig))
	}
	expect(t, factsOf(t, few(scene.Degraded("worker-1", chronyMismatch))...), "file-drift", "is not in the files")

	refused := factsOf(t, scene.WorkerSource("70-a", links), scene.PoolCondition("worker", "RenderDegraded", "ignition links section contains changes"))
	delete(refused.Bodies, scene.WorkerConfig)
	expect(t, refused, unreconcilable, "the change in 70-a")

	oneNode := factsOf(t, scene.Rolling(saysUpdating, created(scene.NextConfig, time.Hour), scene.Patch("worker", "{status: {machineCount: 9}}"))...)
	expect(t, oneNode, unknownReason, "not all its nodes were read", "!controller")
}

func TestADaemonThatDrainsByItselfMeetsABudget(t *testing.T) {
	expect(t, factsOf(t, scene.Rolling(scene.Working("worker-0"), scene.Cordoned("worker-0", time.Hour), scene.Annotated("worker-0", "desiredDrain", ""),
		pod("db-0", "shop", "worker-0", "labels: {app: db}", ""), scene.Patch("db",
			`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: shop},
  spec: {minAvailable: 1, selector: {matchLabels: {app: db}}}, status: {desiredHealthy: 1, currentHealthy: 1,
expectedPods: 1}}`))...), drainBlocked, "budget db")
}

func TestNoRemedyThatWouldFailAlike(t *testing.T) {
	const revert, repair = "!revert its MachineConfig", "!$ oc mco drift node/worker-1 --repair"
	reasons(t, map[string][]string{
		"open /etc/.a123456789: read-only file system":                                  {"file-write-failed", "has become read-only", revert},
		"open /etc/.a123456789: disk quota exceeded":                                    {"file-write-failed", "disk is full", revert},
		"error enabling units: Failed to enable unit: Connection timed out":             {"unit-enable-failed", "does not answer", "Do not reboot", revert},
		validating + `: could not stat file "/etc/a": lstat /etc/a: input/output error`: {nodeUpdateFailed, "reports errors", repair},
		"missing data prefix": {"file-write-failed", "data URL"},
		validating:            {"file-drift", "or the OS image", repair},
		validating + `: mode mismatch for file: "/etc/a"; expected: --w----r--/644/01204; received: --w----r--/132/0204`: {"file-drift", "above 0777", repair},
		"error running rpm-ostree status: error: Loading sysroot: No such metadata object a.commit": {osUpdateFailed, "damaged",
			"!systemctl restart"},
	})
}
