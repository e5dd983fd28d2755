package rules

import (
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestHoldsLeftBehind(t *testing.T) {
	spared := scene.With(scene.Patch("worker-1", "{metadata: {annotations: {%s: reset, %s: %s}}}", state.SparedByKey, state.SparedWithKey, state.ExcludeLabel))
	tainted := scene.With(scene.Patch("worker-2", "{spec: {taints: [{key: %s, effect: PreferNoSchedule}]}}", state.PendingTaint))
	given := func(holders string, jobs ...state.Job) func(*Facts) {
		return func(f *Facts) {
			f.RecordsUnread, f.Jobs = nil, jobs
			header := metav1.ObjectMeta{Name: "workers", Annotations: map[string]string{state.PausedForKey: holders}}
			f.HealthChecks = []*machinev1.MachineHealthCheck{{ObjectMeta: header}}
		}
	}
	reset := func(s state.JobState) state.Job {
		return state.Job{Kind: "reset", Title: "It", State: s, Nodes: []string{"worker-1"}}
	}
	lingering := state.Job{Kind: "rollout", Title: "It", State: state.JobStopped, Lingers: true, Pools: []string{"worker"}}
	run(t, map[string]example{
		"a reset runs": finds("", spared).given(given("reset/worker-1", reset(state.JobRunning))),
		"it was killed": finds(HoldLeft, spared, "machinehealthcheck/workers is paused", "label node worker-1", "!scale-down-disabled").
			given(given("reset/worker-1", reset(state.JobInterrupted))),
		"its node is gone":           finds(HoldLeft, nil, "cluster.x-k8s.io/paused-").given(given("rollout/worker-9")),
		"a taint":                    finds(HoldLeft, tainted, "taint node worker-2 oc-mco/update-pending-").given(given("")),
		"a driver waits for a node":  finds("", tainted).given(given("rollout/worker-1", lingering)),
		"the records were not found": finds("", spared),
	})
}

func TestFilesWithoutAnyTimeShowNoHold(t *testing.T) {
	if holds := state.Holds(factsOf(t).Snapshot, time.Time{}); len(holds) > 0 {
		t.Errorf("got %v", holds)
	}
}
