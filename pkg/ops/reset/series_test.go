package reset

import (
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestASeriesSparesOnlyANodeThatTheOperatorHasUpdatedAndRebooted(t *testing.T) {
	on := func(config string, traits ...clustertest.Trait) mco.Node {
		return mco.Node{Node: clustertest.Node("a", "worker", config, traits...)}
	}
	rebooted := clustertest.Booted("boot-2")
	const unfinished = `{apiVersion: v1, kind: ConfigMap, data: {record.json: "{}"},
  metadata: {name: reset-a, namespace: oc-mco, labels: {oc-mco/format-version: "1"}}}`
	for name, c := range map[string]struct {
		plannedOn string
		now       mco.Node
		mode      Mode
		record    string
		spared    bool
	}{
		"updated and rebooted":       {"old", on("next", rebooted), Reapply, "", true},
		"only rebooted":              {"next", on("next", rebooted), Reapply, "", false},
		"updated without a reboot":   {"old", on("next"), Reapply, "", false},
		"updated to another config":  {"old", on("other", rebooted), Reapply, "", false},
		"Degraded since":             {"old", on("next", rebooted, clustertest.Degraded("why")), Reapply, "", false},
		"NotReady since":             {"old", on("next", rebooted, clustertest.NotReady), Reapply, "", false},
		"a first boot was asked for": {"old", on("next", rebooted), FirstBoot, "", false},
		"its reset is unfinished":    {"old", on("next", rebooted), Reapply, unfinished, false},
	} {
		server := clustertest.New(t, c.now)
		if c.record != "" {
			server.Put(c.record)
		}
		r := &runner{cluster: server.Cluster, options: Options{Mode: c.mode}}
		s := &series{runner: r, planned: &mco.Snapshot{Nodes: []mco.Node{on(c.plannedOn)}}}
		j := job{Plan: &plan.Plan{}, outcome: &Node{Name: "a", Config: "next"}}
		if got := errors.Is(s.differs(t.Context(), j, j), errUpdatedMeanwhile); got != c.spared {
			t.Errorf("%s: spared is %t", name, got)
		} else if got && (j.outcome.OldBootID != "boot-1" || j.outcome.NewBootID != "boot-2") {
			t.Errorf("%s: the outcome is %+v", name, j.outcome)
		}
	}
}

func TestTheQueueOfASeries(t *testing.T) {
	newer := func(n *corev1.Node) { n.CreationTimestamp = metav1.NewTime(clustertest.Now.Add(time.Hour)) }
	s := clustertest.Snapshot(t, clustertest.Pool("worker", "config"), clustertest.Node("a", "worker", "config"),
		clustertest.Node("b", "worker", "config", clustertest.Degraded("why")), clustertest.Node("c", "worker", "config", newer),
		clustertest.Node("stray", "none", "config"))
	type boots = map[string]string
	workers := ops.Target{Pool: "worker"}
	for name, c := range map[string]struct {
		target           ops.Target
		mode             Mode
		past             state.Series
		unfinished       string
		want, wantInNote string
	}{
		"worst first":            {target: workers, want: "b a c"},
		"a node of no pool":      {target: ops.Target{All: true}, want: "b a c", wantInNote: "stray: skipped"},
		"the unfinished first":   {target: workers, unfinished: "c", want: "c b a"},
		"one is finished":        {target: workers, past: state.Series{Finished: boots{"a": "boot-1"}}, want: "b c", wantInNote: "already reset a."},
		"it has rebooted since":  {target: workers, past: state.Series{Finished: boots{"a": "earlier"}}, want: "b a c"},
		"it has degraded since":  {target: workers, past: state.Series{Finished: boots{"b": "boot-1"}}, want: "b a c"},
		"a reboot in its drain":  {target: workers, past: state.Series{Current: "a", CurrentBootID: "earlier"}, want: "b a c"},
		"a replacement is newer": {target: workers, mode: Replace, past: state.Series{Newest: clustertest.Now}, want: "b a", wantInNote: "run: c."},
		"the named ones are gone": {
			target: ops.Target{Nodes: []string{"x", "y"}}, mode: Replace, past: state.Series{Finished: boots{"x": "new"}}, unfinished: "y", want: "y",
		},
	} {
		q, err := queueOf(s, c.target, c.mode, c.past, c.unfinished)
		if err != nil || strings.Join(q.names, " ") != c.want || !strings.Contains(strings.Join(q.notes, "\n"), c.wantInNote) {
			t.Errorf("%s: got %+v, %v", name, q, err)
		}
	}
}
