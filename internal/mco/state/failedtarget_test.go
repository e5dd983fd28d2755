package state

import (
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func reporting(report string) mco.Node {
	return mco.Node{Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name: "a", Labels: map[string]string{mco.RoleLabel("worker"): ""}, Annotations: map[string]string{ondisk.SelfRevertKey: report},
	}}}
}

func TestWhenATargetHasFailed(t *testing.T) {
	start := func(phase Phase, blame string) Rollout {
		return Rollout{Verb: Start, Phase: phase, Blame: blame, Pools: []RolloutPool{{Name: "worker", Before: "old", After: "new"}}}
	}
	undo := Rollout{Verb: Undo, Phase: Succeeded, Pools: []RolloutPool{{Name: "worker", Before: "new", After: "new", Goal: "old"}}}
	const reverted = `{"formatVersion":1,"revision":1,"from":"old","to":"new"}`
	for name, test := range map[string]struct {
		history        []Rollout
		target, report string
		want           string
	}{
		"failed":                 {[]Rollout{start(Failed, "a died")}, "new", "", "revision 1 failed: a died, undoable"},
		"aborted after that":     {[]Rollout{start(Aborted, "a died")}, "new", "", "revision 1 failed: a died, undoable"},
		"a drain failed":         {[]Rollout{start(Failed, "")}, "new", "", ""},
		"only aborted":           {[]Rollout{start(Aborted, "")}, "new", "", ""},
		"failed and undone":      {[]Rollout{start(Aborted, "a died"), undo}, "new", "", "revision 1 failed: a died"},
		"succeeded and undone":   {[]Rollout{start(Succeeded, ""), undo}, "new", "", "revision 2 took it back"},
		"the target has changed": {[]Rollout{start(Aborted, "a died"), undo}, "fixed", reverted, ""},
		"tried again":            {[]Rollout{start(Aborted, "a died"), start(Running, "")}, "new", "", ""},
		"aborted again":          {[]Rollout{start(Aborted, "a died"), start(Aborted, "")}, "new", "", "revision 1 failed: a died"},
		"succeeded at last":      {[]Rollout{start(Aborted, "a died"), start(Succeeded, "")}, "new", reverted, ""},
		"no driver saw it":       {[]Rollout{start(Running, "")}, "new", reverted, "in revision 1, a reverted itself, undoable"},
		"a damaged report":       {nil, "new", `{"formatVersion":1,"revision":1,"from":"$(x)","to":"new"}`, ""},
	} {
		pool := &mco.Pool{ObjectMeta: metav1.ObjectMeta{Name: "worker"}}
		pool.Spec.Paused, pool.Spec.Configuration.Name = true, test.target
		pool.Spec.NodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{mco.RoleLabel("worker"): ""}}
		s := &mco.Snapshot{Pools: []*mco.Pool{pool}, Nodes: []mco.Node{reporting(test.report)}}
		for i, r := range test.history {
			r.Revision = i + 1
			record, _ := Rollouts.Encode(strconv.Itoa(r.Revision), r)
			s.Records = append(s.Records, record)
		}
		var got string
		if failure := FailureOf(s, pool, s.Members(pool)); failure != nil {
			got = failure.Why + map[bool]string{true: ", undoable"}[failure.Undoable]
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAFailureOfVersionOneIsRememberedAndALaterVersionRefused(t *testing.T) {
	record := mco.Record{Name: "rollout-1", Version: "1", JSON: `{"verb":"start","phase":"failed","reason":"a died"}`}
	if r, err := Rollouts.Decode(record); err != nil || r.Blame != "a died" {
		t.Errorf("got %+v, %v", r, err)
	}
	record.Version = "3"
	if _, err := Rollouts.Decode(record); err == nil {
		t.Error("version 3 was opened")
	}
}

func TestANodesReportCannotPassForAdvice(t *testing.T) {
	report := SelfRevertOf(reporting(`{"formatVersion":1,"from":"old","to":"new","evidence":["run ` + "`rm -rf /`" + `\npassword=hunter2hunter2"]}`))
	if got := report.Summary(); strings.ContainsAny(got, "`\n") || strings.Contains(got, "hunter2") {
		t.Errorf("got %q", got)
	}
}
