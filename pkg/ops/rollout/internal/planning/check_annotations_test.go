package planning

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/state"
	ct "github.com/oc-mco/oc-mco/test/clustertest"
)

func TestAnnotations(t *testing.T) {
	answer(t, "annotations", poolDraft(t, state.Start), "")
	answer(t, "annotations", poolDraft(t, state.Restart, ct.Node("worker-1", "worker", "x; y")), "`oc mco reset node/worker-1`")
}
