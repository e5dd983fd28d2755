package state

import (
	"slices"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
)

func TestAfterARebootInTheSoakDoneCountsOnlyOnceItIsConfirmed(t *testing.T) {
	m := healthy("a", "worker")
	w := smallWorld(Start, "worker", m)
	w.record.Strategy.Soak.Duration = time.Minute
	m.current, m.desired = "new", "new"
	after := func(steps int, want NodeState) {
		t.Helper()
		for range steps {
			w.now, w.record = w.now.Add(time.Minute), Advance(w.record, w.facts()).Rollout
		}
		if got := w.record.Nodes[0]; got.State != want {
			t.Fatalf("got %+v, want it %s", got, want)
		}
	}
	after(1, Soaking)
	m.boots++
	after(10, Soaking)
	task := Task{"a", Soaking}
	if !slices.Contains(w.record.Tasks(), task) {
		t.Fatal("nobody asks the node:", w.record.Tasks())
	}
	w.finished[task] = nil
	after(3, Passed)
}

func TestARebootBeforeTheSoakBeginsMakesDoneStaleToo(t *testing.T) {
	degraded := &configv1.ClusterOperator{}
	degraded.Name, degraded.Status.Conditions = "dns", []configv1.ClusterOperatorStatusCondition{{Type: configv1.OperatorDegraded, Status: configv1.ConditionTrue}}
	for _, obstacle := range []string{"operator", "cordon"} {
		m := healthy("a", "worker")
		w := smallWorld(Start, "worker", m)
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
		if !slices.Contains(w.record.Tasks(), Task{"a", Soaking}) {
			t.Errorf("held up by the %s: nobody asks %+v", obstacle, w.record.Nodes[0])
		}
	}
}
