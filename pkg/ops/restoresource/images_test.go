package restoresource

import (
	"fmt"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
	"github.com/oc-mco/oc-mco/test/scene"
)

func snapshotOf(t *testing.T, edits []scene.Edit) *mco.Snapshot {
	s, err := cluster.Of(scene.Offline(t, edits...)).Snapshot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// The loss has given the pool NextConfig and its image, and the restore takes it back to the config that worker-0 still has.
func TestANodeIsSparedOnlyIfItsImageComesBack(t *testing.T) {
	lost := scene.Rolling(scene.OSConfig("next", scene.Image("b")), scene.Build("next", scene.NextConfig, "Succeeded", scene.Image("b"), time.Hour))
	before420 := append(scene.Release("4.19.0"), scene.Delete(scene.WorkerConfig), scene.Degraded("worker-0", "missing MachineConfig "+scene.WorkerConfig))
	for name, c := range map[string]struct {
		edits []scene.Edit
		want  plan.Effect
	}{
		"the old build exists":           {nil, ""},
		"it is gone":                     {scene.With(scene.Delete("first")), plan.MayReboot},
		"it leaves Degraded before 4.20": {before420, plan.MayReboot},
	} {
		s := snapshotOf(t, append(scene.Layered(lost...), c.edits...))
		f := facts{snapshot: s, name: name, previews: []effects.Pool{
			{Name: "worker", Verdict: effects.OK, Exact: true, Current: scene.NextConfig, Rendered: scene.WorkerConfig, Build: true, Reboot: true},
		}}
		node, _ := s.Node("worker-0")
		if got, _ := f.effectOn(s.Pool("worker"), node); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAnImageThatThePlanDidNotExpectKeepsThePoolPaused(t *testing.T) {
	d := &driver{Plan: &plan.Plan{}, facts: facts{snapshot: snapshotOf(t, scene.Layered())}}
	d.Disrupts = []string{"worker-0"}
	paused := scene.Paused("worker")
	scene.Holds(t, fmt.Sprint(d.unplannedImage(snapshotOf(t, scene.Layered(paused)), "worker")), "<nil>")
	scene.Holds(t, fmt.Sprint(d.unplannedImage(snapshotOf(t, scene.Rebuilt("Succeeded", time.Minute, paused)), "worker")), "also reboot worker-1, worker-2")
}
