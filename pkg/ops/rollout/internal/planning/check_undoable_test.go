package planning

import (
	"fmt"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

func TestUndoable(t *testing.T) {
	version := func(operator, condition string) *mco.Object {
		object := &mco.Object{Spec: fmt.Appendf(nil, `{"machineConfigPoolSelector":{"matchExpressions":[{"key":"a","operator":%q}]}}`, operator)}
		object.Kind, object.Status = mco.KindKubeletConfig, fmt.Appendf(nil, `{"conditions":[{"type":%q}]}`, condition)
		return object
	}
	ask := func(live, wanted *mco.Object, want string) {
		t.Helper()
		edits := Edits{{Kind: mco.KindKubeletConfig, Name: "a", Live: live, Wanted: wanted}}
		answer(t, "undoable", changeDraft(t, state.Start, edits, renders(newConfig)), want)
	}
	const every, none = "DoesNotExist", "Exists"
	ask(nil, version(every, ""), notAsked)
	ask(version(every, "Success"), version(none, ""), "")
	ask(version(none, "Success"), version(every, ""), "gains pool/worker")
	ask(version(every, "Failure"), nil, "from rendering again")
}
