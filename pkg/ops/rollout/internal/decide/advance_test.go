package decide

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

const (
	seeds    = 60
	maxTurns = 5000
)

// violation names the first rule that a step breaks. It counts for itself, and uses none of the decider's helpers.
func (w *world) violation(step Step) string {
	before, strategy := w.record, w.record.Strategy
	for i, node := range step.Nodes {
		was, m := before.Nodes[i], w.machine(node.Name)
		if node.State == state.Passed && was.State != state.Passed {
			_, gated := w.finished[Task{node.Name, state.Gating}]
			if !m.available() || m.current != "new" || w.now.Sub(m.upSince) < strategy.Soak.Duration || (len(strategy.Gates) > 0 && !gated) {
				return node.Name + " passed early"
			}
		}
		if _, prepared := w.finished[Task{node.Name, state.Preparing}]; slices.Contains(step.Trigger, node.Name) &&
			(!prepared || (!w.quiet && !m.cordoned) || step.Phase != state.Running) {
			return node.Name + " is moved without its drain, or after the end"
		}
		if len(step.Trigger) > 0 && was.State == state.Passed && !m.ready {
			return "a node is moved though " + node.Name + " has died"
		}
		if was.State == state.Pending && node.State != state.Pending {
			if why := w.badStart(step, i); why != "" {
				return node.Name + " starts " + why
			}
		}
	}
	if step.Complete && slices.ContainsFunc(w.machines, func(m *machine) bool { return m.current != "new" || m.desired != "new" }) {
		return "complete with a node left"
	}
	return ""
}

func (w *world) badStart(step Step, position int) string {
	node, strategy, out, inFlight, size := step.Nodes[position], w.record.Strategy, 0, 0, 0
	for i, other := range step.Nodes {
		switch m := w.machine(other.Name); {
		case i < position && other.State == state.Pending:
			return "ahead of " + other.Name
		case i < position && other.Canary && !node.Canary && other.State != state.Passed:
			return "before its canary has passed"
		case other.Pool == node.Pool:
			if size++; i <= position && other.InFlight() {
				inFlight++
			}
			if !m.available() || other.State == state.Preparing {
				out++
			}
		}
	}
	limit := w.limits[node.Pool]
	if node.Pool == "master" {
		limit = 1
	} else if strategy.MaxUnavailable != "" {
		limit = 4
	}
	batch := map[string]int{"": size, "1": 1, "3": 3, "50%": max(size/2, 1)}[strategy.Batch]
	windows, _ := parseWindows(strategy.Windows)
	switch {
	case out > limit || inFlight > batch:
		return fmt.Sprintf("with %d of %d out and %d of %d in flight", out, limit, inFlight, batch)
	case w.record.Paused || !windows.Open(w.now):
		return "in a pause, or outside the window"
	case strategy.Manual && !node.Canary && !w.record.Promoted:
		return "without promotion"
	}
	return ""
}

// run goes on until the rollout ends.
func (w *world) run(t *testing.T, seed uint64, violation func(Step) string) Step {
	for range maxTurns {
		facts, untouched := w.facts(), w.record.Clone()
		step := Advance(w.record, facts)
		if !reflect.DeepEqual(w.record, untouched) || !reflect.DeepEqual(step, Advance(w.record, facts)) {
			t.Fatalf("seed %d: Advance is not pure", seed)
		} else if why := violation(step); why != "" {
			t.Fatalf("seed %d: %s\n%+v", seed, why, step)
		}
		if w.carryOut(step); step.Ends() {
			return step
		}
		w.turn()
		// A new driver may take over at any time.
		if w.IntN(100) == 0 && !w.record.Paused {
			clear(w.finished)
			Reopen(&w.record, w.snapshot(), w.now)
		}
	}
	t.Fatalf("seed %d: no end: %+v", seed, w.record)
	return Step{}
}

func TestInAKindWorldEveryRolloutKeepsTheRulesAndCompletes(t *testing.T) {
	for seed := range uint64(seeds) {
		w, err := newWorld(seed, false)
		if err != nil {
			t.Fatal(err)
		}
		if step := w.run(t, seed, w.violation); !step.Complete {
			t.Fatalf("seed %d: %s: %s", seed, step.Phase, step.Reason)
		}
	}
}

func TestInAHostileWorldEveryRolloutKeepsTheRulesAndCanBeUndone(t *testing.T) {
	endings := map[state.Phase]int{}
	for seed := range uint64(seeds) {
		w, err := newWorld(seed, true)
		if err != nil {
			t.Fatal(err)
		}
		failed := w.run(t, seed, w.violation).Rollout
		endings[failed.Phase]++
		// The driver uncordons what it has not moved, and someone mends the nodes that the change never reached.
		for _, m := range w.machines {
			if m.desired == "old" {
				m.cordoned, m.degraded = false, false
			} else if m.degraded && m.current == "new" {
				m.stage = 0
			}
		}
		w.hostile, w.finished, w.record = false, map[Task]error{}, Reversal{failed}.Record(w.snapshot())
		w.record.Phase, w.record.Strategy.NodeTimeout = state.Running, failed.Strategy.NodeTimeout
		WorstFirst(&w.record, w.snapshot(), failed.Culprit)
		step := w.run(t, seed, func(step Step) string {
			if first := step.Nodes[0]; first.Canary && first.State != state.Passed && first.State != state.Unchanged &&
				slices.ContainsFunc(step.Nodes[1:], state.In(state.Preparing)) {
				return "another node goes before the culprit"
			}
			return ""
		})
		if !step.Complete || slices.ContainsFunc(w.machines, func(m *machine) bool { return m.current != "old" || m.desired != "old" }) {
			t.Fatalf("seed %d: the undo ended %s: %s", seed, step.Phase, step.Reason)
		}
	}
	if len(endings) < 3 {
		t.Errorf("the worlds are too alike: %v", endings)
	}
}

func TestOnlyARolloutsPauseExcusesADegradedOperator(t *testing.T) {
	degraded := func(name, reason, message string) *configv1.ClusterOperator {
		return &configv1.ClusterOperator{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: configv1.ClusterOperatorStatus{
			Conditions: []configv1.ClusterOperatorStatusCondition{{Type: configv1.OperatorDegraded, Status: configv1.ConditionTrue, Reason: reason,
				Message: message}},
		}}
	}
	paused := degraded("machine-config", "RequiredPoolsFailed", "required MachineConfigPool master is paused and cannot sync until it is unpaused")
	for _, c := range []struct {
		pool     string
		operator *configv1.ClusterOperator
		want     string
	}{
		{"master", paused, ""},
		{"master", degraded("machine-config", "RequiredPoolsFailed",
			"error required MachineConfigPool 'master' is paused and can not sync until it is unpaused"), ""},
		{"master", degraded("machine-config", "RequiredPoolsFailed",
			`MachineConfigPool master has not progressed to latest configuration: "99-a" not found`), ""},
		{"worker", paused, "machine-config"},
		{"master", degraded("machine-config", "MachineConfigDaemonFailed", "master is paused"), "machine-config"},
		{"master", degraded("dns", "", ""), "dns"},
		{"master", degraded("before", "", ""), ""},
	} {
		record := state.Rollout{DegradedOperators: []string{"before"}}
		pools := []*mco.Pool{{ObjectMeta: metav1.ObjectMeta{Name: c.pool, Annotations: map[string]string{mco.RolloutKey: "1"}}},
			{ObjectMeta: metav1.ObjectMeta{Name: "master"}}}
		if got := strings.Join(NewlyDegraded(record, []*configv1.ClusterOperator{c.operator}, pools), ""); got != c.want {
			t.Errorf("%s, %+v: got %q", c.pool, c.operator.Status, got)
		}
	}
}
