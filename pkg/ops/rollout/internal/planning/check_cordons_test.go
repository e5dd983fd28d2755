package planning

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/state"
	ct "github.com/oc-mco/oc-mco/test/clustertest"
)

func TestCordons(t *testing.T) {
	cordoned := ct.Node("worker-0", "worker", newConfig, ct.Cordoned)
	answer(t, "cordons", undoDraft(t, deletion, nil), "")
	answer(t, "cordons", undoDraft(t, deletion, nil, cordoned), "--max-unavailable 2")
	answer(t, "cordons", with(undoDraft(t, deletion, nil, cordoned), func(d *Draft) { d.Record.Automatic = true }), notAsked)
	answer(t, "cordons", poolDraft(t, state.Start, cordoned), notAsked)
}
