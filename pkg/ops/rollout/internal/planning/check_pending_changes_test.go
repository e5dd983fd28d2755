package planning

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	ct "github.com/oc-mco/oc-mco/test/clustertest"
)

func TestPendingChanges(t *testing.T) {
	behind := ct.Node("worker-1", "worker", "rendered-worker-older")
	applied := Edits{{Kind: mco.KindConfig, Name: "70-a", Live: source("worker", "a"), Wanted: source("worker", "a")}}
	answer(t, "pending-changes", changeDraft(t, state.Start, creation, renders(newConfig)), "")
	answer(t, "pending-changes", changeDraft(t, state.Start, creation, renders(newConfig), behind), "worker-1 would also get")
	answer(t, "pending-changes", changeDraft(t, state.Undo, deletion, renders(newConfig), behind, ct.Pool("worker", oldConfig)), "")
	answer(t, "pending-changes", changeDraft(t, state.Start, applied, renders(oldConfig)), "")
	answer(t, "pending-changes", changeDraft(t, state.Start, applied, renders(oldConfig), behind), "`oc mco rollout start pool/worker`")
	answer(t, "pending-changes", changeDraft(t, state.Start, applied, renders(oldConfig), behind, ct.Pool("worker", oldConfig)), "has not yet brought worker-1")
	answer(t, "pending-changes", changeDraft(t, state.Start, applied, renders(oldConfig), ct.Config("70-a", "worker")), "has not rendered its sources")
}
