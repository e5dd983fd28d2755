package drift

import (
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestTheChecksOfAResetApply(t *testing.T) {
	w := newWorld(t)
	w.edit("a", "mine\n")
	w.Put(clustertest.Node("c", "worker", w.old.Name, clustertest.NotReady))
	if got := w.planAdoption(); !strings.Contains(got, "availability: ") || !strings.Contains(got, "c is NotReady") {
		t.Error(got)
	}
}
