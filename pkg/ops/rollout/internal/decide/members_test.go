package decide

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// small has four workers that wait, of which the first is the canary.
func small() *world {
	w := &world{limits: map[string]int{"worker": 1}, now: time.Date(2026, 3, 28, 20, 0, 0, 0, time.UTC), finished: map[Task]error{}}
	w.record = state.Rollout{Revision: 1, Verb: state.Start, Phase: state.Running, Rendered: true}
	w.record.Pools = []state.RolloutPool{{Name: "worker", After: "new", Base: "old"}}
	w.record.Strategy.NodeTimeout.Duration = time.Hour
	for _, name := range []string{"a", "b", "c", "d"} {
		w.join(name, "old")
		w.record.Nodes = append(w.record.Nodes, state.RolloutNode{Name: name, Pool: "worker", State: state.Pending, Canary: name == "a"})
	}
	return w
}

func (w *world) join(name, config string) {
	w.machines = append(w.machines, &machine{name: name, pool: "worker", current: config, desired: config, ready: true})
}

func (w *world) remove(name string) {
	w.machines = slices.DeleteFunc(w.machines, func(m *machine) bool { return m.name == name })
}

func (w *world) set(name string, s state.NodeState) {
	n := &w.record.Nodes[slices.IndexFunc(w.record.Nodes, func(n state.RolloutNode) bool { return n.Name == name })]
	n.State, n.Started = s, w.now
	if m := w.machine(name); s == state.Passed || s == state.Soaking {
		m.current, m.desired = "new", "new"
	} else if s == state.Moving {
		m.desired = "new"
	}
}

func (w *world) expect(t *testing.T, facts Facts, want string) Step {
	t.Helper()
	step := Advance(w.record, facts)
	w.record = step.Rollout
	got := string(step.Phase)
	for _, n := range step.Nodes {
		got += fmt.Sprint(" ", n.Name, ":", n.State, map[bool]string{true: "*"}[n.Canary])
	}
	if got != want {
		t.Fatalf("got %q (%s%s), want %q", got, step.Reason, step.Waiting, want)
	}
	return step
}

func TestALostCanaryIsReplacedButNotForEver(t *testing.T) {
	w := small()
	w.set("a", state.Moving)
	w.remove("a")
	w.expect(t, w.facts(), "running b:preparing* c:pending d:pending")
	w.set("b", state.Moving)
	w.remove("b")
	if step := w.expect(t, w.facts(), "failed c:pending* d:pending"); step.Blame == "" {
		t.Error("the change is not blamed")
	}
}

func TestNodesThatJoinGetTheirTurn(t *testing.T) {
	w := small()
	w.join("old", "old")
	w.join("new", "new")
	w.join("booting", "")
	w.limits["worker"] = 2
	w.expect(t, w.facts(), "running a:preparing* b:pending c:pending d:pending old:pending new:unchanged")
}

func TestASkippedNodeTakesNoSlotAndGetsItsCordonBack(t *testing.T) {
	w := small()
	w.expect(t, w.facts(), "running a:preparing* b:pending c:pending d:pending")
	w.machine("a").ready, w.record.Nodes[0].Skip = false, true
	if step := w.expect(t, w.facts(), "running a:skipped b:preparing* c:pending d:pending"); len(step.Left) != 1 || !step.Left[0].Cordon {
		t.Errorf("left: %+v", step.Left)
	}
	for _, name := range []string{"b", "c", "d"} {
		w.set(name, state.Passed)
	}
	if step := Advance(w.record, w.facts()); !step.Complete {
		t.Errorf("it waits: %s", step.Waiting)
	}
}

func TestANodeGetsItsTimeoutOnlyForAReboot(t *testing.T) {
	for _, test := range []struct {
		state    state.NodeState
		noReboot bool
		down     time.Duration
		want     string
	}{
		{state.Moving, false, 10 * time.Minute, "running"},
		{state.Moving, true, 10 * time.Second, "running"},
		{state.Moving, true, 30 * time.Second, "failed, blamed"},
		{state.Soaking, false, 30 * time.Second, "failed, blamed"},
		{state.Preparing, false, 30 * time.Second, "failed"},
	} {
		w := small()
		w.set("a", test.state)
		w.record.Nodes[0].NoReboot, w.machine("a").ready = test.noReboot, false
		facts := w.facts()
		facts.Nodes[0].Status.Conditions[0].LastTransitionTime = metav1.NewTime(w.now.Add(-test.down))
		step := Advance(w.record, facts)
		if got := string(step.Phase) + map[bool]string{true: ", blamed"}[step.Blame != ""]; got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestAnArmedNodePassesOnlyOnceDisarmedAndARevertIsAFailure(t *testing.T) {
	w := small()
	w.record.Strategy.SelfRevert = state.ArmCanaries
	w.expect(t, w.facts(), "running a:preparing* b:pending c:pending d:pending")
	w.set("a", state.Soaking)
	w.expect(t, w.facts(), "running a:gating* b:pending c:pending d:pending")
	w.machine("a").current, w.machine("a").desired = "old", "old"
	facts := w.facts()
	facts.Nodes[0].Annotations[ondisk.SelfRevertKey] = `{"formatVersion":1,"revision":1,"from":"old","to":"new","evidence":["no kubelet"]}`
	if step := w.expect(t, facts, "failed a:failed* b:pending c:pending d:pending"); step.Blame != "a reverted itself to old, since no kubelet" {
		t.Errorf("got %q", step.Blame)
	}
}

func TestWhichNodesAreSparedAndAvoided(t *testing.T) {
	w := small()
	holds := func(want string) {
		t.Helper()
		w.record = Advance(w.record, w.facts()).Rollout
		if got := strings.Trim(fmt.Sprint(Spared(w.record)), "map") + "/" + strings.Join(Avoided(w.record, w.facts()), ""); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	holds("[a:true]/")
	w.set("a", state.Passed)
	w.record.Paused = true
	holds("[]/")
	w.record.Paused = false
	holds("[b:true]/cd")
	w.record.Strategy.Soak.Duration = time.Hour
	w.set("b", state.Soaking)
	holds("[b:false]/cd")
	w.quiet = true
	w.set("b", state.Passed)
	holds("[]/")
}

func TestANodeThatDiesAfterItHasPassed(t *testing.T) {
	down := func(after time.Duration, change func(*world)) (*world, Facts) {
		w := small()
		w.set("a", state.Passed)
		w.record.Nodes[0].Ended, w.machine("a").ready = w.now.Add(-time.Minute-after), false
		change(w)
		facts := w.facts()
		facts.Nodes[0].Status.Conditions[0].LastTransitionTime = metav1.NewTime(w.now.Add(-time.Minute))
		return w, facts
	}
	w, facts := down(time.Minute, func(*world) {})
	w.expect(t, facts, "failed a:failed* b:pending c:pending d:pending")

	w, facts = down(time.Hour, func(*world) {})
	w.expect(t, facts, "running a:passed* b:pending c:pending d:pending")
	w.remove("a")
	w.expect(t, w.facts(), "running b:preparing c:pending d:pending")
	w.set("b", state.Passed)
	w.machine("b").ready = false
	w.expect(t, w.facts(), "running b:passed c:pending d:pending")
	w.remove("b")
	w.expect(t, w.facts(), "stopped c:pending d:pending")

	// The autoscaler drains a node before it goes.
	w, facts = down(time.Minute, func(w *world) { w.machine("a").cordoned = true })
	w.expect(t, facts, "running a:passed* b:pending c:pending d:pending")
	w.remove("a")
	w.expect(t, w.facts(), "running b:preparing c:pending d:pending")

	w, facts = down(time.Hour, func(w *world) { w.record.Nodes[0].Skip = true })
	w.expect(t, facts, "running a:passed* b:preparing c:pending d:pending")
}

func TestTheCanaryOfAnotherPoolLeavesOneInFront(t *testing.T) {
	w := small()
	w.record.Pools = append(w.record.Pools, state.RolloutPool{Name: "infra", After: "new", Base: "old"})
	w.record.Nodes[0].Pool, w.limits["worker"] = "infra", 3
	w.remove("a")
	w.expect(t, w.facts(), "running b:preparing* c:pending d:pending")
}

func TestAWaitNamesTheNodeToSkipAndASkipRemembersTheChange(t *testing.T) {
	w := small()
	w.machine("d").ready = false
	if step := w.expect(t, w.facts(), "running a:pending* b:pending c:pending d:pending"); step.Blocker != "d" {
		t.Errorf("the blocker is %q", step.Blocker)
	}
	w.set("a", state.Soaking)
	w.record.Nodes[0].Skip, w.record.Nodes[3].Skip = true, true
	if step := w.expect(t, w.facts(), "running a:skipped b:preparing* c:pending d:skipped"); !step.Nodes[0].HasChange || step.Nodes[3].HasChange {
		t.Errorf("got %+v", step.Nodes)
	}
}
