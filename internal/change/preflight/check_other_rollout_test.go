package preflight

import (
	"errors"
	"testing"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

func TestOtherRollout(t *testing.T) {
	with := func(phase state.Phase) *mco.Snapshot {
		record, err := state.Rollouts.Encode("2", state.Rollout{Revision: 2, User: "admin", Phase: phase, Pools: []state.RolloutPool{{Name: "worker"}}})
		if err != nil {
			t.Fatal(err)
		}
		return &mco.Snapshot{Records: []mco.Record{record}}
	}
	for _, test := range []struct {
		Takeover
		want string
	}{
		{Takeover{with(state.Running), []string{"worker"}, 0}, "revision 2, by admin, is under way"},
		{Takeover{with(state.Running), []string{"worker"}, 2}, ""},
		{Takeover{with(state.Running), []string{"infra"}, 0}, ""},
		{Takeover{with(state.Succeeded), []string{"worker"}, 0}, ""},
		{Takeover{&mco.Snapshot{RecordsUnread: errors.New("forbidden")}, []string{"worker"}, 0}, "forbidden"},
		{Takeover{&mco.Snapshot{RecordsUnread: cluster.ErrNotCaptured}, []string{"worker"}, 0}, "get configmaps -n oc-mco"},
	} {
		refuses(t, Rollout, "other-rollout", test.Takeover, test.want)
	}
}
