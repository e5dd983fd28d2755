package rules

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestStalledBuilds(t *testing.T) {
	const stalled = "image-build-stalled"
	abandoned := scene.Layered(scene.OSConfig("second", scene.Image("b")), scene.Build("second", scene.NextConfig, "Succeeded", scene.Image("b"), time.Hour))
	unread := func(age time.Duration) []scene.Edit {
		return scene.Layered(scene.Rolling(scene.Delete("first"), created(scene.NextConfig, age))...)
	}
	run(t, map[string]example{
		"all is built":             finds("", scene.Layered()),
		"a build runs":             finds("", scene.Rebuilt("Building", 20*time.Minute)),
		"it has run for hours":     finds(stalled, scene.Rebuilt("Building", 3*time.Hour), "has been building", "job/build-second"),
		"its pod does not start":   finds(stalled, scene.Rebuilt("Prepared", 40*time.Minute), "has been pending", "secret"),
		"it has failed":            finds(buildFailed, scene.Rebuilt("Failed", time.Hour)),
		"a revert was missed":      finds(stalled, abandoned, "annotate machineosconfig worker "+scene.Key+"current-machine-os-build-"),
		"an old build comes first": finds(stalled, scene.Rebuilt("Succeeded", time.Hour), "Before 4.21", "rollout start pool/worker"),
		"the image is just built":  finds("", scene.Rebuilt("Succeeded", time.Second)),
		"a later release waits":    finds(stalled, scene.Rebuilt("Succeeded", time.Hour, scene.Release("4.21.0")...), "The cause is not known"),
		"no build was read":        finds(stalled, unread(5*time.Hour), "has waited for 5h", "names machineosbuild/first"),
		"it may be building":       finds("", unread(20*time.Minute)),
		"the pool is Degraded": finds(stalled, scene.Layered(scene.Rolling(scene.PoolCondition("worker", "PoolSynchronizerDegraded", "a"))...),
			"starts no build while that lasts"),
	})
}
