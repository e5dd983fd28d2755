package preflight

import (
	"errors"
	"testing"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	ct "github.com/oc-mco/oc-mco/test/clustertest"
)

func TestFailedTarget(t *testing.T) {
	pool := ct.Pool("worker", "new")
	pool.Spec.Paused = true
	with := func(after string, unread error) Target {
		record, _ := state.Rollouts.Encode("2", state.Rollout{
			Revision: 2, Verb: state.Start, Phase: state.Failed, Blame: "a died", Pools: []state.RolloutPool{{Name: "worker", After: after}},
		})
		return Target{&mco.Snapshot{Records: []mco.Record{record}, RecordsUnread: unread}, pool}
	}
	refuses(t, PoolPause, "failed-target", with("new", nil), "revision 2 failed: a died")
	refuses(t, PoolPause, "failed-target", with("other", nil), "")
	refuses(t, Rollout, "failed-target", with("other", cluster.ErrNotCaptured), "")
	refuses(t, Rollout, "failed-target", with("other", errors.New("forbidden")), "could not be read")
}
