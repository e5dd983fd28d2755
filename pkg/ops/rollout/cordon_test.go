package rollout

import (
	"fmt"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	ct "github.com/oc-mco/oc-mco/test/clustertest"
)

func TestARolloutThatEndsGivesBackOnlyItsOwnCordons(t *testing.T) {
	ours := []ct.Trait{ct.Cordoned, ct.Annotated(state.CordonedByKey, "rollout")}
	drained := ct.Annotated(ondisk.DesiredDrainKey, "drain-"+oldConfig)
	for name, k := range map[string]struct {
		node   state.RolloutNode
		traits []ct.Trait
		want   string
	}{
		"draining":               {state.RolloutNode{State: state.Preparing, Cordon: true}, ours, `pending, cordoned false, by ""`},
		"by an earlier release":  {state.RolloutNode{State: state.Preparing, Cordon: true}, ours[:1], `pending, cordoned false, by ""`},
		"its drain failed":       {state.RolloutNode{State: state.NodeFailed, Cordon: true}, ours, `failed, cordoned false, by ""`},
		"an admin's":             {state.RolloutNode{State: state.Preparing, KeepCordon: true}, ours[:1], `pending, cordoned true, by ""`},
		"an admin's was lost":    {state.RolloutNode{State: state.Moving, KeepCordon: true}, nil, `moving, cordoned true, by ""`},
		"the operator drains it": {state.RolloutNode{State: state.Preparing, Cordon: true}, append(ours, drained), `preparing, cordoned true, by "rollout"`},
		"updating": {state.RolloutNode{State: state.Moving, Cordon: true}, append(ours, ct.UpdatingTo(newConfig)),
			`moving, cordoned true, by ""`},
		"its update failed": {state.RolloutNode{State: state.NodeFailed, Cordon: true}, append(ours, ct.UpdatingTo(newConfig)),
			`failed, cordoned true, by "rollout"`},
		"not back from a restart": {state.RolloutNode{State: state.NodeFailed, Cordon: true, BootID: "1"}, ours, `failed, cordoned true, by "rollout"`},
	} {
		s := ct.New(t, ct.Node("a", "worker", oldConfig, k.traits...))
		k.node.Name, k.node.Pool = "a", "worker"
		r := state.Rollout{Verb: state.Start, Pools: []state.RolloutPool{{Name: "worker", After: newConfig}}, Nodes: []state.RolloutNode{k.node}}
		err := release(t.Context(), s.Cluster, &r)
		live := nodeOf(s, "a")
		got := fmt.Sprintf("%s, cordoned %t, by %q", r.Nodes[0].State, live.Spec.Unschedulable, live.Annotations[state.CordonedByKey])
		if err != nil || got != k.want {
			t.Errorf("%s: got %s, and %v", name, got, err)
		}
	}
}
