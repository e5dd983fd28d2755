package rules

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestPausedPools(t *testing.T) {
	paused := scene.Paused("worker")
	byController := scene.Patch("worker", `{metadata: {managedFields: [{manager: sriov-network-operator, time: %s, fieldsV1: {"f:spec": {"f:paused": {}}}}]}}`,
		scene.Ago(time.Hour))
	byRollout := scene.Patch("worker", `{metadata: {annotations: {oc-mco/rollout: "3"}}}`)
	run(t, map[string]example{
		"nothing waits":                   finds("", scene.With(paused), "nothing waits for it"),
		"an update waits":                 finds(PoolPaused, scene.Rolling(paused), "warning", "3 nodes", "$ oc mco pool unpause worker"),
		"in an upgrade":                   finds(PoolPaused, scene.With(paused, upgrading), "will not take the upgrade", "upgrading to 4.21.0"),
		"the masters":                     finds(PoolPaused, mastersRolling(scene.Paused("master")), "error pool-paused"),
		"by a controller":                 finds(PoolPaused, scene.Rolling(paused, byController), "by sriov-network-operator", "--stat", "!pool unpause"),
		"by a rollout of no known record": finds(PoolPaused, scene.Rolling(paused, byRollout), "Revision 3 paused it", "!pool unpause"),
	})
}
