package rules

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestEffectsStandUnderTheirCause(t *testing.T) {
	controller, dead := ownPod("controller-a", controllerName, time.Hour, "{running: {}}"), scene.NotReady("master-0", time.Hour)
	updating := scene.Annotated("master-0", "state", "Working", "desiredConfig", nextMaster)
	run(t, map[string]example{
		"a master died in its update": finds(notReady, mastersRolling(controller, dead, updating), "as an effect: The machine-config-controller",
			"pool/worker"),
		"a master died by itself": finds(daemonUnavailable, scene.With(controller, dead, operatorDegraded(daemonFailed)), "master-0 is NotReady with no update",
			"as an effect"),
		"a pod that fails for its own reason": finds(podDown+" "+daemonUnavailable,
			scene.With(scene.NotReady("master-1", time.Hour), operatorDegraded(daemonFailed),
				ownPod("controller-a", controllerName, time.Hour, "{waiting: {reason: CrashLoopBackOff}}"))),
	})
}

func TestTheObjectAtFaultIsNamed(t *testing.T) {
	const force, lost, kubelet = "/run/machine-config-daemon-force", "/run/a", "/etc/kubernetes/kubelet.conf"
	brings := func(path string, more ...scene.Edit) []scene.Edit {
		spec := scene.FileSpec(path, "a")
		return scene.Rolling(append(more, scene.WorkerSource("70-a", spec), scene.Patch(scene.NextConfig, "{spec: %s}", spec))...)
	}
	taken := scene.Annotated("worker-0", "currentConfig", scene.NextConfig, "desiredConfig", scene.NextConfig)
	unready := scene.Patch("worker-0", "{status: {conditions: [%s]}}", conditionText("Ready", "False", "", "no network"))
	unwritable := func(owned scene.Edit) []scene.Edit {
		return append(brings("/usr/a", scene.Working("worker-0"), scene.Degraded("worker-0", "open /usr/a: read-only file system")), owned)
	}
	degraded := func(path, reason string) []scene.Edit {
		return scene.With(scene.WorkerSource("70-a", scene.FileSpec(path, "a")), scene.Degraded("worker-1", validating+reason+`"`+path+`"`))
	}
	run(t, map[string]example{
		"a config writes the force file": finds("config-writes-force-file", brings(force, scene.Working("worker-0"), taken), "label mc 70-a"),
		"a forced update":                finds("", brings("/etc/a", scene.Working("worker-0"), taken)),
		"a node refuses the force file": finds(unreconcilable, brings(force, scene.Annotated("worker-0", "desiredConfig", scene.NextConfig),
			scene.Degraded("worker-0", "can't reconcile config a with b: cannot create "+force+" via Ignition")), "own force file", "label mc 70-a"),
		"NotReady on the new config": finds(notReady, brings(kubelet, taken, unready), "no network", "the update has", "!raising"),
		"a kernel argument": finds(osUpdateFailed, scene.With(scene.WorkerSource("70-a", "{kernelArguments: [a=1]}"),
			scene.Degraded("worker-1", "error running rpm-ostree kargs --append=a=1: error: gremlins")), "70-a has the kernel argument a=1"),
		"a template of the operator": finds("file-write-failed", unwritable(scene.Annotated("70-a", "generated-by-controller-version", "a")),
			"its own templates", "!edit mc", "!label mc"),
		"a config with an owner": finds("file-write-failed",
			unwritable(scene.Patch("70-a", "{metadata: {ownerReferences: [{kind: PerformanceProfile, name: fast}]}}")), "performanceprofile/fast", "!label mc"),
		"a file in /run":            finds("file-drift", degraded(lost, ": could not stat file "), "outlives a reboot", "machineconfig/70-a"),
		"a file that the OS writes": finds("file-drift", degraded("/etc/resolv.conf", ": content mismatch for file "), "NetworkManager", "machineconfig/70-a"),
	})
}

func TestAConfigThatReachesNoNodeIsNoted(t *testing.T) {
	source := func(role string, more ...scene.Edit) []scene.Edit {
		return append(more, scene.WorkerSource("70-a", "{}"), created("70-a", time.Second), created("master", 24*time.Hour),
			scene.Patch("70-a", "{metadata: {labels: {%srole: %s}}}", scene.Key, role))
	}
	run(t, map[string]example{
		"in use":       finds("", source("worker"), "!reaches no node"),
		"a wrong role": finds("", source("wroker"), "no pool selects its role, wroker"),
		"no role":      finds("", source("null"), "has no label"),
	})
}

func TestWhyADaemonOrADrainWaits(t *testing.T) {
	crashes, own := scene.DaemonPod("worker-1", "{waiting: {reason: CrashLoopBackOff}}"), Log{Pod: "daemon-worker-1", Container: mco.DaemonName}
	last := Log{own.Pod, own.Container, true}
	running := scene.DaemonPod("worker-1", "{running: {}}")
	held := func(budget string, more ...scene.Edit) []scene.Edit {
		return scene.Rolling(append([]scene.Edit{scene.Draining("worker-0"), scene.Cordoned("worker-0", time.Hour), scene.AppPod("db", "worker-0", "1Gi"),
			scene.Budget(budget, "db", 2, 1, 3)}, more...)...)
	}
	run(t, map[string]example{
		"the loader fails": finds(daemonUnavailable, scene.With(crashes), "built for another OS", "!rpm-ostreed").
			given(logs(last, "/run/bin/machine-config-daemon: /lib64/libc.so.6: version `GLIBC_2.34' not found")),
		"an unmarked line may be a secret": finds(daemonUnavailable, scene.With(crashes), "!hunter2").given(logs(last, "hunter2")),
		"its image is refused": finds(daemonUnavailable,
			scene.With(scene.DaemonPod("worker-1", `{waiting: {reason: ErrImagePull, message: "unauthorized: authentication required"}}`)), "refuses its "+
				"pull secret"),
		"its sidecar fails": finds(daemonUnavailable, scene.With(running, operatorDegraded(daemonFailed), scene.Patch(own.Pod,
			"{status: {containerStatuses: [{name: kube-rbac-proxy, state: {waiting: {reason: CrashLoopBackOff}}}]}}")), "kube-rbac-proxy keeps crashing"),
		"only the log knows": finds(unknownReason, scene.With(running, scene.Degraded("worker-1", "exit status 1")), "suggests that its disk").
			given(logs(own, "E0101 00:00:00.0 1 a.go:1] input/output error", "E0101 00:00:00.0 1 a.go:1] Marking Degraded due to: exit status 1")),
		"the log only informs": finds(nodeUpdateFailed, scene.With(running, scene.Degraded("worker-1", "reboot command failed")),
			"program that the daemon runs").
			given(logs(own, "I0101 00:00:00.0 1 a.go:1] failed to run reboot: executable file not found", "E0101 00:00:00.0 1 a.go:1] Marking Degraded")),
		"the known line is not the last": finds(unknownReason, scene.With(running, scene.Degraded("worker-1", "exit status 255")), "is not valid").
			given(logs(own, `time="2025" level=fatal msg="invalid reference format"`, "F0101 00:00:00.0 1 a.go:1] exit status 1", "Marking degraded")),
		"a bare mismatch of the OS": finds("os-image-mismatch", scene.With(running, scene.Degraded("worker-1", validating)), "another OS image").
			given(logs(own, "E0101 00:00:00.0 1 a.go:1] Expected target osImageURL a")),
		"only the controller knows": finds(unknownReason, scene.With(operatorDegraded("Gremlins"), ownPod("a", controllerName, time.Hour, "{running: {}}")),
			"says: no pool for it").given(logs(Log{Pod: "a", Container: controllerName}, "E0101 00:00:00.0 1 a.go:1] no pool for it")),
		"a wrapped bare mismatch": finds("file-drift", scene.With(running, scene.Degraded("worker-1", "checking: Unexpected on-disk state")), "/etc/a was").
			given(logs(own, `E0101 00:00:00.0 1 a.go:1] content mismatch for file: "/etc/a"`)),
		"a crash that no restart cures": finds(daemonUnavailable, scene.With(crashes), "is not valid", "!rpm-ostreed").
			given(logs(last, "F0101 00:00:00.0 1 a.go:1] invalid reference format")),
		"a pull fails on the node's side": finds("image-pull-failed", scene.With(scene.Degraded("worker-1", "podman pull a: layer not known")),
			"storage is damaged"),
		"no container": finds(daemonUnavailable, scene.With(scene.DaemonPod("worker-1", "{waiting: {reason: CreateContainerError}}")),
			"cannot be made"),
		"an unknown OS error": finds(osUpdateFailed, scene.With(scene.Degraded("worker-1", "failed to update OS: error: gremlins")),
			"does not know"),
		"no other worker": finds(drainBlocked, held("keep",
			scene.Sized("8Gi", scene.Cordoned("worker-1", time.Hour), scene.Cordoned("worker-2", time.Hour))...),
			"first add a worker"),
		"one replica in the platform": finds(drainBlocked, held("keep", scene.Budget("keep", "db", 1, 1, 1),
			scene.Patch("keep", "{metadata: {namespace: openshift-a}}"), scene.Patch("db", "{metadata: {namespace: openshift-a}}")), "second replica"),
		"Ceph is unhealthy": finds(drainBlocked, held("rook-ceph-osd"), "get cephclusters", "!patch pdb"),
		"the pod is unready itself": finds(drainBlocked, held("keep", scene.Patch("db", `{status: {conditions: [{type: Ready, status: "False"}]}}`)),
			"AlwaysAllow"),
	})
}
