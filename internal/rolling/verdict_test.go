package rolling

import (
	"slices"
	"testing"
	"time"
)

func TestAfterARebootInTheSoakDoneCountsOnlyOnceItIsConfirmed(t *testing.T) {
	m := healthy("a", "worker")
	w := smallWorld(Start, "worker", m)
	w.record.Strategy.Soak.Duration = time.Minute
	m.current, m.desired = "new", "new"
	after := func(steps int, want State) {
		t.Helper()
		for range steps {
			w.now, w.record = w.now.Add(time.Minute), Advance(w.record, w.facts()).Record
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
