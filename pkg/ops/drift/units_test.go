package drift

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco"
)

func TestLeavingDegradedCountsAsAnUpdate(t *testing.T) {
	for name, c := range map[string]struct {
		task task
		want bool
	}{
		"a node that is Done":   {task{}, false},
		"an update waits":       {task{update: &mco.Disruption{}}, true},
		"it leaves Degraded":    {task{clears: true}, true},
		"only the wait is left": {task{clears: true, resumed: true}, false},
	} {
		if got := c.task.startsUpdate(); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
