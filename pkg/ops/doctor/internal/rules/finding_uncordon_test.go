package rules

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestAnUncordonThatIsNotApplied(t *testing.T) {
	asked := func(age time.Duration, more ...scene.Edit) []scene.Edit {
		return append(scene.With(scene.Cordoned("worker-0", age),
			scene.Annotated("worker-0", "desiredDrain", "uncordon-"+scene.WorkerConfig, "lastAppliedDrain", "drain-"+scene.WorkerConfig)), more...)
	}
	controller := func(state string) scene.Edit { return ownPod("a", controllerName, time.Hour, state) }
	run(t, map[string]example{
		"just asked":      finds("", asked(time.Minute)),
		"an update waits": finds(uncordonWaits, scene.Rolling(asked(time.Hour)...), "!adm uncordon", "maxUnavailable"),
		"a webhook refuses": finds(uncordonWaits, asked(time.Hour, controller("{running: {}}")), "says: failed to uncordon node worker-0: denied").
			given(logs(Log{Pod: "a", Container: controllerName}, "failed to uncordon node worker-0: denied")),
		"the controller is down": finds(podDown, asked(time.Hour, controller("{waiting: {reason: CrashLoopBackOff}}")), "node/worker-0"),
	})
}
