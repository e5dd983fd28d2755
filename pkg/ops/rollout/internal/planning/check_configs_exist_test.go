package planning

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/state"
	ct "github.com/oc-mco/oc-mco/test/clustertest"
)

func TestConfigsExist(t *testing.T) {
	lost := ct.Node("worker-1", "worker", "rendered-worker-lost")
	answer(t, "configs-exist", poolDraft(t, state.Start), "")
	answer(t, "configs-exist", poolDraft(t, state.Start, pool("worker", "rendered-worker-unrendered")), "")
	answer(t, "configs-exist", poolDraft(t, state.Start, lost), "worker-1 needs rendered-worker-lost")
	answer(t, "configs-exist", poolDraft(t, state.Restart, lost), notAsked)
}
