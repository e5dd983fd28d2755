package reset

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestAResetSavesAnEditAndRebootsOnce(t *testing.T) {
	for _, cordoned := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, "a")
			w.disks["a"].Put(chronyPath, "mine")
			w.change("a", func(n *corev1.Node) { n.Spec.Unschedulable = cordoned })
			result, err := Run(w.play(nil), w.Handle, w.options("a"))
			if err != nil {
				t.Fatal(err)
			}
			if got := result.Nodes[0]; got.OldBootID != "boot-1" || got.NewBootID != "reset-1" || got.Cordoned != cordoned {
				t.Errorf("got %+v", got)
			}
			if first := w.disks["a"].Requests[0]; !slices.Contains(first.Save, chronyPath) || first.ForceFile != ondisk.ForceRemove {
				t.Errorf("the first request is %+v", first)
			}
			if live := w.node("a"); live.Spec.Unschedulable != cordoned || strings.Contains(fmt.Sprint(live.Annotations), "oc-mco/") {
				t.Errorf("cordoned is %t, with %v", live.Spec.Unschedulable, live.Annotations)
			}
			w.wantNoRecords()
		})
	}
}

func TestARunThatIsKilledAfterAnyWriteIsFinishedWithOneRebootEach(t *testing.T) {
	for _, names := range [][]string{{"a"}, {"a", "b"}} {
		for last, killed := 1, true; killed; last++ {
			synctest.Test(t, func(t *testing.T) {
				w, count := newWorld(t, names...), 0
				_, err := Run(w.play(func(r clustertest.Request) bool {
					if slices.Contains([]string{"create", "update", "patch", "delete"}, r.Verb) && r.Resource != "leases" && r.Group == "" {
						count++
					}
					return count == last
				}), w.Handle, w.options(names...))
				killed = count >= last
				if err != nil {
					_, err = Run(w.play(nil), w.Handle, w.options(names...))
				}
				for _, name := range names {
					if err != nil || w.boots[name] != 1 || w.node(name).Spec.Unschedulable {
						t.Fatalf("killed after write %d of %v: the boots are %v, with %v", last, w.Writes(), w.boots, err)
					}
				}
			})
		}
	}
}

func TestAFailureBeforeTheTriggerUncordonsTheNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "a")
		_, err := Run(w.play(func(r clustertest.Request) bool {
			if writes("patch", "a")(r) {
				w.Put(clustertest.Pool(mco.WorkerPool, workerConfig(t, "next").Name))
			}
			return false
		}), w.Handle, w.options("a"))
		if _, stale := errors.AsType[plan.StaleError](err); !stale || w.boots["a"] != 0 || w.node("a").Spec.Unschedulable {
			t.Errorf("got %v, with the writes %v", err, w.Writes())
		}
		w.wantNoRecords()
	})
}
