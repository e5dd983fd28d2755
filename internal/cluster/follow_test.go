package cluster_test

import (
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

var (
	errForbidden = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))
	errNoRoute   = &net.OpError{Op: "dial", Err: errors.New("connection refused")}
)

func nodesSeen(f *cluster.Follower) string {
	if view := f.View(); view.Snapshot != nil {
		return strings.Join(mco.NodeNames(view.Nodes), " ")
	}
	return "lost"
}

// An informer by itself would pause for a minute after such a long run of failures.
func TestAFollowerCatchesUpWithinSeconds(t *testing.T) {
	for name, test := range map[string]struct {
		// fails is the verb that fails for ten minutes, or "" for all.
		fails  string
		err    error
		during string
	}{
		"the watch is dropped":  {"nothing", nil, "b"},
		"the watch has expired": {"watch", apierrors.NewResourceExpired("too old"), "b"},
		"watching is forbidden": {"watch", errForbidden, "b"},
		"the API is away":       {"", errNoRoute, "lost"},
		"the API only fails":    {"", apierrors.NewServiceUnavailable("starting"), "lost"},
	} {
		synctest.Test(t, func(t *testing.T) {
			server := clustertest.New(t, clustertest.Node("a", "worker", "r"))
			var failing atomic.Bool
			server.Intercept(func(r clustertest.Request) error {
				if failing.Load() && (test.fails == "" || test.fails == r.Verb) {
					return test.err
				}
				return nil
			})
			follower := server.Cluster.Follow(t.Context(), cluster.Fleet...)
			retry.Sleep(t.Context(), time.Minute)
			before := nodesSeen(follower)

			failing.Store(true)
			server.DropWatches()
			server.Remove(cluster.Nodes, "", "a")
			server.Put(clustertest.Node("b", "worker", "r"))
			retry.Sleep(t.Context(), 10*time.Minute)
			during := nodesSeen(follower)

			failing.Store(false)
			server.Put(clustertest.Node("c", "worker", "r"))
			retry.Sleep(t.Context(), 3*time.Second)
			if after := nodesSeen(follower); before != "a" || during != test.during || after != "b c" {
				t.Errorf("%s: it saw %q, then %q, then %q", name, before, during, after)
			}
		})
	}
}

func TestAFollowerOutlastsWatchesThatKeepBreaking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := clustertest.New(t, clustertest.Node("a", "worker", "r"))
		follower := server.Cluster.Follow(t.Context(), cluster.Fleet...)
		for range 300 {
			retry.Sleep(t.Context(), 200*time.Millisecond)
			server.DropWatches()
		}
		server.Put(clustertest.Node("b", "worker", "r"))
		retry.Sleep(t.Context(), 2*time.Second)
		if got := nodesSeen(follower); got != "a b" {
			t.Errorf("it saw %q", got)
		}
	})
}

func TestAHeartbeatIsNoChange(t *testing.T) {
	heartbeat := func(node *corev1.Node) { node.Status.Conditions[0].LastHeartbeatTime = metav1.NewTime(clustertest.Now) }
	for wakes, trait := range map[bool]clustertest.Trait{false: heartbeat, true: clustertest.Cordoned} {
		synctest.Test(t, func(t *testing.T) {
			server := clustertest.New(t, clustertest.Node("a", "worker", "r"))
			follower := server.Cluster.Follow(t.Context(), cluster.Fleet...)
			synctest.Wait()
			<-follower.Changed()
			server.Put(clustertest.Node("a", "worker", "r", trait))
			synctest.Wait()
			if got := len(follower.Changed()) > 0; got != wakes {
				t.Errorf("it woke: %v, want %v", got, wakes)
			}
		})
	}
}

func TestUntilEndsOnARefusalOfNodesOnly(t *testing.T) {
	for resource, wantLooks := range map[string]int{"nodes": 0, "etcds": 1} {
		synctest.Test(t, func(t *testing.T) {
			server, looks := clustertest.New(t), 0
			server.Intercept(func(r clustertest.Request) error {
				if r.Resource == resource {
					return errForbidden
				}
				return nil
			})
			err := server.Cluster.Until(t.Context(), []cluster.Watched{{Kind: cluster.Nodes}, {Kind: cluster.Etcds}}, func(view cluster.View) (bool, error) {
				looks++
				_, err := cluster.Seen[metav1.PartialObjectMetadata](view, cluster.Etcds)
				return true, err
			})
			if !apierrors.IsForbidden(err) || looks != wantLooks {
				t.Errorf("%s: %d looks ended with %v", resource, looks, err)
			}
		})
	}
}
