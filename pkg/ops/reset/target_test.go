package reset

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

func TestPreviousGoesByEvidenceAndNeverByAge(t *testing.T) {
	config := func(letter string) string { return ondisk.RenderedName(mco.WorkerPool, strings.Repeat(letter, 32)) }
	a, b, c := config("a"), config("b"), config("c")
	start := func(revision int, from, to string, phase state.Phase) state.Rollout {
		pool := state.RolloutPool{Name: mco.WorkerPool, Before: from, Base: from, After: to}
		return state.Rollout{Revision: revision, Verb: state.Start, Phase: phase, Pools: []state.RolloutPool{pool}}
	}
	undo := func(revision int, from, to string, phase state.Phase, undoes ...int) state.Rollout {
		r := start(revision, from, to, phase)
		r.Verb, r.Undoes = state.Undo, undoes
		return r
	}
	straggler := start(1, b, c, state.Succeeded)
	straggler.Nodes = []state.RolloutNode{{Name: "w1", Pool: mco.WorkerPool, From: a}}
	for _, test := range []struct {
		name, current, desired, finished string
		history                          []state.Rollout
		want, refusal                    string
	}{
		{name: "mid-update", current: a, desired: c, finished: a, want: a},
		{name: "the pool is mid-update", current: c, desired: c, finished: a, want: a},
		{name: "no evidence", current: c, desired: c, finished: c, refusal: "newest first:\n- " + b + ", created 1970-01-01T00:00:01Z\n- " + a},
		{name: "a damaged annotation is none", current: "x; echo", desired: c, finished: c, refusal: "nothing records"},
		{name: "a failed change lies between", current: c, desired: c, finished: c, want: a,
			history: []state.Rollout{start(3, a, c, state.Succeeded), start(1, a, b, state.Failed), undo(2, b, a, state.Succeeded, 1)}},
		{name: "the last change was not a rollout", current: c, desired: c, finished: c, refusal: "(its rollout, revision 1, was undone)",
			history: []state.Rollout{start(1, a, b, state.Failed), undo(2, b, a, state.Succeeded, 1)}},
		{name: "an undo does not make a previous", current: a, desired: a, finished: a, refusal: "nothing records",
			history: []state.Rollout{start(1, a, b, state.Succeeded), undo(2, b, a, state.Succeeded, 1)}},
		{name: "stuck in an undo", current: b, desired: a, finished: a, refusal: "but its rollout, revision 1, was undone",
			history: []state.Rollout{start(1, a, b, state.Failed), undo(2, b, a, state.Failed, 1)}},
		{name: "a failure that later succeeded", current: c, desired: c, finished: c, want: b,
			history: []state.Rollout{start(1, a, b, state.Failed), start(2, a, b, state.Succeeded), start(3, b, c, state.Succeeded)}},
		{name: "the node's own way counts", current: c, desired: c, finished: c, want: a, history: []state.Rollout{straggler}},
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
