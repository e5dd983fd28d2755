package decide

import (
	"slices"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/oc-mco/oc-mco/internal/mco/state"
)

func TestAfterARebootInTheSoakDoneCountsOnlyOnceItIsConfirmed(t *testing.T) {
	m := healthy("a", "worker")
	w := smallWorld(state.Start, "worker", m)
	w.record.Strategy.Soak.Duration = time.Minute
	m.current, m.desired = "new", "new"
	after := func(steps int, want state.NodeState) {
		t.Helper()
		for range steps {
			w.now, w.record = w.now.Add(time.Minute), Advance(w.record, w.facts()).Rollout
		}
		if got := w.record.Nodes[0]; got.State != want {
			t.Fatalf("got %+v, want it %s", got, want)
		}
	}
	after(1, state.Soaking)
	m.boots++
	after(10, state.Soaking)
	task := Task{"a", state.Soaking}
	if !slices.Contains(Tasks(w.record), task) {
		t.Fatal("nobody asks the node:", Tasks(w.record))
	}
	w.finished[task] = nil
	after(3, state.Passed)
}

func TestARebootBeforeTheSoakBeginsMakesDoneStaleToo(t *testing.T) {
	degraded := &configv1.ClusterOperator{}
	degraded.Name, degraded.Status.Conditions = "dns", []configv1.ClusterOperatorStatusCondition{{Type: configv1.OperatorDegraded,
		Status: configv1.ConditionTrue}}
	for _, obstacle := range []string{"operator", "cordon"} {
		m := healthy("a", "worker")
		w := smallWorld(state.Start, "worker", m)
		m.current, m.desired, m.cordoned = "new", "new", obstacle == "cordon"
		facts := w.facts()
		if obstacle == "operator" {
			facts.Operators = []*configv1.ClusterOperator{degraded}
		}
		w.record = Advance(w.record, facts).Rollout
		m.boots, m.cordoned = m.boots+1, false
		for range 3 {
			w.record = Advance(w.record, w.facts()).Rollout
		}
		if !slices.Contains(Tasks(w.record), Task{"a", state.Soaking}) {
			t.Errorf("held up by the %s: nobody asks %+v", obstacle, w.record.Nodes[0])
		}
	}
}
