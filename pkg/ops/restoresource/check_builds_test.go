package restoresource

import (
	"fmt"
	"testing"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestADegradedLayeredPoolIsRefusedUnlessTheRestoreMendsIt(t *testing.T) {
	for name, c := range map[string]struct {
		edits []scene.Edit
		want  string
	}{
		"healthy":      {nil, "builds passed"},
		"a bad config": {scene.With(scene.Degraded("worker-0", "failed to write a file")), "while worker-0 is Degraded"},
		"a missing config": {
			scene.With(scene.Delete(scene.WorkerConfig), scene.Degraded("worker-0", "missing MachineConfig "+scene.WorkerConfig)), "builds passed",
		},
	} {
		t.Run(name, func(t *testing.T) {
			edits := append(scene.Layered(scene.Rolling()...), c.edits...)
			p, err := plan.New(preflight.RestoreSource, cluster.Of(scene.Offline(t, edits...)), ops.ChangeOptions{DryRun: plan.DryRunClient}, "Restore")
			if err != nil {
				t.Fatal(err)
			}
			wanted := &mco.Config{}
			wanted.Labels = map[string]string{ondisk.RoleKey: "worker"}
			preflight.Run(t.Context(), p, facts{snapshot: snapshotOf(t, edits), name: "70-lost", wanted: wanted, previews: []effects.Pool{
				{Name: "worker", Verdict: effects.OK, Exact: true, Current: scene.NextConfig, Rendered: scene.WorkerConfig},
			}})
			scene.Holds(t, fmt.Sprint(p.Checks), c.want)
		})
	}
}
