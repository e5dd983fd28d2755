package rules

import (
	"fmt"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestConfigsThatComeLikeClockwork(t *testing.T) {
	// The first age is that of the pool's target.
	renders := func(minutes ...time.Duration) []scene.Edit {
		edits := scene.With(created(scene.WorkerConfig, minutes[0]*time.Minute))
		for i, age := range minutes[1:] {
			name := fmt.Sprintf("rendered-worker-%032d", i)
			edits = append(edits, scene.Copy(name, scene.WorkerConfig), created(name, age*time.Minute))
		}
		return edits
	}
	run(t, map[string]example{
		"hourly":        finds("config-rerendered", renders(20, 81, 140, 199, 260), "every 60m", "$ oc mco diff rendered-worker-0000"),
		"it has ended":  finds("", renders(200, 260, 320, 380, 440)),
		"a day's work":  finds("", renders(20, 45, 140, 170, 260)),
		"a quick run":   finds("", renders(1, 2, 3, 4, 5)),
		"too few":       finds("", renders(20, 80, 140, 200)),
		"it was undone": finds("", renders(260, 200, 140, 80, 20)),
	})
}
