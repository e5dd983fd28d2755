package preflight

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestLostSources(t *testing.T) {
	pool := clustertest.Pool("worker", "old")
	pool.Status.Configuration.Source = []corev1.ObjectReference{{Name: "00-worker"}, {Name: "50-lost"}}
	pool.Spec.Configuration.Name = "new"
	old := &mco.Config{}
	old.Name = "old"
	old.Spec.Config.Raw = []byte(`{"ignition":{"version":"3.2.0"},"storage":{"files":[{"path":"/etc/a","contents":{"source":"data:,a"}}]}}`)
	for _, test := range []struct {
		exists, nodeIsOn string
		copies           []*mco.Config
		want             string
	}{
		{"other", "old", nil, "machineconfig/50-lost, so worker-0 would lose what that set. "},
		{"other", "old", []*mco.Config{old}, "would lose what that set: file /etc/a is removed"},
		{"other", "new", nil, ""},
		{"old", "old", nil, ""},
	} {
		c := clustertest.New(t, pool, clustertest.Node("worker-0", "worker", test.nodeIsOn),
			clustertest.Config("00-worker", "worker"), clustertest.Config("new", ""), clustertest.Config(test.exists, "")).Cluster
		s, err := c.Snapshot(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		losses, err := ReadLosses(t.Context(), c, s, s.Nodes, test.copies)
		if err != nil {
			t.Fatal(err)
		}
		refuses(t, Restore, "lost-sources", losses, test.want)
	}
}
