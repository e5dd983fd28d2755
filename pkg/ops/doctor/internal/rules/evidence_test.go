package rules

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestABudgetIsTracedToWhatItWaitsFor(t *testing.T) {
	drains := func(node string) []scene.Edit {
		return scene.With(scene.Draining(node), scene.Cordoned(node, time.Hour))
	}
	held := func(needs, has, of int, more ...scene.Edit) []scene.Edit {
		return scene.Rolling(append(append(drains("worker-0"), scene.AppPod("cart-0", "worker-0", "1Gi"), scene.Budget("cart", "cart", needs, has, of)),
			more...)...)
	}
	// peer gives the facts another pod, but only if doctor would ask for it.
	peer := func(node string, status corev1.PodStatus) func(*Facts) {
		return func(f *Facts) {
			for _, namespace := range NamespacesOfPeers(*f) {
				f.Peers = []*corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: "cart-1", Namespace: namespace, Labels: map[string]string{"app": "cart"}},
					Spec: corev1.PodSpec{NodeName: node}, Status: status}}
			}
		}
	}
	pending := func(why string) func(*Facts) {
		return peer("", corev1.PodStatus{Phase: corev1.PodPending,
			Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: why}}})
	}
	unready := corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}},
		ContainerStatuses: []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}}}}
	const cordons, twice = "2 node(s) were unschedulable", drainBlocked + " " + drainBlocked
	inAddOn := scene.With(scene.Patch("cart-0", "{metadata: {namespace: openshift-shop}}"),
		scene.Patch("cart", "{metadata: {namespace: openshift-shop, ownerReferences: [{kind: Shop, name: main}]}}"))
	young := scene.With(scene.Draining("worker-0"), scene.Cordoned("worker-0", time.Second), scene.AppPod("cart-0", "worker-0", "1Gi"),
		scene.Budget("cart", "cart", 1, 1, 2))
	if namespaces := NamespacesOfPeers(factsOf(t, scene.Rolling(young...)...)); namespaces != nil {
		t.Errorf("a drain that has just begun needs no more pods, and asks for those of %q", namespaces)
	}
	run(t, map[string]example{
		"a master":        finds(drainBlocked, held(1, 1, 2, scene.Cordoned("master-1", time.Hour)), "!uncordon").given(pending(cordons)),
		"it has data":     finds(drainBlocked, held(3, 2, 3, inAddOn...), "protecting data", "!Deleting"),
		"no room":         finds(drainBlocked, held(1, 1, 2), "cart-1, which fits on no node", "!repair those").given(pending("2 Insufficient cpu")),
		"two pools drain": finds(twice, held(1, 1, 2, drains("infra-0")...), "pools infra, worker drain").given(pending(cordons)),
		"one pool drains": finds(twice, held(1, 1, 2, drains("worker-1")...), "lower maxUnavailable").given(pending(cordons)),
		"a cordon by hand": finds(drainBlocked, held(1, 1, 2, scene.Cordoned("infra-0", time.Hour)), "has not cordoned infra-0").
			given(pending(cordons)),
		"its node is down": finds(drainBlocked, held(1, 1, 2, scene.NotReady("infra-0", time.Hour)), "Bring infra-0 back").given(peer("infra-0", unready)),
		"it crashes":       finds(drainBlocked, held(1, 1, 2), "not Ready (CrashLoopBackOff)").given(peer("worker-1", unready)),
		"an add-on":        finds(drainBlocked, held(2, 2, 2, inAddOn...), "Shop main owns", "!never relax", "!$ oc delete"),
		"a pod that is tied to its node": finds(drainBlocked, held(1, 1, 1, scene.Patch("cart-0", `{spec: {nodeSelector: {kubernetes.io/hostname: worker-0}},
  metadata: {labels: {pod-template-hash: a}, ownerReferences: [{kind: ReplicaSet, name: cart-a, controller: true}]}}`)), "patch pdb", "!scale"),
	})
}

func TestAnErrorIsFoundFurtherUpInTheLog(t *testing.T) {
	const info, gaveUp = "I0101 00:00:00.0 1 a.go:1] ", "E0101 00:00:00.0 1 a.go:1] Marking Degraded due to: a"
	const pull = "error: unable to read image registry.example.com/os: dial tcp 192.0.2.1:443: i/o timeout"
	const wrote = info + `Writing file "/etc/a"`
	own := Log{Pod: "daemon-worker-1", Container: mco.DaemonName}
	fails := func(reason string) []scene.Edit {
		return scene.With(scene.DaemonPod("worker-1", "{running: {}}"), scene.Degraded("worker-1", reason))
	}
	installed := scene.With(scene.DaemonPod("master-0", "{running: {}}"), scene.Patch("master", `{status: {configuration: {name: ""}}}`),
		scene.Annotated("master-0", "currentConfig", nextMaster, "desiredConfig", nextMaster),
		scene.Degraded("master-0", "bootstrap generated MC "+nextMaster+" and in-cluster generated MC "+scene.MasterConfig+" for this node do not match"))
	diff := func(lines ...string) func(*Facts) {
		return logs(Log{Pod: "daemon-master-0", Container: mco.DaemonName}, append([]string{"Granular diff:", " &{kargs:false files:true}"}, lines...)...)
	}
	run(t, map[string]example{
		"a reboot": finds(nodeUpdateFailed, fails("reboot command failed, something is seriously wrong"), "not executable (systemd-run)", "!shutdown").
			given(logs(own, info+`failed to run reboot: exec: "systemd-run": executable file not found in $PATH`, wrote, gaveUp)),
		"behind a rollback": finds(unknownReason, fails("gremlins"), "suggests that the disk is full").
			given(logs(own, info+"failed to copy: no space left on device", wrote, wrote, wrote, wrote, gaveUp)),
		"behind a fallback": finds(osUpdateFailed, fails("chcon: cannot access '/run/mco-extensions/a': No such file or directory"),
			"cannot reach the registry").
			given(logs(own, pull, "1", "2", "3", "4", gaveUp)),
		"in the same try":   finds(unknownReason, fails("gremlins"), "cannot reach the registry").given(logs(own, pull, "1", "2", "3", "4", gaveUp)),
		"in an earlier try": finds(unknownReason, fails("gremlins"), "!suggests").given(logs(own, pull, gaveUp, "1", "2", "3", "4", gaveUp)),
		"an install's diff": finds(bootstrapMismatch, installed, "differ in /etc/mco/proxy.env", "proxy/cluster", "!hunter2", "!/etc/same").
			given(diff(`  "path":"/etc/same"`, `- "hunter2"`, `  "path":"/etc/mco/proxy.env"`)),
		"its path is left out": finds(bootstrapMismatch, installed, "differ in: files", "!/etc/other").
			given(diff(`- "a"`, "  ... // 900 identical bytes", `  "path":"/etc/other"`)),
	})
}

func TestAnOSFailureIsJudgedByWhatTheNodeIsDoing(t *testing.T) {
	const absent = "extension package verification failed: the following extension packages are missing from the RPM database: [usbguard]"
	const rebase, custom = "failed to update OS to %s: error running rpm-ostree rebase: error: ", "registry.example.com/custom:1"
	failsOn := func(image, failure string) scene.Edit {
		return scene.Degraded("worker-0", fmt.Sprintf(rebase, image)+failure)
	}
	noRepository := scene.With(failsOn("a", "cannot update repo 'extras'"), scene.WorkerSource("70-usb", "{extensions: [usbguard]}"))
	tries := scene.With(scene.Working("worker-0"), scene.Patch(scene.NextConfig, "{spec: {osImageURL: %q}}", custom),
		failsOn(custom, "reading manifest 1: manifest unknown"))
	run(t, map[string]example{
		"packages, after an update": finds(osUpdateFailed, scene.Rolling(scene.Working("worker-0"), scene.Degraded("worker-0", absent)), "finalize-staged"),
		"packages, in an upgrade":   finds(osUpdateFailed, scene.With(upgrading, scene.Degraded("worker-0", absent)), "new release's daemon", "!finalize"),
		"packages, at rest":         finds(osUpdateFailed, scene.With(scene.Degraded("worker-0", absent)), "no update is under way (usbguard)", "!finalize"),
		"a repository":              finds(osUpdateFailed, noRepository, "(extras)", "disable it"),
		"a repository, in a revert": finds(osUpdateFailed, append(noRepository, scene.Annotated("worker-0", "currentImage", scene.Image("a"))),
			"go back from its layered image", "machineconfig/70-usb", "!disable it"),
		"a custom image": finds(pullFailed, scene.Rolling(append(tries, scene.WorkerSource("70-os", "{osImageURL: '"+custom+"'}"))...),
			"withdraw a MachineConfig, run doctor again", "!oc mco reset"),
		"it was withdrawn": finds(pullFailed, append(scene.With(scene.Copy(scene.NextConfig, scene.WorkerConfig)), tries...),
			"has moved on", "$ oc mco reset node/worker-0"),
		"a layered image": finds(pullFailed, scene.Layered(scene.Rolling(failsOn(scene.Image("a"), "unauthorized"),
			scene.PoolCondition("worker", "NodeDegraded", "a"), created(scene.NextConfig, time.Hour))...), "machineosconfig/worker", "secret that pushed it"),
		"a build waits for a node": finds("file-drift", scene.Layered(scene.Rolling(scene.Degraded("worker-0", chronyMismatch),
			scene.PoolCondition("worker", "NodeDegraded", "a"), created(scene.NextConfig, time.Hour))...), "as an effect: the operator starts no build"),
		"a new OS does not boot": finds(notReady, scene.Rolling(scene.Working("worker-0"), scene.NotReady("worker-0", time.Hour),
			scene.Patch(scene.NextConfig, "{spec: {osImageURL: %q}}", custom)), "would boot that again", "!reset repairs"),
	})
}

func TestWhatAsksForTheImpossibleIsNamed(t *testing.T) {
	const restart, config = "service-restart-failed", "99-worker-generated-kubelet"
	noUnit := scene.Degraded("worker-1", "could not apply update: restarting a.service service failed. Error: Unit a.service not found.")
	policy := scene.Patch("cluster", `{apiVersion: operator.openshift.io/v1, kind: MachineConfiguration,
  spec: {nodeDisruptionPolicy: {files: [{path: /etc/a, actions: [{type: Restart, restart: {serviceName: a.service}}]}]}}}`)
	network := func(path string) []scene.Edit {
		return scene.With(saysAt(inBootImages, "error syncing MAPI MachineSet a: failed to find network: network '"+path+"' not found"))
	}
	stale := scene.With(saysAt(inARender, "Ignoring MC "+config+"-2 generated by older version a (my version: b)"),
		kubeletConfig(1, conditionText("Success", "True", "", "")), scene.Patch("dense", "{metadata: {finalizers: [%s, %[1]s-2]}}", config),
		ownPod("a", controllerName, time.Hour, "{running: {}}"))
	emptyMirror := func(f *Facts) {
		f.Objects = []*mco.Object{{TypeMeta: metav1.TypeMeta{Kind: "ImageDigestMirrorSet"}, ObjectMeta: metav1.ObjectMeta{Name: "near"},
			Spec: json.RawMessage(`{"imageDigestMirrors": [{"source": "registry.example.com/a", "mirrors": [""]}]}`)}}
	}
	noCommand := func(f *Facts) {
		f.BuildPods = []*corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: "p", OwnerReferences: []metav1.OwnerReference{{Name: "build-second"}}}}}
		logs(Log{Pod: "p", Container: buildContainer}, "/bin/sh: line 1: zap: command not found",
			`Error: building at STEP "RUN zap hunter2": while running runtime: exit status 127`)(f)
	}
	run(t, map[string]example{
		"a policy's unit": finds(restart, scene.With(noUnit, policy), "has no unit a.service", "nodeDisruptionPolicy", "!config is at fault"),
		"a unit on RHEL": finds(restart, scene.With(noUnit, scene.Patch("worker-1", "{status: {nodeInfo: {osImage: Red Hat Enterprise Linux 9.4}}}")),
			"it runs RHEL", "!journalctl"),
		"nobody's unit":     finds(restart, scene.With(noUnit), "See whether a node disruption policy"),
		"a joined path":     finds(bootImageFailed, network("/east/host/a/east/network/b"), "fault of the release"),
		"a missing network": finds(bootImageFailed, network("/east/host/a/b"), "cannot be found (/east/host/a/b)", "!fault of the release"),
		"a finalizer": finds("render-failed", stale, "kubeletconfig/dense", "leftover finalizer "+config+"\n").
			given(logs(Log{Pod: "a", Container: controllerName}, `Error syncing kubeletconfig dense: "`+config+`" not found`)),
		"a harmless finalizer":       finds("render-failed", stale, "kubeletconfig/dense", "!finalizer"),
		"a mirror that is held back": finds(mirrorsInvalid, nil, "no change to them reaches a node").given(emptyMirror),
		"a mirror that has arrived": finds(mirrorsInvalid+" "+osUpdateFailed,
			scene.With(scene.Degraded("worker-1", "failed to update OS to a: error loading registries configuration")),
			"has broken the registries config of worker-1", "!by itself").given(emptyMirror),
		"a build's command": finds(buildFailed, scene.Rebuilt("Failed", time.Hour), "zap: command not found", "image does not have",
			"!hunter2").given(noCommand),
	})
}
