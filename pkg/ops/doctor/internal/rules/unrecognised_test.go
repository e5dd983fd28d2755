package rules

import (
	"strings"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/scene"
)

// failsUpdate has worker-0 fail in an update, after its drain.
func failsUpdate(reason string, more ...scene.Edit) []scene.Edit {
	return scene.Rolling(append(more, scene.Working("worker-0"), scene.Degraded("worker-0", reason))...)
}

func TestAnUnknownInnerErrorIsQuotedAndBlamesNothing(t *testing.T) {
	suspect := scene.WorkerSource("70-new", `{extensions: [usbguard], kernelType: realtime, kernelArguments: [a=1], config: {ignition: {version: 3.2.0},
  storage: {files: [{path: /etc/a/b}]}, systemd: {units: [{name: a.service, enabled: true}]}}}`)
	const inner = ": gremlins ate it: exit status 1"
	want := []string{"an error that doctor does not know", "- the failed step says: gremlins ate it\n", "!label mc", "!edit mc", "!$ oc mco reset", "!--repair",
		"!revert", "!uninstall"}
	node := func(id, step string) example { return finds(id, failsUpdate(step+inner, suspect), want...) }
	run(t, map[string]example{
		"a unit":       node("unit-enable-failed", "error enabling unit a.service: Failed to enable unit"),
		"its file":     node("file-write-failed", `daemon could not write systemd unit: failed to write systemd unit "a.service"`),
		"a directory":  node("file-write-failed", `failed to create directory "/etc/a"`),
		"the OS":       node(osUpdateFailed, "failed to update OS to a: error running rpm-ostree rebase a: error"),
		"an extension": node(osUpdateFailed, "error running rpm-ostree update --install usbguard: error"),
		"the kernel":   node(osUpdateFailed, "error running rpm-ostree override remove kernel --install kernel-rt-core: error"),
		"an argument":  node(osUpdateFailed, "error running rpm-ostree kargs --append=a=1: error"),
		"a pull":       node(pullFailed, "error pulling extensions image a"),
		"a rollback":   node(nodeUpdateFailed, "error rolling back files writes"),
		"a render": finds("render-failed", scene.With(suspect, renderFails("could not generate rendered MachineConfig"+inner)),
			append(want, "about: pool/worker\n")...),
		"the operator":   finds(operatorFailed, scene.With(saysAt(inTheOperator, "RenderConfigFailed"+inner)), want...),
		"no error":       finds(osUpdateFailed, failsUpdate("error running rpm-ostree kargs: : exit status 1"), "does not say why", "!the failed step says"),
		"only a timeout": finds(pullFailed, failsUpdate("failed to run command nice (6 tries): [timed out waiting for the condition]"), "does not say why"),
		"a secret": finds(osUpdateFailed, failsUpdate("error running rpm-ostree kargs --append=password: hunter2hunter2 is bad"),
			"does not know", "!the failed step says: hunter"),
	})
}

func TestThePackageAtFaultIsNamed(t *testing.T) {
	asks := scene.WorkerSource("70-ext", "{extensions: [usbguard]}")
	const installs = "error running rpm-ostree update --install usbguard: error: "
	fails := func(reason string, texts ...string) example {
		return finds(osUpdateFailed, failsUpdate(reason, asks), texts...)
	}
	run(t, map[string]example{
		"layered earlier": fails(installs+"Packages not found: a-b, c\n: exit status 1", "(a-b, c)", "layered before", "!pool/worker machineconfig/"),
		"the config's":    fails(installs+"Packages not found: usbguard", "(usbguard)", "machineconfig/70-ext", "!new release", "!layered before"),
		"now in the OS": fails("error running rpm-ostree rebase a: error: Checkout usbguard-1.0-1.el9.x86_64: Hardlinking a to b: File exists",
			"(usbguard)", "uninstall PACKAGE", "!Do not uninstall"),
		"removed already": fails(`failed to execute rpm-ostree ["update" "--install" "usbguard" "--uninstall" "vm-tools"] : exit status 1`,
			"the update uninstalls vm-tools", "does not say why"),
		"a kernel, twice": fails("error running rpm-ostree override remove kernel --install kernel-rt: error: Package/capability 'kernel-rt' is already "+
			"requested",
			"cannot switch its kernel", "fault of the release"),
		"a kernel, on RHEL": finds(nodeUpdateFailed, failsUpdate("updating kernel on non-RHCOS nodes is not supported",
			scene.WorkerSource("70-rt", "{kernelType: realtime}")), "pool/worker machineconfig/70-rt", "a pool of their own"),
	})
}

func TestOnlyWhatTheEvidenceShowsIsClaimed(t *testing.T) {
	const image, unit = validating + `: expected target osImageURL "a", have "b"`, "/etc/systemd/system/a.service"
	withUnit := func(name, fields string) scene.Edit {
		return scene.Patch(name, "{spec: {config: {systemd: {units: [{name: a.service, contents: a, enabled: true%s}]}}}}", fields)
	}
	masks := []scene.Edit{withUnit(scene.WorkerConfig, ""), withUnit(scene.NextConfig, ", mask: true"),
		scene.WorkerSource("70-mask", "{config: {ignition: {version: 3.2.0}, systemd: {units: [{name: a.service, mask: true}]}}}")}
	linked := scene.Degraded("worker-0", validating+`: mode mismatch for file: "`+unit+`"; expected: -rw-r--r--/420/0644; received: Lrwxrwxrwx/1/0777`)
	stale := func(name string) []scene.Edit {
		return scene.With(saysAt(inTheOperator, "RequiredPoolsFailed: controller version mismatch for "+name+" expected a has b"))
	}
	const signature = "failed to update OS to a: error running rpm-ostree rebase: error: Source image rejected: A signature was required, but none exists"
	run(t, map[string]example{
		"another OS, with no update": finds("os-image-mismatch", scene.With(scene.Degraded("worker-1", image)), "No update is under way", "!staged"),
		"another OS, in an update":   finds("os-image-mismatch", failsUpdate(image), "not finalised"),
		"a signature":                finds(osUpdateFailed, failsUpdate(signature), "signature", "fault of the release", "!allowedRegistries"),
		"a deleted file": finds("file-drift", scene.With(scene.Degraded("worker-1", validating+`: could not stat file "/etc/a": no such file or directory`)),
			"/etc/a was deleted on"),
		"a file of the update": finds("file-drift", scene.Rolling(scene.WorkerSource("70-new", scene.FileSpec("/etc/a", "a")),
			scene.Annotated("worker-0", "currentConfig", scene.NextConfig, "desiredConfig", scene.NextConfig),
			scene.Degraded("worker-0", `content mismatch for file "/etc/a"`)), "misjudges", "$ oc mco drift node/worker-0\n", "!outside the operator"),
		"the update's own mask": finds("update-half-written", scene.Rolling(append(masks, scene.Annotated("worker-0", "desiredConfig", scene.NextConfig),
			linked)...), "both masks and enables a.service", "mc 70-mask", "!--repair"),
		"its first error": finds("unit-enable-failed", failsUpdate(maskedUnit, masks...), "both masks and enables", "mc 70-mask", "!--repair"),
		"an append":       finds(unreconcilable, failsUpdate("can't reconcile config a with b: ignition file /etc/a includes append"), "!disk layout"),
		"stale registries": finds(operatorFailed, stale("99-master-generated-registries"), "restart", "deployment/machine-config-controller",
			"!KubeletConfig"),
		"a stale kubelet config": finds(operatorFailed, stale("99-master-generated-kubelet"), "leftover", "$ oc get kubeletconfigs"),
	})
}

func TestABareExitStatusGetsTheStepBeforeIt(t *testing.T) {
	facts := factsOf(t, scene.Degraded("worker-1", "exit status 1"), scene.DaemonPod("worker-1", "{running: {}}"), operatorDegraded("RequiredPoolsFailed"))
	logs(Log{Pod: "daemon-worker-1", Container: "machine-config-daemon"}, strings.Join([]string{
		"I0309 10:58:00.000000 1 update.go:1] Creating missing SSH key dir at /home/core/.ssh/authorized_keys.d",
		"E0309 10:58:00.000000 1 writer.go:1] Marking Degraded due to: exit status 1"}, "\n"))(&facts)
	expect(t, facts, unknownReason, "about: node/worker-1", "authorized_keys.d", "that core owns")
}

func TestAFinishedPodOfADaemonSetHoldsADrain(t *testing.T) {
	draining := func(phase string) Facts {
		return factsOf(t, scene.Rolling(scene.Draining("worker-0"), scene.Cordoned("worker-0", 5*time.Minute),
			pod("agent", "apps", "worker-0", "ownerReferences: [{kind: DaemonSet, name: a, controller: true}], deletionTimestamp: "+scene.Ago(time.Hour), ""),
			scene.Patch("agent", "{status: {phase: %s}}", phase))...)
	}
	expect(t, draining("Succeeded"), drainBlocked, "apps/agent", "no finalizer", "--force", "!$ oc delete")
	expect(t, draining("Running"), "")
}
