package preflight

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestArbiter(t *testing.T) {
	for target, want := range map[string]string{"rendered-arbiter-1": "", "rendered-arbiter-2": "pool/arbiter has an update waiting"} {
		arbiter := clustertest.Pool("arbiter", "rendered-arbiter-1")
		arbiter.Spec.Configuration.Name = target
		s := clustertest.Snapshot(t, arbiter, clustertest.Pool("master", "rendered-master-1"))
		refuses(t, PoolPause, "arbiter", Pause{s, s.Pool("master")}, want)
	}
}
