package drift

import (
	"fmt"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestAnAdoptionHasToKeepTheImage(t *testing.T) {
	recent := scene.Release("4.20.0")
	for name, c := range map[string]struct {
		edits []scene.Edit
		want  string
	}{
		"from 4.20":          {scene.Layered(recent...), "passed"},
		"before":             {scene.Layered(scene.Release("4.19.0")...), "needs a new image"},
		"Degraded from 4.22": {scene.Layered(append(scene.Release("4.22.0"), scene.Degraded("worker-0", "content mismatch"))...), "may not keep"},
		"a build runs":       {scene.Rebuilt("Building", time.Minute, recent...), "another image waiting"},
		"one has ended":      {scene.Rebuilt("Succeeded", time.Minute, recent...), "another image waiting"},
	} {
		t.Run(name, func(t *testing.T) {
			offline := cluster.Of(scene.Offline(t, c.edits...))
			s, p := must(offline.Snapshot(t.Context())), must(plan.New(preflight.Adopt, offline, ops.ChangeOptions{DryRun: plan.DryRunClient}, "Adopt"))
			preflight.Run(t.Context(), p, &adoption{snapshot: s, pool: s.Pool("worker"), pools: []*mco.Pool{s.Pool("worker")}})
			scene.Holds(t, fmt.Sprint(p.Checks), "builds", c.want)
		})
	}
}
