package drift

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/golden"
	"github.com/oc-mco/oc-mco/test/scene"
)

// planAdoption leaves out the checks of the resets, which are tested with them.
func (w *world) planAdoption() string {
	var shown ops.Plan
	options := AdoptOptions{w.options("a", "b"), ops.ChangeOptions{DryRun: plan.DryRunClient, Show: func(p ops.Plan) { shown = p }}}
	options.Paths = []string{file}
	_, err := Adopt(w.t.Context(), w.Handle, options)
	shown.Checks = nil
	return w.text(shown, err)
}

func TestAdoptionPlans(t *testing.T) {
	all := ""
	for _, c := range []struct {
		name   string
		change func(*world)
	}{
		{"no edit", func(*world) {}},
		{"an edit", func(w *world) { w.edit("a", "mine\n") }},
		{"two edits", func(w *world) { w.edit("a", "mine\n"); w.edit("b", "other\n") }},
		{"two secrets", func(w *world) { w.edit("a", "password: hunter2hunter2\n"); w.edit("b", "password: hunter3hunter3\n") }},
		{"a removed file", func(w *world) { delete(w.disks["a"].Files, file) }},
		{"an updating node", func(w *world) { w.set("a", clustertest.UpdatingTo(w.next.Name)) }},
		{"a paused pool, and one that inherits", func(w *world) {
			w.edit("a", "mine\n")
			w.setPool(w.old.Name, true, nil)
			w.Put(clustertest.Pool("infra", w.old.Name))
		}},
		{"a later MachineConfig", func(w *world) { w.edit("a", "mine\n"); w.Put(document(sourceWith("zz-last", file))) }},
	} {
		w := newWorld(t)
		c.change(w)
		all += "# " + c.name + "\n" + w.planAdoption() + "\n"
	}
	golden.Assert(t, "adopt", all)
}

func TestWhichPausesAreTheAdoptions(t *testing.T) {
	for name, c := range map[string]struct {
		paused  bool
		owner   string
		earlier *state.Adoption
		want    string
	}{
		"not paused":                  {false, "", nil, "[worker]"},
		"an admin's":                  {true, "", nil, "[]"},
		"an admin's, in an older run": {true, "", &state.Adoption{}, "[]"},
		"an interrupted run's":        {true, "adopt/worker", &state.Adoption{PausedPool: true}, "[worker]"},
		"the last release's":          {true, "", &state.Adoption{PausedPool: true}, "[worker]"},
		"a reset's, since":            {true, "reset/a", &state.Adoption{PausedPool: true}, "[]"},
	} {
		w := newWorld(t)
		w.edit("a", "mine\n")
		w.setPool(w.old.Name, c.paused, map[string]string{state.PausedByKey: c.owner})
		options := AdoptOptions{Options: w.options("a")}
		options.Paths = []string{file}
		e := must(examineTarget(t.Context(), w.Cluster, options.Options, nil))
		a := must(newAdoption(e.snapshot, e.exams, options))
		if err := a.decide(c.earlier, []*mco.Config{w.source}); err != nil || fmt.Sprint(a.record.Paused("worker")) != c.want {
			t.Errorf("%s: got %+v, %v", name, a.record, err)
		}
	}
}

func TestAnAdoptionResetsTheWorstNodeFirst(t *testing.T) {
	s := clustertest.Snapshot(t,
		clustertest.Node("a-healthy", "worker", "old"),
		clustertest.Node("b-degraded", "worker", "old", clustertest.Degraded(mismatch)),
		clustertest.Node("c-cordoned", "worker", "old", clustertest.Cordoned),
		clustertest.Node("d-down", "worker", "old", clustertest.NotReady),
		clustertest.Node("e-unedited", "worker", "old", clustertest.Degraded(mismatch)))
	a := &adoption{snapshot: s, record: state.Adoption{Nodes: mco.NodeNames(s.Nodes[:4])}}
	if got := mco.NodeNames(a.inResetOrder()); !slices.Equal(got, []string{"d-down", "c-cordoned", "b-degraded", "a-healthy"}) {
		t.Errorf("got %v", got)
	}
}

// A RefusedError promises that nothing was changed, and by then the pool is paused and has the edits.
func TestARefusedResetIsNoRefusalOfTheAdoption(t *testing.T) {
	w := newWorld(t)
	image := scene.Image("a")
	w.edit("a", "mine\n", clustertest.Annotated(ondisk.CurrentImageKey, image), clustertest.Annotated(ondisk.DesiredImageKey, image))
	a := &adopter{
		adoption: &adoption{options: AdoptOptions{Options: w.options()}, record: state.Adoption{Rendered: w.next.Name}},
		plan:     must(plan.New(preflight.Adopt, w.Cluster, ops.ChangeOptions{}, "Adopt")),
		target:   w.Handle,
		cluster:  w.Cluster,
	}
	err := a.reset(t.Context(), "a")
	if _, refused := errors.AsType[*ops.RefusedError](err); refused || !strings.Contains(fmt.Sprint(err), "not-layered") {
		t.Errorf("is a RefusedError: %t; %v", refused, err)
	}
}
