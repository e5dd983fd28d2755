package preflight

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestGitOps(t *testing.T) {
	pool := clustertest.Pool("worker", "rendered-worker-1")
	refuses(t, PoolPause, "gitops", Pause{&mco.Snapshot{}, pool}, "")
	pool.Labels = map[string]string{"argocd.argoproj.io/instance": "nodes"}
	refuses(t, PoolPause, "gitops", Pause{&mco.Snapshot{}, pool}, "pool/worker is managed by Argo CD application nodes")
	refuses(t, Protect, "gitops", Edit{"pool", pool, "add a label"}, "make the change in its source: add a label")
}
