package rules

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestASignalIsNotBlamedOnWhatTheCommandWasDoing(t *testing.T) {
	const id = "command-killed"
	reasons(t, map[string][]string{
		"error running rpm-ostree kargs: signal: terminated":                                  {id, "shut down", "!kernelArguments"},
		"error running rpm-ostree update --install usbguard: : signal: killed":                {id, "memory", "!uninstall"},
		"error enabling unit a.service: signal: terminated":                                   {id, "!label mc"},
		"error pulling extensions image a: failed to run command nice: exit status 143":       {id, "!pull secret"},
		"failed to update OS to a: error running bootc: signal: segmentation fault":           {id, "crashed"},
		`creating orig file for "/etc/chrony.conf": : signal: interrupt`:                      {id},
		"error running systemctl restart a: Transaction for a.service/restart is destructive": {id},

		validating + `: expected target osImageURL "a", have "b"; possible root cause: signal: killed`: {"os-image-mismatch"},
	})
}

func TestTheDaemonsOwnFilesAreNoFaultOfAConfig(t *testing.T) {
	const backup, id = "/etc/machine-config-daemon/orig/etc/chrony.conf.mcdorig", "backup-file-failed"
	const creating, lost = `creating orig file for "/etc/chrony.conf": `, "open /etc/machine-config-daemon/currentconfig: no such file or directory"
	reasons(t, map[string][]string{
		creating + "cp: not writing through dangling symlink '" + backup + "'":                           {id, backup, "Move that link", "!edit mc"},
		`restoring "/etc/chrony.conf" from orig file "` + backup + `": cp: cannot stat: Not a directory`: {id, "!revert its"},
		"creating no orig parent dir: mkdir /etc/machine-config-daemon/noorig/etc/a: not a directory":    {id, "noorig/etc/a"},
		"rename /a /etc/machine-config-daemon/noorig/etc/a.mcdnoorig: file exists":                       {id},
		creating + "cp: error writing '" + backup + "': No space left on device":                         {"file-write-failed", "disk is full"},

		"could not get on-disk config: " + lost:                           {"current-config-damaged", "has lost", "drift node/worker-1 --repair"},
		"error fetching current config on disk during bootstrap: " + lost: {nodeUpdateFailed},
	})
	expect(t, factsOf(t, scene.Rolling(scene.Working("worker-0"), scene.Degraded("worker-0", "could not get on-disk config: "+lost))...),
		"current-config-damaged", "$ oc mco reset node/worker-0")
}

func renderFails(message string) scene.Edit {
	return scene.PoolCondition("worker", "RenderDegraded", "Failed to render configuration for pool worker: "+message)
}

func TestASourceStaysInItsPoolIfNodesWouldLoseSomething(t *testing.T) {
	const id = "render-failed"
	unparsed := renderFails("parsing Ignition config failed: unknown version")
	tooNew := func(name, config string) scene.Edit {
		return scene.WorkerSource(name, "{config: {ignition: {version: 3.6.0}, "+config+"}}")
	}
	const chrony, keys = "storage: {files: [{path: /etc/chrony.conf}]}", "passwd: {users: [{name: core, sshAuthorizedKeys: [a]}]}"
	run(t, map[string]example{
		"the installer's": finds(id, scene.With(unparsed, tooNew("99-installer-ignition-worker", "")), "edit mc 99-installer", "!label mc"),
		"SSH keys": finds(id, scene.With(unparsed, tooNew("70-keys", keys), tooNew("70-other", strings.Replace(keys, "[a]", "[b]", 1)),
			scene.Patch(scene.WorkerConfig, "{spec: {config: {%s}}}", keys)),
			"SSH keys", "edit mc 70-keys", "!label mc 70-keys", "label mc 70-other"),
		"renamed": finds(id, scene.With(unparsed, scene.Delete("50-worker-chrony"), tooNew("70-new", chrony)), "/etc/chrony.conf", "!label mc"),
		"renamed, with arguments": finds(id, scene.With(unparsed, scene.Delete("60-worker-kargs"),
			scene.WorkerSource("70-new", "{kernelArguments: [audit=1], config: {ignition: {version: 3.6.0}}}")), "audit=1", "!label mc"),
		"it only overrides": finds(id, scene.With(unparsed, tooNew("70-new", chrony)), "label mc 70-new", "!@ ", "!@\n"),
		"two":               finds(id, scene.With(unparsed, tooNew("70-a", ""), tooNew("70-b", "")), "70-a, 70-b are not valid"),
	})
}

func TestWhatAConfigAsksForIsNotUninstalled(t *testing.T) {
	fails := scene.Degraded("worker-1", "failed to update OS to a: error running rpm-ostree rebase: error: No enabled repositories")
	run(t, map[string]example{
		"a kernel": finds(osUpdateFailed, scene.With(fails, scene.WorkerSource("70-rt", "{kernelType: realtime}")),
			"pool/worker machineconfig/70-rt", "Do not uninstall", "!uninstall PACKAGE"),
		"an extension": finds(osUpdateFailed, scene.With(fails, scene.WorkerSource("70-usb", "{extensions: [usbguard]}")), "Do not uninstall"),
		"neither":      finds(osUpdateFailed, scene.With(fails), "uninstall PACKAGE", "!its extension"),
	})
}

func TestAFileThatDiffersSinceTheInstallIsNoEdit(t *testing.T) {
	differs := func(nodes ...string) (edits []scene.Edit) {
		for _, node := range nodes {
			edits = append(edits, scene.Degraded(node, strings.Replace(chronyMismatch, scene.WorkerConfig, scene.MasterConfig, 1)))
		}
		return edits
	}
	unfinished := scene.Patch("master", `{status: {configuration: {name: ""}}}`)
	run(t, map[string]example{
		"a new cluster": finds("file-drift", append(differs("master-0", "master-1", "master-2"), unfinished), "installer", "!DaemonSet", "!--repair\n"),
		"only one":      finds("file-drift", append(differs("master-0"), unfinished), "was changed"),
		"an old one":    finds("file-drift", differs("master-0", "master-1", "master-2"), "was changed"),
	})
}

func TestWhatStandsBehindAFailureIsNamed(t *testing.T) {
	const policy = `deployments.apps "a" is forbidden: ValidatingAdmissionPolicy 'no-labels' with binding 'everywhere' denied request: no`
	operator := func(message string) []scene.Edit {
		return scene.With(saysAt(inTheOperator, "RenderConfigFailed: "+message))
	}
	mirrors := scene.With(renderFails("etcdserver: request is too large"),
		scene.WorkerSource("99-worker-generated-registries", scene.FileSpec("/etc/containers/registries.conf", strings.Repeat("a", 100<<10))),
		scene.Patch("99-worker-generated-registries", "{metadata: {annotations: {%sgenerated-by-controller-version: a}}}", scene.Key))
	unstarted := scene.Rolling(created(scene.NextConfig, time.Hour), scene.Build("second", scene.NextConfig, "Prepared", "", time.Hour),
		scene.Patch("second", "{status: {conditions: null}}"))
	run(t, map[string]example{
		"a policy": finds(operatorFailed, operator(policy), "admission policy", "validatingadmissionpolicy/no-labels",
			"validatingadmissionpolicybinding/everywhere"),
		"a policy, in a render": finds("render-failed", scene.With(renderFails(policy)), "(validatingadmissionpolicy/no-labels)"),
		"a webhook":             finds(operatorFailed, operator(`failed calling webhook "a.example.com": EOF`), "(webhook a.example.com)"),
		"a quota":               finds(operatorFailed, operator(`pods "a" is forbidden: exceeded quota: small, requested: pods=1`), "resourcequota/small"),
		"a field of the pull secret": finds(pullSecretMalformed, operator(`failed to convert global pull secret to old format: could not decode `+
			`dockerconfigjson bytes: json: unknown field "credHelpers" could not decode dockercfg bytes: json: unknown field "quay.io"`),
			"Remove credHelpers", "!base64"),
		"no pull secret":        finds(pullSecretMalformed, operator(`secret "pull-secret" not found`), "Restore", "!set data", "!describe secret"),
		"its type":              finds(pullSecretMalformed, operator("expected secret type a found Opaque"), "Create secret", "!set data"),
		"too many mirrors":      finds("render-failed", mirrors, "fix what it is made from", "$ oc get imagedigestmirrorsets"),
		"a build without a Job": finds("image-build-stalled", scene.Layered(unstarted...), "has no Job", "current-machine-os-build-", "!job/"),
	})
}

func TestADaemonsPodIsNotDeletedBeforeTheCauseIsFixed(t *testing.T) {
	facts := factsOf(t, scene.DaemonPod("worker-1", "{waiting: {reason: ImagePullBackOff, message: Back-off pulling image}}"))
	if !NeedsEvents(facts) {
		t.Error("only the Events say why a pull fails")
	}
	facts.Events = []*corev1.Event{{InvolvedObject: corev1.ObjectReference{Name: "daemon-worker-1"}, Type: "Warning", Reason: "Failed",
		Message: "Failed to pull image: pinging container registry quay.io: dial tcp: connect: network is unreachable"},
		{InvolvedObject: corev1.ObjectReference{Name: "daemon-worker-1"}, Type: "Warning", Reason: "Failed", Message: "Error: ImagePullBackOff"}}
	_, remedy, _ := strings.Cut(expect(t, facts, daemonUnavailable, "cannot reach", "delete pod"), "  $ ")
	scene.Holds(t, remedy, "!delete")
}
