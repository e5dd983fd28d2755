package status

import (
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/status"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/fleet"
)

func TestAClusterWhoseBuildsAreUnreadIsNotOK(t *testing.T) {
	result := &status.Result{Pools: []status.Pool{{Name: "worker", Phase: "updated", Layered: true}},
		Unread: []ops.Gap{{What: "machineosbuilds", Why: "forbidden"}}}
	if got := judge(result); got.State != fleet.Unknown {
		t.Errorf("got %+v", got)
	}
}
