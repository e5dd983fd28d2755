package rules

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestADrainWithoutAnUpdate(t *testing.T) {
	asks := func(node, config string) scene.Edit { return scene.Annotated(node, "desiredDrain", "drain-"+config) }
	run(t, map[string]example{
		"a worker": finds(leftoverDrain, scene.With(asks("worker-0", scene.WorkerConfig), scene.Cordoned("worker-0", time.Hour)), "=uncordon-"),
		"a master that holds an update back": finds(leftoverDrain, mastersRolling(asks("master-0", scene.MasterConfig), scene.Cordoned("master-0", time.Hour)),
			"pool pause master && oc annotate"),
		"a forced update": finds("", scene.With(asks("worker-0", scene.WorkerConfig), scene.Annotated("worker-0", "state", "Working"))),
	})
}
