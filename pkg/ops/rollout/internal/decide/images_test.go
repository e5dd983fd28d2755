package decide

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/test/scene"
)

func snapshotOf(t *testing.T, edits []scene.Edit) *mco.Snapshot {
	t.Helper()
	s, err := scene.Live(t, edits...).Cluster.Snapshot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestLookAtBuild(t *testing.T) {
	start := state.RolloutPool{Name: "worker", Layered: true, OldBuild: "first"}
	undo := state.RolloutPool{Name: "worker", Layered: true, OldBuild: "second", Goal: scene.WorkerConfig, GoalImage: scene.Image("a")}
	unbuilt := undo
	unbuilt.OldBuild = "first"
	stale := mco.BuildLook{Waiting: "no build has started", Stale: true}
	for name, c := range map[string]struct {
		pool  state.RolloutPool
		edits []scene.Edit
		want  mco.BuildLook
	}{
		"the old build is not the new": {start, scene.Layered(), stale},
		"it runs": {start, scene.Rebuilt("Building", time.Hour),
			mco.BuildLook{Waiting: "machineosbuild/second is building", Running: true, Anew: true}},
		"it has succeeded":   {start, scene.Rebuilt("Succeeded", time.Hour), mco.BuildLook{Image: scene.Image("b")}},
		"it was interrupted": {start, scene.Rebuilt("Interrupted", time.Hour), mco.BuildLook{Waiting: "machineosbuild/second was interrupted", Failed: true}},
		"the pool is Degraded": {start, scene.Layered(scene.PoolCondition("worker", "NodeDegraded", "a")),
			mco.BuildLook{Waiting: "the operator starts no build while the pool is NodeDegraded"}},
		"the undone build has failed": {undo, scene.Rebuilt("Failed", time.Hour), stale},
		"the builder is back":         {undo, scene.Layered(), mco.BuildLook{Image: scene.Image("a")}},
		"it never left":               {unbuilt, scene.Layered(), mco.BuildLook{Image: scene.Image("a")}},
		"there is no MachineOSConfig": {start, nil, mco.BuildLook{Waiting: "it or its MachineOSConfig was deleted", Failed: true}},
	} {
		if got := LookAtBuild(snapshotOf(t, c.edits), c.pool); got != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAnotherImageStopsAStartAndNoUndo(t *testing.T) {
	r := state.Rollout{Verb: state.Start, Pools: []state.RolloutPool{{Name: "worker", Layered: true, AfterImage: scene.Image("a")}}}
	rebuilt := snapshotOf(t, scene.Rebuilt("Building", time.Hour))
	if ImageInterference(r, snapshotOf(t, scene.Layered())) != "" || ImageInterference(r, rebuilt) == "" {
		t.Error("only another build should stop a start")
	}
	if r.Verb = state.Undo; ImageInterference(r, rebuilt) != "" || ImageInterference(r, snapshotOf(t, nil)) == "" {
		t.Error("only the end of image mode should stop an undo")
	}
}
