package reset

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

var request = clustertest.Annotated(RequestKey, "true")

func (w *world) serve(kill func(clustertest.Request) bool) (Outcome, error) {
	result, err := Requested(w.play(kill), w.Handle, RequestedOptions{Options: w.options()})
	if err != nil {
		return Outcome{}, err
	}
	return result.Outcomes[0], nil
}

func TestOnlyARecordOfOursProvesThatARequestWasServed(t *testing.T) {
	notesBoot := func(r clustertest.Request) bool {
		return writes("patch", "a")(r) && strings.Contains(string(r.Body), "boot-1")
	}
	verified := writes("delete", "reset-a")
	for name, c := range map[string]struct {
		kill       func(clustertest.Request) bool
		meanwhile  func(*world)
		result     string
		message    string
		wantResets int
	}{
		"killed before its record, and rebooted by someone else": {notesBoot, func(w *world) { w.change("a", clustertest.Booted("other")) },
			Succeeded, "the old files are in", 1},
		"killed before its record": {notesBoot, func(*world) {}, Succeeded, "the old files are in", 1},
		"killed after the reset":   {verified, func(*world) {}, Succeeded, "cut off", 1},
		"killed after the reset, and Done is not confirmed": {verified, func(w *world) { w.disks["a"].Facts.Daemon = ondisk.DaemonUnknown },
			Failed, "not confirmed", 1},
		"the node names another in its annotation": {notesBoot, func(w *world) {
			w.change("a", clustertest.Annotated(OutcomeKey, `{"formatVersion":1,"node":"b","result":"Running","bootID":"earlier"}`))
		}, Succeeded, "the old files are in", 1},
		"killed after the outcome, and asked again": {
			func(r clustertest.Request) bool {
				return writes("patch", "a")(r) && strings.Contains(string(r.Body), Succeeded)
			},
			func(w *world) { w.change("a", request) }, Succeeded, "the old files are in", 2,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t, "a", "b")
				w.change("a", request)
				_, _ = w.serve(c.kill)
				c.meanwhile(w)
				got, err := w.serve(nil)
				if err != nil || got.Node != "a" || got.Result != c.result || !strings.Contains(got.Message, c.message) || w.boots["a"] != c.wantResets {
					t.Errorf("got %+v and %v, after %d resets", got, err, w.boots["a"])
				}
				if asks(w.node("a")) || w.node("b").Annotations[OutcomeKey] != "" {
					t.Errorf("the annotations are %v and %v", w.node("a").Annotations, w.node("b").Annotations)
				}
				w.wantNoRecords()
			})
		})
	}
}

func TestANodesOutcomeAloneProvesNothing(t *testing.T) {
	const running = `{"node":"b","result":"Running","bootID":"earlier","time":"2026-01-01T12:00:00Z"}`
	mark := Outcome{Node: "a", Time: metav1.NewTime(clustertest.Now)}.succeeded(Node{})
	for name, c := range map[string]struct {
		noted  string
		mark   Outcome
		state  string
		served bool
	}{
		"our mark":                       {running, mark, ondisk.StateDone, true},
		"no mark":                        {running, Outcome{}, ondisk.StateDone, false},
		"no mark, and no time":           {`{"result":"Running","bootID":"earlier"}`, Outcome{}, ondisk.StateDone, false},
		"the mark of an earlier request": {strings.Replace(running, "12:00", "12:30", 1), mark, ondisk.StateDone, false},
		"the earlier request has ended":  {strings.Replace(running, Running, Succeeded, 1), mark, ondisk.StateDone, false},
		"a damaged annotation":           {"{", mark, ondisk.StateDone, false},
		"Degraded since":                 {running, mark, ondisk.StateDegraded, false},
	} {
		live := clustertest.Node("a", "worker", "config", clustertest.Annotated(OutcomeKey, c.noted), clustertest.Annotated(ondisk.StateKey, c.state))
		if got := wasServed(mco.Node{Node: live}, c.mark); got != c.served {
			t.Errorf("%s: served is %t", name, got)
		}
	}
}

func TestTheOutcomeOfARequestThatWasCutOff(t *testing.T) {
	done, degraded := clustertest.Node("a", "worker", "config"), clustertest.Node("a", "worker", "config", clustertest.Degraded("mismatch"))
	for name, c := range map[string]struct {
		live   *corev1.Node
		doubt  error
		result string
	}{
		"Done is confirmed":     {done, nil, Succeeded},
		"Done is not confirmed": {done, errors.New("no log"), Failed},
		"it degrades instead":   {degraded, nil, ""},
	} {
		got, served := afterCutOff(Outcome{Node: "a"}.succeeded(Node{}), mco.Node{Node: c.live}, c.doubt)
		if served != (c.result != "") || (served && (got.Result != c.result || got.Node != "a")) {
			t.Errorf("%s: got %+v, and served is %t", name, got, served)
		}
	}
}
