package planning

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/state"
	ct "github.com/oc-mco/oc-mco/test/clustertest"
)

func TestSameTarget(t *testing.T) {
	answer(t, "same-target", takeoverDraft(t), "")
	answer(t, "same-target", takeoverDraft(t, ct.Pool("worker", "rendered-worker-other")), "oc mco pool pause worker")
	answer(t, "same-target", poolDraft(t, state.Start), notAsked)
}
