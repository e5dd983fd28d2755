package rules

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestARebootLoop(t *testing.T) {
	drained := func(age time.Duration) []scene.Edit {
		return scene.Rolling(scene.Working("worker-0"), scene.Cordoned("worker-0", 3*time.Hour), scene.NotReady("worker-0", time.Minute),
			scene.Patch("worker-0", `{metadata: {managedFields: [{manager: controller, time: %s, fieldsV1: {"f:%slastAppliedDrain": {}}}]}}`,
				scene.Ago(age), scene.Key))
	}
	run(t, map[string]example{
		"after a long drain": finds("", drained(5*time.Minute)),
		"for hours":          finds("update-stalled", drained(2*time.Hour), "in a loop", "mco history node/worker-0"),
	})
}
