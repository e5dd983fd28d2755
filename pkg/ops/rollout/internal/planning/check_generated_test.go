package planning

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

func TestGenerated(t *testing.T) {
	generated := source("worker", "a")
	generated.Annotations = map[string]string{"machineconfiguration.openshift.io/generated-by-controller-version": "1"}
	answer(t, "generated", changeDraft(t, state.Start, deletion, renders(newConfig)), "")
	answer(t, "generated", changeDraft(t, state.Start, Edits{{Kind: mco.KindConfig, Name: "70-a", Live: generated}}, renders(newConfig)),
		"generates machineconfig/70-a")
}
