package planning

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
)

func TestExactPreview(t *testing.T) {
	answer(t, "exact-preview", changeDraft(t, state.Start, creation, renders(newConfig)), "")
	answer(t, "exact-preview", changeDraft(t, state.Start, creation, effects.Pool{Name: "worker", Verdict: effects.Unknown}), "cannot tell exactly")
	answer(t, "exact-preview", changeDraft(t, state.Start, creation, effects.Pool{Name: "worker", Verdict: effects.Invalid}), "")
	answer(t, "exact-preview", poolDraft(t, state.Start), notAsked)
}
