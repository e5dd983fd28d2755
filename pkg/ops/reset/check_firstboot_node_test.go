package reset

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestCheckFirstBootNode(t *testing.T) {
	expect(t, "firstboot-node", firstBootable, cases{
		{"a worker", nil, passes},
		{"the default mode", func(f *facts) { f.mode = Reapply }, notAsked},
		{"a master", func(f *facts) { f.with(master) }, "a control-plane node"},
		{"one master", func(f *facts) { f.with(clustertest.Annotated(ondisk.TopologyKey, "SingleReplica")) }, "single-node cluster"},
		{"s390x", func(f *facts) { f.node.Status.NodeInfo.Architecture = "s390x" }, "s390x"},
	})
}
