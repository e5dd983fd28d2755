package migrate

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestMovedNodes(t *testing.T) {
	moved := pooltest.Worker("worker-0", pooltest.Role("infra"))
	pooltest.Check(t, "moved-nodes",
		pooltest.Row("not moved", forth),
		pooltest.Refused("moved", forth, "worker-0 is in pool/infra, and its replacement would not be", moved),
		pooltest.Row("moved to the new set's pool", forth, moved, pooltest.Set("set-b", 0, pooltest.Joins("infra"))),
		pooltest.Refused("in two pools", forth, "2 custom pools", pooltest.Worker("worker-0", pooltest.Role("infra"), pooltest.Role("gpu")),
			pooltest.Pool("gpu", "")),
	)
}
