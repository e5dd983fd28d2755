package planning

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

func TestSourcesUnchanged(t *testing.T) {
	answer(t, "sources-unchanged", undoDraft(t, deletion, nil), "")
	answer(t, "sources-unchanged", undoDraft(t, Edits{{Kind: mco.KindConfig, Name: "70-a", Live: source("worker", "edited")}}, nil),
		"someone has changed machineconfig/70-a")
	answer(t, "sources-unchanged", changeDraft(t, state.Undo, deletion, renders(newConfig)), notAsked)
}
