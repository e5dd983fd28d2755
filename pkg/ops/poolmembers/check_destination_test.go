package poolmembers

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestDestination(t *testing.T) {
	paused := pooltest.Pool("infra", pooltest.InfraConfig, "{spec: {paused: true}}")
	pooltest.Check(t, "destination",
		pooltest.Row("healthy", add),
		pooltest.Refused("paused", add, "pool/infra is paused", paused),
		pooltest.Row("paused, and the node has its target", add, paused, clustertest.Node("worker-0", "worker", pooltest.InfraConfig)),
		pooltest.Refused("being deleted", add, "being deleted",
			pooltest.Pool("infra", pooltest.InfraConfig, `{metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}}`)),
		pooltest.Refused("the pool's config is gone", add, "the config of pool/infra is missing", pooltest.Pool("infra", "rendered-infra-gone")),
		pooltest.Refused("the node's config is gone", add, `"rendered-worker-gone" is missing`, clustertest.Node("worker-0", "worker", "rendered-worker-gone")),
		pooltest.Refused("stuck", add, "maxUnavailable of 1 while infra-0", clustertest.Node("infra-0", "infra", pooltest.InfraConfig, clustertest.NotReady)),
		pooltest.Row("only busy", add, clustertest.Node("infra-0", "infra", pooltest.InfraConfig, clustertest.UpdatingTo("next"))),
	)
}
