package reset

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/ondisk"
	"github.com/oc-mco/oc-mco/internal/rolling"
)

func TestPreviousGoesByEvidenceAndNeverByAge(t *testing.T) {
	config := func(letter string) string { return ondisk.RenderedName(mco.WorkerPool, strings.Repeat(letter, 32)) }
	a, b, c := config("a"), config("b"), config("c")
	start := func(revision int, from, to string, phase rolling.Phase) rolling.Record {
		return rolling.Record{Revision: revision, Verb: rolling.Start, Phase: phase, Pools: []rolling.Pool{{Name: mco.WorkerPool, Before: from, Base: from, After: to}}}
	}
	undo := func(revision int, from, to string, phase rolling.Phase, undoes ...int) rolling.Record {
		r := start(revision, from, to, phase)
		r.Verb, r.Undoes = rolling.Undo, undoes
		return r
	}
	straggler := start(1, b, c, rolling.Succeeded)
	straggler.Nodes = []rolling.Node{{Name: "w1", Pool: mco.WorkerPool, From: a}}
	for _, test := range []struct {
		name, current, desired, finished string
		history                          []rolling.Record
		want, refusal                    string
	}{
		{name: "mid-update", current: a, desired: c, finished: a, want: a},
		{name: "the pool is mid-update", current: c, desired: c, finished: a, want: a},
		{name: "no evidence", current: c, desired: c, finished: c, refusal: "newest first:\n- " + b + ", created 1970-01-01T00:00:01Z\n- " + a},
		{name: "a damaged annotation is none", current: "x; echo", desired: c, finished: c, refusal: "nothing records"},
		{name: "a failed change lies between", current: c, desired: c, finished: c, want: a,
			history: []rolling.Record{start(3, a, c, rolling.Succeeded), start(1, a, b, rolling.Failed), undo(2, b, a, rolling.Succeeded, 1)}},
		{name: "the last change was not a rollout", current: c, desired: c, finished: c, refusal: "(its rollout, revision 1, was undone)",
			history: []rolling.Record{start(1, a, b, rolling.Failed), undo(2, b, a, rolling.Succeeded, 1)}},
		{name: "an undo does not make a previous", current: a, desired: a, finished: a, refusal: "nothing records",
			history: []rolling.Record{start(1, a, b, rolling.Succeeded), undo(2, b, a, rolling.Succeeded, 1)}},
		{name: "stuck in an undo", current: b, desired: a, finished: a, refusal: "but its rollout, revision 1, was undone",
			history: []rolling.Record{start(1, a, b, rolling.Failed), undo(2, b, a, rolling.Failed, 1)}},
		{name: "a failure that later succeeded", current: c, desired: c, finished: c, want: b,
			history: []rolling.Record{start(1, a, b, rolling.Failed), start(2, a, b, rolling.Succeeded), start(3, b, c, rolling.Succeeded)}},
		{name: "the node's own way counts", current: c, desired: c, finished: c, want: a, history: []rolling.Record{straggler}},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := &mco.Snapshot{}
			for i, name := range []string{a, b, c} {
				s.Configs = append(s.Configs, metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(time.Unix(int64(i), 0))})
			}
			pool := &mco.Pool{ObjectMeta: metav1.ObjectMeta{Name: mco.WorkerPool}}
			pool.Spec.Configuration.Name, pool.Status.Configuration.Name = test.desired, test.finished
			node := mco.Node{Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{
				Name: "w1", Annotations: map[string]string{ondisk.CurrentConfigKey: test.current, ondisk.DesiredConfigKey: test.desired},
			}}}
			got, _, err := previousConfig(s, node, pool, test.history)
			if got != test.want || (err != nil && !strings.Contains(err.Error(), test.refusal)) {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}
