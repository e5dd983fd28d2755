package preflight

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestRolloutHold(t *testing.T) {
	for revision, want := range map[string]string{"": "", "3": "revision 3 paused pool/worker"} {
		pool := clustertest.Pool("worker", "rendered-worker-1")
		pool.Annotations = map[string]string{mco.RolloutKey: revision}
		refuses(t, PoolPause, "rollout", Release{&mco.Snapshot{}, pool}, want)
	}
}
