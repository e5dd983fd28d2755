package rollout

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	ct "github.com/oc-mco/oc-mco/test/clustertest"
)

// The record and the pause are as an earlier release left them, so the pause has no owner.
func TestARolloutSaysSoWhenItCannotUnpauseAPool(t *testing.T) {
	for pausedBy, stays := range map[string]bool{cluster.FieldManager: false, "kubectl-patch": true} {
		synctest.Test(t, func(t *testing.T) {
			s := waitingPool(t, cluster.NewNamespace(cluster.OwnNamespace))
			pool := ct.Get[mco.Pool](s, cluster.Pools, "", "worker")
			pool.Annotations = map[string]string{mco.RolloutKey: "1"}
			pool.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: pausedBy, Time: new(metav1.Now())}}
			if err := json.Unmarshal([]byte(`{"f:spec":{"f:paused":{}}}`), &pool.ManagedFields[0].FieldsV1); err != nil {
				t.Fatal(err)
			}
			s.Put(pool)
			stopped := state.Rollout{
				Revision: 1, Verb: state.Start, Phase: state.Stopped, Rendered: true,
				Strategy: state.Strategy{NodeTimeout: metav1.Duration{Duration: time.Minute}},
				Pools:    []state.RolloutPool{{Name: "worker", Before: oldConfig, After: newConfig, Base: oldConfig}},
			}
			if err := storeOf(s.Cluster, 1).Save(t.Context(), stopped); err != nil {
				t.Fatal(err)
			}
			var lines []string
			options := ResumeOptions{DriverOptions: agreed()}
			options.Progress = func(line string) { lines = append(lines, line) }
			result, _ := playDaemons(t, s, func() (*Result, error) { return Resume(t.Context(), s.Handle, options) })

			paused := ct.Get[mco.Pool](s, cluster.Pools, "", "worker").Spec.Paused
			said := slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, "pool unpause worker") })
			if inResult := result.Rollout.Pools[0].WasPaused; paused != stays || said != stays || inResult != stays {
				t.Errorf("paused by %s: it is paused: %t, it says so: %t, its result says so: %t", pausedBy, paused, said, inResult)
			}
		})
	}
}
