package rules

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestWhatNoOtherRuleExplains(t *testing.T) {
	condition := func(kind, message string, age time.Duration) scene.Edit {
		return scene.Patch("worker", `{status: {conditions: [{type: %s, status: "True", message: %q, lastTransitionTime: %s}]}}`, kind, message, scene.Ago(age))
	}
	blames := func(node string, age time.Duration) scene.Edit {
		return condition("NodeDegraded", `Node `+node+` is reporting: "gremlins"`, age)
	}
	paused := scene.Paused("worker")
	run(t, map[string]example{
		"no reason":      finds(unknownReason, scene.With(scene.Degraded("worker-1", "")), "no reason"),
		"operator":       finds(unknownReason, scene.With(operatorDegraded("Novel")), "Novel"),
		"image build":    finds(buildFailed, scene.With(scene.PoolCondition("infra", "ImageBuildDegraded", "no space")), "no space"),
		"beside another": finds(operatorFailed+" pool-paused", scene.Rolling(paused, operatorDegraded("MachineConfigServerFailed")), "ServerFailed"),
		"only an effect": finds("pool-paused", scene.Rolling(paused, operatorDegraded("RequiredPoolsFailed"))),
		"nobody moves": finds(unknownReason, scene.Rolling(condition("Updating", "", time.Hour), created(scene.NextConfig, time.Hour)),
			"no node has been"),
		"pool trails":         finds("", scene.With(blames("worker-0", time.Minute)), "still reports worker-0").given(live),
		"pool trails offline": finds(unknownReason, scene.With(blames("worker-0", time.Minute)), "still reports worker-0", "gremlins"),
		"pool is stale": finds(unknownReason, scene.With(blames("worker-0", time.Hour)), "whose Node is Done",
			"get machineconfignodes worker-0").given(live),
		"node recovers":    finds("", scene.With(blames("worker-0", time.Hour), scene.Annotated("worker-0", "state", "Working"))).given(live),
		"node was deleted": finds(unknownReason, scene.With(blames("gone", time.Hour))).given(live),
		"slow update": finds("update-stalled", scene.Rolling(scene.Working("worker-0"), scene.Cordoned("worker-0", time.Hour)),
			"updating for 60m with no error"),
		"a disk explains no pool": finds("unit-drift "+unknownReason, scene.With(blames("worker-0", time.Minute))).
			given(disk("worker-0", Disk{UnitDifferences: []string{"a.service is disabled"}})),
	})
	reasons(t, map[string][]string{"the flux capacitor is empty": {unknownReason, "the flux capacitor is empty"}})
}
