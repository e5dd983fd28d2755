package rollout

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	ct "github.com/oc-mco/oc-mco/test/clustertest"
)

func TestARolloutThatEndsWhileADesiredConfigIsOnItsWayCountsThatNodeAsMoved(t *testing.T) {
	for want, meanwhile := range map[state.Phase]func(*testing.T, *ct.Server){
		state.Stopped: func(_ *testing.T, s *ct.Server) {
			s.Put(ct.Node("worker-1", "worker", oldConfig, ct.Degraded("disk full")))
		},
		state.Aborted: func(t *testing.T, s *ct.Server) {
			if _, err := Abort(t.Context(), s.Handle, ControlOptions{ChangeOptions: agreed().ChangeOptions}); err != nil {
				t.Error(err)
			}
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := waitingPool(t)
			var others sync.WaitGroup
			s.Delay = func(r ct.Request) time.Duration {
				if r.Resource != "nodes" || r.DryRun || !bytes.Contains(r.Body, []byte(ondisk.DesiredConfigKey)) {
					return 0
				}
				others.Go(func() { meanwhile(t, s) })
				return 5 * time.Second
			}
			start := StartOptions{DriverOptions: agreed(), Pool: "worker", Strategy: Strategy{Canaries: []string{"worker-0"}}}
			_, err := Start(t.Context(), s.Handle, start)
			others.Wait()
			snapshot, _ := s.Cluster.Snapshot(t.Context())
			records, _ := state.Rollouts.All(snapshot)
			if err == nil || len(records) != 1 || records[0].Phase != want {
				t.Fatalf("%s: got %v and %+v", want, err, records)
			}
			if live := nodeOf(s, "worker-0"); live.Desired() != newConfig || !live.Spec.Unschedulable || records[0].Nodes[0].State == state.Pending {
				t.Errorf("%s: it wants %s, cordoned is %t, and the record has %+v", want, live.Desired(), live.Spec.Unschedulable, records[0].Nodes[0])
			}
			if want == state.Stopped && records[0].Nodes[0].State != state.Moving {
				t.Errorf("the record has %+v", records[0].Nodes[0])
			}
		})
	}
}

func TestAWriteOfTheDriverThatFailsIsMadeAgain(t *testing.T) {
	for _, failing := range []string{ondisk.DesiredConfigKey, state.SparedByKey, state.PendingTaint} {
		synctest.Test(t, func(t *testing.T) {
			s := waitingPool(t, ct.Node("worker-2", "worker", oldConfig))
			// The failures outlast the retries of a single write.
			failures, passed := 0, false
			s.Intercept(func(r ct.Request) error {
				if r.Resource != "nodes" || r.DryRun || !bytes.Contains(r.Body, []byte(failing)) {
					return nil
				} else if failures++; failures <= 12 {
					return apierrors.NewConflict(corev1.Resource("nodes"), r.Name, nil)
				}
				passed = true
				return nil
			})
			start := StartOptions{DriverOptions: agreed(), Pool: "worker", Strategy: Strategy{Canaries: []string{"worker-0"}}}
			result, order := playDaemons(t, s, func() (*Result, error) { return Start(t.Context(), s.Handle, start) })
			if result.Rollout.State != Succeeded || len(order) != 3 || !passed {
				t.Errorf("%s: %s after %q and %d tries", failing, result.Rollout.State, order, failures)
			}
			for _, name := range []string{"worker-0", "worker-1", "worker-2"} {
				if live := nodeOf(s, name); len(live.Spec.Taints) > 0 || bytes.Contains(fmt.Append(nil, live.Annotations), []byte("oc-mco/")) {
					t.Errorf("%s: %s keeps %v and %v", failing, name, live.Spec.Taints, live.Annotations)
				}
			}
		})
	}
}

// A driver whose laptop has slept finds both its Lease and its record changed.
func TestADriverThatMayHaveBeenReplacedHoldsNoNodeUntilItHasStoredItsStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := waitingPool(t)
		began, refused := time.Now(), 0
		s.Intercept(func(r ct.Request) error {
			s.Clock.SetTime(ct.Now.Add(time.Since(began)))
			switch asleep := time.Since(began) > 10*time.Second && refused < 3; {
			case asleep && r.Resource == "leases":
				return errors.New("the network is gone")
			case asleep && r.Resource == "configmaps" && r.Verb == "update" && bytes.Contains(r.Body, []byte(state.Preparing)):
				refused++
				return apierrors.NewConflict(corev1.Resource("configmaps"), r.Name, nil)
			case asleep && r.Name == "worker-1" && r.Verb == "patch":
				t.Errorf("it wrote %s", r.Body)
			}
			return nil
		})
		start := StartOptions{DriverOptions: agreed(), Pool: "worker", Strategy: Strategy{Canaries: []string{"worker-0"}, Soak: 30 * time.Second}}
		if _, order := playDaemons(t, s, func() (*Result, error) { return Start(t.Context(), s.Handle, start) }); refused != 3 || len(order) != 2 {
			t.Errorf("%d steps were refused, and the order was %q", refused, order)
		}
	})
}
