package planning

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
)

func TestOldConfig(t *testing.T) {
	infra := effects.Pool{Name: "infra", Verdict: effects.OK}
	answer(t, "old-config", undoDraft(t, deletion, []effects.Pool{renders(oldConfig)}), "")
	answer(t, "old-config", undoDraft(t, deletion, []effects.Pool{renders("rendered-worker-other")}), "and not the old rendered-worker-old")
	answer(t, "old-config", undoDraft(t, deletion, []effects.Pool{infra}, pool("infra", newConfig)), "pool/infra was created after the rollout")
	answer(t, "old-config", changeDraft(t, state.Undo, deletion, renders(newConfig)), "")
	answer(t, "old-config", changeDraft(t, state.Undo, deletion, renders("rendered-worker-other")), "has not had before")
	answer(t, "old-config", poolDraft(t, state.Start), notAsked)
}
