package status

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/golden"
	"github.com/oc-mco/oc-mco/test/scene"
)

func reportOf(t *testing.T, target *ops.Cluster, options Options) *Result {
	t.Helper()
	result, err := Run(t.Context(), target, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestReports(t *testing.T) {
	const failedRestart = "could not apply update: Job failed.\nSee \"systemctl status\" for details.\n: exit status 1"
	mixed := scene.Rolling(
		scene.Annotated("worker-3", "currentConfig", scene.NextConfig, "desiredConfig", scene.NextConfig),
		scene.Annotated("worker-4"), scene.Annotated("worker-5"), scene.Annotated("worker-6"),
		scene.Working("worker-4"), scene.Cordoned("worker-4", 9*time.Minute),
		scene.Working("worker-5"), scene.NotReady("worker-5", 2*time.Minute),
		scene.Draining("worker-6"), scene.Cordoned("worker-6", 3*time.Hour),
		scene.Degraded("worker-2", failedRestart))
	special := scene.With(scene.Windows("win-0"), scene.NoRole("worker-1", "worker"), scene.Annotated("infra-0", "currentImage", "old", "desiredImage", "new"))
	for name, c := range map[string]struct {
		options Options
		edits   []scene.Edit
	}{
		"worst-first":   {Options{Pool: "worker"}, mixed},
		"one-node":      {Options{Node: "worker-6"}, mixed},
		"special-nodes": {Options{Selector: "!node-role.kubernetes.io/master"}, special},
		"paused":        {Options{Node: "worker-0"}, scene.Rolling(scene.Paused("worker"))},
		"without-nodes": {Options{Pool: "worker"}, scene.WithoutNodes(scene.QuotedTwice("worker-1", failedRestart))},
	} {
		golden.Assert(t, name, scene.Text(t, reportOf(t, scene.Offline(t, c.edits...), c.options)))
	}
}

func TestEachKindOfJobIsShown(t *testing.T) {
	rollout := func(revision int, pool string, phase state.Phase) scene.Edit {
		nodes := []state.RolloutNode{{Name: pool + "-0", Pool: pool, State: state.Moving}}
		return scene.Record("rollout", fmt.Sprint(revision),
			state.Rollout{Revision: revision, Phase: phase, Pools: []state.RolloutPool{{Name: pool}}, Nodes: nodes})
	}
	server := scene.Live(t,
		rollout(1, "worker", state.Succeeded), rollout(2, "worker", state.Running), scene.Lease("pool-worker", "rollout driver 1", time.Second),
		scene.Record("reset", "worker-0", state.Reset{}), scene.Record("reset", "worker-1", state.Reset{}),
		rollout(3, "infra", state.Failed), scene.Paused("infra"), scene.Patch("infra", `{metadata: {annotations: {oc-mco/rollout: "3"}}}`),
		scene.Record("adopt", "infra", state.Adoption{Paths: []string{"/etc/a"}}), scene.Lease("pool-infra", "process 1", time.Hour),
		scene.Record("replace", "gone", state.Replacement{Pool: "worker"}),
		scene.Record("series", "abc", state.Series{Current: "master-1"}), scene.Lease("series-abc", "process 2", time.Second),
		scene.Record("migrate", "a.to.b", state.Migration{From: "a", To: "b", Originals: []string{"a-1"}}),
		scene.Patch("worker-2", "{metadata: {annotations: {machine.openshift.io/machine: openshift-machine-api/a-1}}}"),
		scene.Cordoned("master-0", time.Minute), scene.Patch("master-0", "{metadata: {annotations: {%s: repair}}}", state.CordonedByKey),
		scene.Record("finished", "abc", "a job that is done"))
	golden.Assert(t, "jobs", scene.Text(t, reportOf(t, server.Handle, Options{}).Jobs))
	scene.Holds(t, fmt.Sprint(reportOf(t, server.Handle, Options{Pool: "infra"}).Jobs), "Revision 3", "adoption", "!reset")
}

func TestUnreadRecordsAreAGapWhereTheyCouldMislead(t *testing.T) {
	forbidden := scene.Live(t)
	forbidden.Intercept(func(request clustertest.Request) error {
		if request.Resource == "namespaces" {
			return apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))
		}
		return nil
	})
	newer := scene.Live(t, scene.Record("reset", "worker-0", nil), scene.Record("reset", "worker-1", state.Reset{}),
		scene.Patch("reset-worker-0", `{metadata: {labels: {oc-mco/format-version: "2"}}}`))
	for name, c := range map[string]struct {
		target     *ops.Cluster
		gaps, jobs int
	}{
		"no namespace":      {scene.Live(t).Handle, 0, 0},
		"forbidden":         {forbidden.Handle, 1, 0},
		"a newer format":    {newer.Handle, 1, 1},
		"offline":           {scene.Offline(t), 0, 0},
		"offline, paused":   {scene.Offline(t, scene.Paused("worker")), 1, 0},
		"offline, cordoned": {scene.Offline(t, scene.Cordoned("worker-0", 0)), 1, 0},
	} {
		if result := reportOf(t, c.target, Options{}); len(result.Unread) != c.gaps || len(result.Jobs) != c.jobs {
			t.Errorf("%s: got %v and %v", name, result.Unread, result.Jobs)
		}
	}
}

func TestAWatchSeesThatAJobHasDied(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := scene.Live(t, scene.Record("reset", "worker-0", state.Reset{}), scene.Lease("pool-worker", "process 1", 0))
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		var states []string
		err := Watch(ctx, server.Handle, Options{}, func(result *Result) {
			states = append(states, result.Jobs[0].State)
			server.Clock.Step(time.Hour)
		}, func(err error) { t.Error(err) })
		if got := fmt.Sprint(slices.Compact(states)); err != nil || got != "[running interrupted]" {
			t.Errorf("got %s, %v", got, err)
		}
	})
}
