package reset

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

// Each run is killed once it has deleted its record, so only the mark says that the reset is done.
func TestAFinishedResetIsNotRepeated(t *testing.T) {
	named := func(names ...string) func(context.Context, *world) error {
		return func(ctx context.Context, w *world) error {
			_, err := Run(ctx, w.Handle, w.options(names...))
			return err
		}
	}
	requested := func(ctx context.Context, w *world) error {
		_, err := Requested(ctx, w.Handle, RequestedOptions{Options: w.options()})
		return err
	}
	for name, c := range map[string]struct {
		run func(context.Context, *world) error
		// record is the start of the name of the last one to be deleted, and unread that of one that the second run cannot read.
		record, unread string
		later          time.Duration
	}{
		"one node, whose mark cannot be read":  {run: named("a"), record: "reset-", unread: state.FinishedKind},
		"a series, whose mark cannot be read":  {run: named("a", "b"), record: "series-", unread: state.FinishedKind},
		"a request, whose mark cannot be read": {run: requested, record: "reset-", unread: state.FinishedKind},
		"a request, on the next day":           {run: requested, record: "reset-", later: 24 * time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				is := func(r clustertest.Request, verb, prefix string) bool {
					return r.Verb == verb && r.Resource == "configmaps" && prefix != "" && strings.HasPrefix(r.Name, prefix)
				}
				w := newWorld(t, "a", "b")
				w.change("a", request)
				_ = c.run(w.play(func(r clustertest.Request) bool { return is(r, "delete", c.record) }), w)
				w.Clock.Step(c.later)
				ctx := w.play(nil)
				synctest.Wait()
				var answer func(clustertest.Request) error
				failed := false
				answer = w.Intercept(func(r clustertest.Request) error {
					if is(r, "get", c.unread) {
						failed = true
						return apierrors.NewServiceUnavailable("etcd is busy")
					}
					return answer(r)
				})
				ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
				defer cancel()
				err := c.run(ctx, w)
				if err != nil {
					err = c.run(w.play(nil), w)
				}
				if err != nil || w.boots["a"] != 1 || failed != (c.unread != "") {
					t.Errorf("the boots are %v, with %v; a read has failed: %t", w.boots, err, failed)
				}
				w.wantNoRecords()
			})
		})
	}
}
