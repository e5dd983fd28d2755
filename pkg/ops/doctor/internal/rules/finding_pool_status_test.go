package rules

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestAStatusThatDisagreesWithTheNodes(t *testing.T) {
	const id = "pool-status-stale"
	says := func(pool, kind string) scene.Edit {
		return scene.Patch(pool, "{status: {conditions: [%s]}}", conditionText(kind, "True", "", ""))
	}
	moved := func(age time.Duration) []scene.Edit {
		return scene.With(says("infra", "Updated"), scene.Role("worker-1", "infra"), created("worker-1", age))
	}
	old := scene.With(created("worker-0", time.Hour), created("worker-1", time.Hour), created("worker-2", time.Hour), says("worker", "Updating"))
	counts := func(status string) []scene.Edit {
		return scene.With(created("worker", time.Hour), says("worker", "Updated"), scene.Patch("worker", "{status: {%s}}", status))
	}
	run(t, map[string]example{
		"a node is left behind": finds(id, moved(time.Hour), "node/worker-1"),
		"it has only just come": finds("", moved(time.Minute)),
		"all are Done":          finds(id, old, "all its nodes are Done").given(live),
		"it counts too many":    finds(id, counts("machineCount: 9"), "machineCount: 9").given(live),
		"the files lack some":   finds("", counts("machineCount: 9, updatedMachineCount: 9")),
		"it counts too few":     finds(id, counts("updatedMachineCount: 1"), "updatedMachineCount: 1"),
		"a node has just come":  finds("", append(counts("machineCount: 1"), created("worker-1", time.Minute))),
		"one is cordoned":       finds("", append(old, scene.Cordoned("worker-0", time.Hour))).given(live),
	})
}
