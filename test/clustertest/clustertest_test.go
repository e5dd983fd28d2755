package clustertest

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
)

const record = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: oc-mco}\n"

func TestLiveAndOfflineGiveTheSameSnapshot(t *testing.T) {
	objects := []any{Node("w", "worker", "r", Cordoned), Pool("worker", "r"), Config("r", ""), record}
	for _, handle := range []*cluster.Handle{New(t, objects...).Handle, Offline(t, objects...)} {
		s, err := cluster.Of(handle).Snapshot(t.Context())
		must(t, err)
		if members := s.Members(s.Pool("worker")); len(members) != 1 || !members[0].Spec.Unschedulable || !s.HasConfig("r") {
			t.Errorf("got %+v", s)
		}
	}
}

func TestWritesHonourPreconditionsAndDryRuns(t *testing.T) {
	s, ctx := New(t, Node("w", "worker", "r"), record), t.Context()
	seen := Get[corev1.Node](s, cluster.Nodes, "", "w")
	cordon := func() cluster.Fields { return cluster.Fields{"spec": cluster.Fields{"unschedulable": true}} }
	must(t, s.Cluster.DryRunWriter().Delete(ctx, cluster.Nodes, seen))
	must(t, s.Cluster.DryRunWriter().Patch(ctx, cluster.Nodes, seen, cordon()))
	must(t, s.Cluster.Writer().Patch(ctx, cluster.Nodes, seen, cordon()))
	if err := s.Cluster.Writer().Patch(ctx, cluster.Nodes, seen, cordon()); !apierrors.IsConflict(err) {
		t.Errorf("a stale patch gave %v", err)
	}
	maps := s.Cluster.Core.CoreV1().ConfigMaps(cluster.OwnNamespace)
	_, err := maps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "b"}}, metav1.CreateOptions{})
	must(t, err)
	must(t, maps.Delete(ctx, "a", metav1.DeleteOptions{}))
	must(t, s.Cluster.Authorize(ctx, cluster.DrainPermissions))
	if want := []string{"patch nodes/w", "create configmaps/b", "delete configmaps/a"}; !slices.Equal(s.Writes(), want) {
		t.Errorf("got %v", s.Writes())
	}
	s.Clock.Step(time.Hour)
	if now, user := s.Cluster.Now(), s.Cluster.User(ctx); !now.Equal(Now.Add(time.Hour)) || user != User {
		t.Errorf("it is %s, and we are %s", now, user)
	}
}
