package planning

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
	ct "github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/golden"
)

const (
	oldConfig = "rendered-worker-old"
	newConfig = "rendered-worker-new"
	notAsked  = "not asked"
)

// pool is paused, and has finished rendered-NAME-old.
func pool(name, target string) *mco.Pool {
	p := ct.Pool(name, "rendered-"+name+"-old")
	p.Spec.Paused = true
	p.Spec.Configuration.Name = target
	return p
}

// facts has two workers on the old config, and the new one waiting. An object replaces the one of its name.
func facts(t *testing.T, verb state.Verb, objects ...any) Facts {
	s := ct.Snapshot(t, pool("worker", newConfig), ct.Config(oldConfig, ""), ct.Config(newConfig, ""),
		ct.Node("worker-0", "worker", oldConfig), ct.Node("worker-1", "worker", oldConfig), objects)
	return Facts{Snapshot: s, Now: ct.Now, Record: state.Rollout{Revision: 1, Verb: verb, Phase: state.Running}, Order: decide.Order{CanaryCount: 1}}
}

func must(d *Draft, err error) *Draft {
	if err != nil {
		panic(err)
	}
	return d
}

func poolDraft(t *testing.T, verb state.Verb, objects ...any) *Draft {
	f := facts(t, verb, objects...)
	return must(ForPool(f, f.Snapshot.Pool("worker")))
}

func source(role, contents string) *mco.Object {
	header := metav1.ObjectMeta{Name: "70-a", Labels: map[string]string{ondisk.RoleKey: role}}
	return (&mco.Config{ObjectMeta: header, RawSpec: fmt.Appendf(nil, `{"osImageURL":%q}`, contents)}).Object()
}

var (
	creation = Edits{{Kind: mco.KindConfig, Name: "70-a", Wanted: source("worker", "a")}}
	deletion = Edits{{Kind: mco.KindConfig, Name: "70-a", Live: source("worker", "a")}}
)

func renders(config string) effects.Pool {
	return effects.Pool{Name: "worker", Verdict: effects.OK, Exact: true, Current: oldConfig, Rendered: config, Drain: true, Reboot: true}
}

func changeDraft(t *testing.T, verb state.Verb, edits Edits, preview effects.Pool, objects ...any) *Draft {
	return must(ForChange(facts(t, verb, pool("worker", oldConfig), objects), edits, []effects.Pool{preview}))
}

// rolledOut has revision 1, which created 70-a and ended in that phase, with both workers on the new config.
func rolledOut(t *testing.T, verb state.Verb, phase state.Phase, objects ...any) Facts {
	first := changeDraft(t, state.Start, creation, renders(newConfig)).Record
	first.Phase, first.Rendered, first.Driver = phase, true, "first driver"
	f := facts(t, verb, ct.Node("worker-0", "worker", newConfig), ct.Node("worker-1", "worker", newConfig), objects)
	f.History = state.History{first}
	f.Record.Revision = 2
	return f
}

func undoDraft(t *testing.T, edits Edits, previews []effects.Pool, objects ...any) *Draft {
	f := rolledOut(t, state.Undo, state.Succeeded, objects...)
	return must(ForUndo(f, decide.Reversal(f.History), edits, previews))
}

func takeoverDraft(t *testing.T, objects ...any) *Draft {
	f := rolledOut(t, "", state.Stopped, objects...)
	return must(ForTakeover(f, f.History[0]))
}

func with(d *Draft, change func(*Draft)) *Draft {
	change(d)
	return d
}

// answer wants "" for a pass, notAsked, or a part of the refusal.
func answer[F any](t *testing.T, name string, given F, want string) {
	t.Helper()
	p, err := plan.New(preflight.Rollout, nil, plan.Options{}, "")
	if err != nil {
		t.Fatal(err)
	}
	preflight.Run(t.Context(), p, given)
	got := notAsked
	if i := slices.IndexFunc(p.Checks, func(c plan.Check) bool { return c.Name == name }); i >= 0 {
		got = p.Checks[i].Message
	}
	if !strings.Contains(got, want) || (want == "" && got != "") {
		t.Errorf("%s: got %q, want %q", name, got, want)
	}
}

func show(d *Draft, err error) string {
	if err != nil {
		return "error: " + err.Error() + "\n"
	} else if d.Idle {
		return d.Title + " (idle)\n"
	}
	p := &plan.Plan{}
	d.Describe(p)
	lines := slices.Concat([]string{d.Title}, p.Notes, p.Warnings)
	for _, pool := range d.Record.Pools {
		lines = append(lines, fmt.Sprintf("%+v", pool))
	}
	for _, n := range d.Record.Nodes {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s: %s to %s %s", n.Name, n.State, d.Record.From(n), d.Record.To(n), p.Effects[n.Name])))
	}
	return strings.Join(lines, "\n  ") + "\n"
}

func TestDrafts(t *testing.T) {
	var out strings.Builder
	add := func(name, text string) { out.WriteString("# " + name + "\n" + text + "\n") }
	ofPool := func(name string, f Facts, pool string) { add(name, show(ForPool(f, f.Snapshot.Pool(pool)))) }
	masters := []any{pool("master", "rendered-master-new"), ct.Node("master-0", "master", "rendered-master-old")}

	ofPool("a paused pool", facts(t, state.Start), "worker")
	ofPool("an unhealthy node goes last", facts(t, state.Start, ct.Node("worker-0", "worker", oldConfig, ct.NotReady)), "worker")
	ofPool("an unpaused pool", facts(t, state.Start, ct.Pool("worker", oldConfig)), "worker")
	ofPool("an empty pool", facts(t, state.Start, pool("infra", newConfig)), "infra")
	ofPool("a pool on its target", facts(t, state.Start, pool("worker", oldConfig)), "worker")
	ofPool("a pool whose rollout failed", rolledOut(t, state.Start, state.Failed), "worker")
	ofPool("a restart", facts(t, state.Restart, ct.Pool("worker", oldConfig)), "worker")
	ofPool("a restart of the only master", facts(t, state.Restart, masters), "master")
	ofPool("masters beside an arbiter", facts(t, state.Start, masters, ct.Pool("arbiter", "rendered-arbiter-old")), "master")
	f := facts(t, state.Start, masters)
	f.Record.Strategy.MaxUnavailable = "2"
	ofPool("masters with --max-unavailable", f, "master")
	f = facts(t, state.Start)
	f.Order.Canaries = []string{"master-0"}
	ofPool("a canary of another pool", f, "worker")
	f.Order = decide.Order{Label: "rack"}
	ofPool("an order by a label that no node has", f, "worker")
	f.Order = decide.Order{}
	f.Record.Strategy = state.Strategy{Batch: "2", Windows: []string{"22:00-04:00 UTC"}}
	ofPool("a closed window, and too large a batch", f, "worker")

	quiet := renders("rendered-worker-quiet")
	quiet.Drain, quiet.Reboot = false, false
	applied := Edits{{Kind: mco.KindConfig, Name: "70-a", Live: source("worker", "a"), Wanted: source("worker", "a")}}
	unpaused := ct.Pool("worker", oldConfig)
	add("a change", show(ForChange(facts(t, state.Start, unpaused), creation, []effects.Pool{renders("rendered-worker-next")})))
	add("a change without a drain", show(ForChange(facts(t, state.Start, unpaused), creation, []effects.Pool{quiet})))
	add("a change of no pool", show(ForChange(facts(t, state.Start), Edits{{Kind: mco.KindConfig, Name: "70-a", Wanted: source("wroker", "a")}},
		[]effects.Pool{quiet})))
	add("an applied change", show(ForChange(facts(t, state.Start), applied, nil)))
	add("an applied change whose rollout failed", show(ForChange(rolledOut(t, state.Start, state.Failed), applied, nil)))
	add("an undo to what is applied", show(ForChange(facts(t, state.Undo), applied, nil)))

	back := []effects.Pool{renders(oldConfig)}
	add("an undo, worst first", show(undoDraft(t, deletion, back, ct.Node("worker-1", "worker", newConfig, ct.NotReady)), nil))
	add("an undo to another render", show(undoDraft(t, deletion, []effects.Pool{renders("rendered-worker-other")}), nil))
	add("a takeover", show(takeoverDraft(t, ct.Node("worker-1", "worker", oldConfig)), nil))
	golden.Assert(t, "drafts", out.String())
}

func TestOnlyTheSameCommandRepeatsAnOpenRollout(t *testing.T) {
	other := Edits{{Kind: mco.KindConfig, Name: "70-a", Wanted: source("worker", "b")}}
	for name, k := range map[string]struct {
		phase state.Phase
		edits Edits
		want  bool
	}{
		"the same":        {state.Running, creation, true},
		"other contents":  {state.Running, other, false},
		"one more source": {state.Running, append(Edits{{Kind: mco.KindConfig, Name: "70-b", Wanted: source("worker", "b")}}, creation...), false},
		"it has failed":   {state.Failed, creation, false},
	} {
		if _, got := RepeatsChange(rolledOut(t, state.Start, k.phase), k.edits); got != k.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestWhatCannotBeResumed(t *testing.T) {
	worker := []state.RolloutPool{{Name: "worker"}}
	for want, f := range map[string]Facts{
		"has succeeded":       {History: state.History{{Revision: 1, Phase: state.Succeeded}}},
		"has taken the place": {History: state.History{{Revision: 1, Phase: state.Failed, Pools: worker}, {Revision: 2, Pools: worker}}},
		"drop --detach":       {History: state.History{{Revision: 1, Phase: state.Failed, Verb: state.Undo}}, Detach: true},
	} {
		if err := Resumable(advice.Client{}, f, f.History[0]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
