package rules

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestPoolsAtMaxUnavailable(t *testing.T) {
	cordoned := scene.Cordoned("worker-2", 3*time.Hour)
	told := scene.Annotated("worker-0", "desiredConfig", scene.NextConfig)
	run(t, map[string]example{
		"nothing waits":          finds("", scene.With(cordoned), "could not start an update now"),
		"being scaled down":      finds("", scene.Rolling(cordoned, scene.Patch("worker-2", `{spec: {taints: [{key: ToBeDeletedByClusterAutoscaler}]}}`))),
		"there is room":          finds("", scene.Rolling(cordoned, scene.Patch("worker", "{spec: {maxUnavailable: 2}}"))),
		"a cordon":               finds(atMaxUnavailable, scene.Rolling(cordoned), "cordoned for 3h", "$ oc adm uncordon worker-2"),
		"down before its update": finds(atMaxUnavailable, scene.Rolling(told, scene.NotReady("worker-0", time.Hour)), "worker-0 is NotReady"),
	})
}
