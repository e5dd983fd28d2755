package planning

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
)

func TestRenders(t *testing.T) {
	invalid := effects.Pool{Name: "worker", Verdict: effects.Invalid, Exact: true, Reasons: []string{"a relative path"}}
	answer(t, "renders", changeDraft(t, state.Start, creation, renders(newConfig)), "")
	answer(t, "renders", changeDraft(t, state.Start, creation, invalid), "is invalid: a relative path")
	answer(t, "renders", changeDraft(t, state.Start, creation, effects.Pool{Name: "worker", Verdict: effects.Irreconcilable}), "is irreconcilable")
	answer(t, "renders", undoDraft(t, deletion, []effects.Pool{invalid}), "is invalid")
}
