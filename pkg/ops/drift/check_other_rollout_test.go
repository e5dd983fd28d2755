package drift

import (
	"strings"
	"testing"
)

func TestARolloutThatHasEndedStillHoldsItsPool(t *testing.T) {
	w := newWorld(t)
	w.edit("a", "mine\n")
	w.setPool(w.old.Name, true, map[string]string{"oc-mco/rollout": "3"})
	if got := w.planAdoption(); !strings.Contains(got, "other-rollout: revision 3 paused pool/worker") {
		t.Error(got)
	}
}
