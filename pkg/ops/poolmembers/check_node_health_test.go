package poolmembers

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestNodeHealth(t *testing.T) {
	pooltest.Check(t, "node-health",
		pooltest.Row("healthy", add),
		pooltest.Refused("NotReady", add, "it is NotReady", pooltest.Worker("worker-0", clustertest.NotReady)),
		pooltest.Refused("cordoned", add, "it is cordoned", pooltest.Worker("worker-0", clustertest.Cordoned)),
		pooltest.Refused("Degraded", add, "it is not Done", pooltest.Worker("worker-0", clustertest.Degraded("a"))),
		pooltest.Row("Degraded by two pools", add,
			pooltest.Worker("worker-0", clustertest.Degraded("node worker-0 belongs to 2 custom roles, cannot proceed with this Node"))),
		pooltest.Row("on its way already", add, pooltest.Worker("worker-0", pooltest.Role("infra"), clustertest.Cordoned,
			clustertest.UpdatingTo(pooltest.InfraConfig))),
	)
}
