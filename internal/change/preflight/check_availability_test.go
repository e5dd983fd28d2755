package preflight

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestAvailability(t *testing.T) {
	for want, other := range map[string][]clustertest.Trait{"": nil, "maxUnavailable": {clustertest.NotReady}} {
		server := clustertest.New(t, clustertest.Pool("worker", "rendered-worker-1"),
			clustertest.Node("a", "worker", "rendered-worker-1"), clustertest.Node("b", "worker", "rendered-worker-1", other...))
		s, err := server.Cluster.Snapshot(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		refuses(t, Reset, "availability", Updates{server.Cluster, s, mco.Updates{AtOnce: s.Nodes[:1]}}, want)
	}
}
