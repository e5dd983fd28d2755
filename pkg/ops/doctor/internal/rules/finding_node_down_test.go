package rules

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestNodesAndDaemonsThatAreDown(t *testing.T) {
	const id, crashes = "daemon-unavailable", "{waiting: {reason: CrashLoopBackOff}}"
	working, operatorSays := scene.Working("worker-0"), operatorDegraded(daemonFailed)
	reverted := scene.Copy(scene.NextConfig, scene.WorkerConfig)
	run(t, map[string]example{
		"rebooting": finds("",
			scene.Rolling(working, scene.Cordoned("worker-0", 6*time.Minute), scene.NotReady("worker-0", 4*time.Minute),
				scene.DaemonPod("worker-0", "{waiting: {}}"))),
		"down after its update": finds(notReady, scene.Rolling(working, scene.NotReady("worker-0", 40*time.Minute)), "NotReady for 40m",
			"mco diff pool/worker"),
		"the operator sees it too": finds(notReady, scene.Rolling(working, scene.NotReady("worker-0", time.Hour), operatorSays)),
		"down, and reverted": finds(notReady, scene.With(reverted, working, scene.NotReady("worker-0", time.Minute)), "warning",
			"oc mco reset node/worker-0"),
		"Done, down, and reverted": finds(notReady, scene.With(scene.Copy(scene.NextConfig, scene.WorkerConfig),
			scene.Patch("worker-0", "{status: {conditions: [%s]}}", conditionText("Ready", "False", "", "no network")),
			scene.Annotated("worker-0", "currentConfig", scene.NextConfig, "desiredConfig", scene.NextConfig)), "since been reverted",
			"--dry-run && oc annotate"),
		"down in an upgrade": finds(notReady, scene.Rolling(working, scene.NotReady("worker-0", time.Hour),
			scene.Annotated(scene.WorkerConfig, "release-image-version", "4.19.1"), scene.Annotated(scene.NextConfig, "release-image-version",
				"4.20.0-okd-scos.3"),
			scene.WorkerSource("70-runc", scene.FileSpec("/etc/crio/crio.conf.d/01-runc", "default_runtime%20=%20%22runc%22"))),
			"70-runc makes runc", "cannot be reverted", "!revert its MachineConfig"),
		"down for another reason": finds("", scene.With(scene.NotReady("worker-2", time.Hour)), "not because of an update: worker-2"),
		"daemon crashes":          finds(id, scene.With(scene.DaemonPod("worker-1", crashes)), "daemon-worker-1", "node/worker-1", "9 restarts"),
		"daemon has no image":     finds(id, scene.With(scene.DaemonPod("worker-1", "{waiting: {reason: ImagePullBackOff}}")), "cannot get its image"),
		"daemon has no pod": finds(id, scene.With(created("worker-1", time.Hour), scene.DaemonPod("worker-0", "{running: {}}")),
			"worker-1 has no").given(live),
		"daemon's node is down":  finds(id, scene.With(operatorSays, scene.NotReady("worker-2", time.Hour)), "node/worker-2", "clusteroperator/"),
		"only the operator says": finds(id, scene.With(operatorSays)),
		"cause before effect":    finds(id+" "+atMaxUnavailable, scene.Rolling(scene.NotReady("worker-2", time.Hour), operatorSays)),
		"a master's update waits": finds(id, mastersRolling(scene.Annotated("master-0", "desiredConfig", nextMaster), scene.DaemonPod("master-0", crashes)),
			"--dry-run && oc delete pod"),
	})
}
