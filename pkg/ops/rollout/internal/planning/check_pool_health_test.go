package planning

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/state"
	ct "github.com/oc-mco/oc-mco/test/clustertest"
)

func TestPoolHealth(t *testing.T) {
	cordoned := ct.Node("worker-1", "worker", oldConfig, ct.Cordoned)
	answer(t, "pool-health", poolDraft(t, state.Start), "")
	answer(t, "pool-health", poolDraft(t, state.Restart, cordoned), "worker-1: cordoned")
	answer(t, "pool-health", takeoverDraft(t, cordoned), notAsked)
}
