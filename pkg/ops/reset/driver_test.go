package reset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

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
	// A series is killed only where it differs, which is at the writes of its records.
	for resource, names := range map[string][]string{"": {"a"}, "configmaps": {"a", "b"}} {
		for last, killed := 1, true; killed; last++ {
			synctest.Test(t, func(t *testing.T) {
				w, count := newWorld(t, names...), 0
				_, err := Run(w.play(func(r clustertest.Request) bool {
					if slices.Contains([]string{"create", "update", "patch", "delete"}, r.Verb) && r.Group == "" && strings.Contains(r.Resource, resource) {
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

func TestHowTheResetOfABrokenNodeEnds(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*world)
		want    string
		boots   int
	}{
		"Degraded": {func(*world) {}, "<nil>", 1},
		"the forced update fails": {func(w *world) {
			w.update = func(name string) {
				time.AfterFunc(time.Second, func() { w.change(name, clustertest.Degraded("read-only file system")) })
			}
		}, "could not apply", 0},
		"the edit comes back at boot": {func(w *world) {
			w.update = func(name string) {
				w.reboot(name)
				w.disks[name].Put(chronyPath, "again")
			}
		}, "changes these at boot", 1},
		"the new daemon never confirms its Done": {func(w *world) { w.disks["a"].Facts.Daemon = ondisk.DaemonUnknown }, "has rebooted, but", 1},
		"NotReady until the agent has written the files": {func(w *world) {
			w.change("a", clustertest.NotReady)
			w.disks["a"].Facts.System.DaemonRuns = false
			w.disks["a"].OnRequest = func(request ondisk.Request) *ondisk.Response {
				if request.Restart {
					w.change("a", func(n *corev1.Node) { n.Status.Conditions[0].Status = corev1.ConditionTrue })
				}
				return nil
			}
		}, "<nil>", 1},
		"NotReady for good": {func(w *world) { w.change("a", clustertest.NotReady) }, "is still NotReady", 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t, "a")
				w.disks["a"].Put(chronyPath, "mine")
				w.change("a", clustertest.Degraded("content mismatch"))
				c.arrange(w)
				options := w.options("a")
				options.Timeout = 30 * time.Second
				_, err := Run(w.play(nil), w.Handle, options)
				_, forceFileLeft := w.disks["a"].Files[ondisk.ForceFilePath]
				if !strings.Contains(fmt.Sprint(err), c.want) || w.boots["a"] != c.boots || forceFileLeft {
					t.Errorf("got %v, after %d boots; a force file is left: %t", err, w.boots["a"], forceFileLeft)
				}
			})
		})
	}
}

// The record is what a series leaves when it is interrupted in the drain of b, which has rebooted since.
func TestASeriesCountsOnlyTheRebootThatItAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "a", "b")
		w.Put(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap,
  data: {record.json: '{"finished":{"a":"boot-1"},"newest":"2020-01-01T00:00:00Z","current":"b","currentBootID":"earlier"}'},
  metadata: {name: series-%s, namespace: oc-mco, labels: {oc-mco/format-version: "1", oc-mco/record: series}}}`,
			ondisk.Checksum([]byte("node/a node/b reapply "))[:16]))
		if _, err := Run(w.play(nil), w.Handle, w.options("a", "b")); err != nil || w.boots["a"] != 0 || w.boots["b"] != 1 {
			t.Errorf("the boots are %v, with %v", w.boots, err)
		}
		w.wantNoRecords()
	})
}

// The daemon does not notice every edit at once, so Done is no reason to leave a node out.
func TestAnEditedCAOnANodeThatIsStillDoneIsARisk(t *testing.T) {
	const ca = "/etc/pki/ca-trust/source/anchors/own.crt"
	w := newWorld(t, "a", "b")
	config := workerConfig(t, "old")
	data, err := json.Marshal(config)
	if err == nil {
		err = json.Unmarshal(bytes.Replace(data, []byte(chronyPath), []byte(ca), 1), config)
	}
	if err != nil {
		t.Fatal(err)
	}
	w.Put(config)
	w.disks["b"].Put(ca, "replaced by hand")
	options := w.options()
	options.Target.Pool = mco.WorkerPool
	options.DryRun = plan.DryRunClient
	options.SkipChecks = []string{"target-hash"}
	result, err := Run(t.Context(), w.Handle, options)
	if err != nil {
		t.Fatal(err)
	}
	risk := result.Plan.Warnings[len(result.Plan.Warnings)-1]
	if len(result.Nodes) != 2 || !strings.HasPrefix(risk, "b: ") || !strings.Contains(risk, ca) || !strings.Contains(risk, "--skip-check=credentials") {
		t.Errorf("got %+v", result)
	}
}

func TestARunThatWasKilledBeforeItsNoteLeavesItToTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "a")
		notes := func() int {
			return len(mco.Filter(w.disks["a"].Requests, func(r ondisk.Request) bool { return r.NoteResetTo == w.config.Name }))
		}
		triggers := func(r clustertest.Request) bool { return strings.Contains(string(r.Body), `\"triggered\":true`) }
		if _, err := Run(w.play(triggers), w.Handle, w.options("a")); err == nil || notes() != 0 {
			t.Fatalf("the killed run left %d notes, with %v", notes(), err)
		}
		if _, err := Run(w.play(nil), w.Handle, w.options("a")); err != nil || notes() != 1 {
			t.Errorf("the next run left %d notes, with %v", notes(), err)
		}
	})
}

func TestADaemonThatMovesBeforeItIsRedirectedVoidsThePlan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, failed := newWorld(t, "a"), workerConfig(t, "failed")
		w.Put(failed)
		w.change("a", clustertest.Degraded("no space left"), clustertest.Annotated(ondisk.DesiredConfigKey, failed.Name))
		// Its retry has succeeded, and after the last look it asks for the uncordon.
		w.disks["a"].OnRequest = func(request ondisk.Request) *ondisk.Response {
			if request.NoteResetTo != "" {
				w.change("a", clustertest.Annotated(ondisk.DesiredDrainKey, "uncordon-"+failed.Name))
			}
			return nil
		}
		_, err := Run(w.play(nil), w.Handle, w.options("a"))
		// The cordon is left to the operator's uncordon.
		live := w.node("a")
		_, stale := errors.AsType[plan.StaleError](err)
		if !stale || w.boots["a"] != 0 || live.Desired() != failed.Name || strings.Contains(fmt.Sprint(live.Annotations), "oc-mco/") {
			t.Errorf("got %v, with %v", err, live.Annotations)
		}
		w.wantNoRecords()
	})
}

func TestAResetPlansAgainIfItReadTheNodeInARetryThatWasRolledBack(t *testing.T) {
	for _, names := range [][]string{{"a"}, {"a", "b"}} {
		synctest.Test(t, func(t *testing.T) {
			w, failed := newWorld(t, names...), workerConfig(t, "failed")
			w.Put(failed)
			w.change("a", clustertest.Degraded("could not reload crio"), clustertest.Annotated(ondisk.DesiredConfigKey, failed.Name))
			disk := w.disks["a"]
			rolledBack := string(disk.Files[ondisk.CurrentConfigPath].Contents)
			stored, err := json.Marshal(failed)
			if err != nil {
				t.Fatal(err)
			}
			disk.Put(ondisk.CurrentConfigPath, string(stored)).OnRequest = func(ondisk.Request) *ondisk.Response {
				disk.Put(ondisk.CurrentConfigPath, rolledBack)
				return nil
			}
			ctx := w.play(func(r clustertest.Request) bool {
				if writes("patch", "a")(r) && strings.Contains(string(r.Body), ondisk.DesiredConfigKey) {
					time.AfterFunc(time.Second, func() { w.change("a", clustertest.Degraded("content mismatch")) })
				}
				return false
			})
			if _, err := Run(ctx, w.Handle, w.options(names...)); err != nil || w.boots["a"] != 1 {
				t.Errorf("%v: got %v, after %d boots", names, err, w.boots["a"])
			}
			w.wantNoRecords()
		})
	}
}
