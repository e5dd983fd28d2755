package decide

import (
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// smallWorld has a running revision of one pool, which goes from "old" to "new".
func smallWorld(verb state.Verb, pool string, machines ...*machine) *world {
	w := &world{now: time.Date(2026, 3, 28, 20, 0, 0, 0, time.UTC), limits: map[string]int{pool: 1}, finished: map[Task]error{}, machines: machines}
	w.record = state.Rollout{Verb: verb, Phase: state.Running, Rendered: true, Pools: []state.RolloutPool{{Name: pool, After: "new", Base: "old"}}}
	w.record.Strategy.NodeTimeout = metav1.Duration{Duration: time.Hour}
	Sync(&w.record, w.snapshot())
	return w
}

func healthy(name, pool string) *machine {
	return &machine{name: name, pool: pool, current: "old", desired: "old", ready: true}
}

func TestWithOneMasterOnlyThatIsNotDrained(t *testing.T) {
	for _, verb := range []state.Verb{state.Start, state.Restart, state.Undo} {
		for pool, want := range map[string]bool{"worker": true, "master": false} {
			w := smallWorld(verb, pool, healthy("worker-0", "worker"), healthy("master-0", "master"))
			facts := w.facts()
			for _, node := range facts.Nodes {
				node.Annotations[ondisk.TopologyKey] = "SingleReplica"
			}
			if node := Advance(w.record, facts).Nodes[0]; node.State != state.Preparing || node.Drain != want {
				t.Errorf("%s of %s: %+v", verb, pool, node)
			}
		}
	}
}

func TestAnAdminsCordonIsPutBackBeforeTheNodePasses(t *testing.T) {
	m := healthy("a", "worker")
	m.cordoned = true
	w := smallWorld(state.Undo, "worker", m)
	step := func(wantState state.NodeState, wantCordon ...string) {
		t.Helper()
		next := Advance(w.record, w.facts())
		if w.record = next.Rollout; next.Nodes[0].State != wantState || !slices.Equal(next.FinishCordon, wantCordon) {
			t.Fatalf("got %+v, and a cordon of %v", next.Nodes[0], next.FinishCordon)
		}
	}
	step(state.Preparing)
	m.desired = "new"
	step(state.Moving)
	m.current, m.cordoned = "new", false
	// A new driver knows of it too.
	Reopen(&w.record, w.snapshot(), w.now)
	step(state.Moving, "a")
	m.cordoned = true
	step(state.Passed)
}

func TestAnUndoTellsTheRolloutsCordonFromAnAdmins(t *testing.T) {
	for current, want := range map[string]string{"old": "ours true, kept false", "new": "ours false, kept true"} {
		w := smallWorld(state.Start, "worker", healthy("a", "worker"))
		w.record.Pools[0].Before, w.record.Phase = "old", state.Failed
		w.record.Nodes[0].State, w.record.Nodes[0].Cordon = state.NodeFailed, true
		*w.machines[0] = machine{name: "a", pool: "worker", current: current, desired: "new", ready: true, cordoned: true, degraded: true}
		w.record = Reversal{w.record}.Record(w.snapshot())
		w.record.Phase = state.Running
		node := Advance(w.record, w.facts()).Nodes[0]
		if got := fmt.Sprintf("ours %t, kept %t", node.Cordon, node.KeepCordon); got != want || !node.Reset {
			t.Errorf("on the %s config: %+v", current, node)
		}
	}
}

func TestCordonsBlockAnUndoOnlyIfTheyLeaveNoRoomForAnotherNode(t *testing.T) {
	for _, k := range []struct {
		maxUnavailable, otherIsOn string
		want                      []string
	}{{"", "old", []string{"a"}}, {"2", "old", nil}, {"", "new", nil}} {
		a, b := healthy("a", "worker"), healthy("b", "worker")
		a.cordoned, b.current, b.desired = true, k.otherIsOn, k.otherIsOn
		w := smallWorld(state.Undo, "worker", a, b)
		w.record.Strategy.MaxUnavailable = k.maxUnavailable
		if got := BlockingCordons(w.record, w.snapshot(), "worker"); !slices.Equal(got, k.want) {
			t.Errorf("%+v: got %v", k, got)
		}
	}
}
