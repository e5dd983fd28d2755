package reset

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestCheckAvailabilityOfAMasterThatIsDown(t *testing.T) {
	expect(t, "availability", healthy, cases{
		{"a worker", func(f *facts) { twoDown(f, "worker") }, passes},
		{"the only master that is down", func(f *facts) { f.with(master, clustertest.NotReady) }, passes},
		{"another is down too", func(f *facts) { twoDown(f, "master") }, "b is NotReady too"},
		{"before its turn", func(f *facts) { f.queued = true }, notAsked},
	})
}

func twoDown(f *facts, role string) {
	f.node = mco.Node{Node: clustertest.Node("a", role, f.target.Name, clustertest.NotReady)}
	f.snapshot.Nodes = []mco.Node{f.node, {Node: clustertest.Node("b", "master", f.target.Name, clustertest.NotReady)}}
}
