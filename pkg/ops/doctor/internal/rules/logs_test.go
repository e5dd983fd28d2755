package rules

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/scene"
)

// logs gives the facts a log, but only if doctor would ask for it.
func logs(log Log, lines ...string) func(*Facts) {
	return func(f *Facts) {
		if slices.Contains(WantedLogs(*f, Options{StuckAfter: 10 * time.Minute}), log) {
			f.Logs = map[Log]string{log: strings.Join(lines, "\n") + "\n"}
		}
	}
}

func TestCausesThatOnlyALogHas(t *testing.T) {
	const failed, retried = "E0101 00:00:00.0 1 a.go:1] ", "Failed to update OS to os (will retry): error running rpm-ostree rebase: error: "
	const noAPI = failed + "Failed to watch *v1.MachineConfig: dial tcp 172.30.0.1:443: i/o timeout"
	running, own := scene.DaemonPod("worker-1", "{running: {}}"), Log{Pod: "daemon-worker-1", Container: mco.DaemonName}
	gaveUp := scene.With(running, scene.Degraded("worker-1", "Failed to update OS to os after retries: timed out waiting for the condition"))
	stalled := scene.Rolling(running, scene.Working("worker-1"), scene.Cordoned("worker-1", time.Hour))
	draining := scene.Rolling(scene.Draining("worker-1"), scene.Cordoned("worker-1", time.Hour), ownPod("a", controllerName, time.Hour, "{running: {}}"))
	evicting := func(answer string) func(*Facts) {
		return logs(Log{Pod: "a", Container: controllerName}, failed+`error when evicting pods/"db-0" -n "shop": `+answer)
	}
	run(t, map[string]example{
		"a retry hides the first error": finds(osUpdateFailed, gaveUp, "do not run on the node", "!cleanup -p").
			given(logs(own, retried+"Sanity-checking final rootfs: exited with code 127", retried+"Old and new refs are equal")),
		"only the retry is left": finds(osUpdateFailed, gaveUp, "already staged").given(logs(own, retried+"Old and new refs are equal")),
		"a rarer error":          finds(osUpdateFailed, gaveUp, "reports errors", "!registry lacks").given(logs(own, retried+"Input/output error")),
		"a bare mismatch": finds("file-drift", scene.With(running, scene.Degraded("worker-1", validating)), "/etc/a was changed", "!hunter2").
			given(logs(own, failed+"content mismatch for file /etc/a: hunter2")),
		"the daemon crashes": finds("daemon-unavailable", scene.With(scene.DaemonPod("worker-1", "{waiting: {reason: CrashLoopBackOff}}")),
			"does not report its deployments", "--unit=rpm-ostreed").
			given(logs(Log{own.Pod, own.Container, true}, "F0101 00:00:00.0 1 a.go:1] error reading osImageURL from rpm-ostree: exit status 1")),
		"no way to the API": finds("update-stalled", stalled, "cannot reach the API server").given(logs(own, noAPI)),
		"an error long ago": finds("update-stalled", stalled, "is not known", "!i/o timeout").given(logs(own, noAPI, "1", "2", "3", "4", "5")),
		"a webhook":         finds(drainBlocked, draining, "a webhook or").given(evicting(`admission webhook "a.example.com" denied the request`)),
		"a pod that lingers": finds(drainBlocked, draining, "does not end in time", "!PDB").
			given(logs(Log{Pod: "a", Container: controllerName}, `Drain failed: error when waiting for pod "db-0" to terminate: timeout`)),
		"the OS was not finalised": finds("os-image-mismatch",
			scene.With(running, scene.Degraded("worker-1", validating+`: expected target osImageURL "a", have "b"`)),
			"/boot is full", "!oc mco reset").
			given(logs(own, "2025-01-01T00:00:00Z Warning: failed to finalize previous deployment", "2025-01-01T00:00:00Z     error: No space left on device")),
		"an unread budget": finds(drainBlocked, draining, "a disruption budget").given(evicting("it would violate the pod's disruption budget.")),
	})
}
