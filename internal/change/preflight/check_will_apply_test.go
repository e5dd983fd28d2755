package preflight

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

// updateTo is the facts of a node's update to a config with this Ignition.
func updateTo(t *testing.T, ignition string) Configs {
	next := clustertest.Config("rendered-worker-2", "")
	next.Spec.Config.Raw = []byte(`{"ignition": {"version": "3.2.0"}, ` + ignition + `}`)
	old := clustertest.Config("rendered-worker-1", "")
	old.Spec.Config.Raw = []byte(`{"ignition": {"version": "3.2.0"}}`)
	c := clustertest.New(t, old, next, clustertest.Node("a", "worker", old.Name)).Cluster
	s, err := c.Snapshot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return ReadConfigs(t.Context(), c, s, map[string][]mco.Node{next.Name: s.Nodes})
}

func TestWillApply(t *testing.T) {
	for ignition, want := range map[string]string{
		`"storage": {"files": [{"path": "/etc/a", "contents": {"source": "data:,a"}}]}`:     "",
		`"storage": {"files": [{"path": "/usr/bin/a", "contents": {"source": "data:,a"}}]}`: "/usr/bin/a is read-only",
		`"storage": {"disks": [{"device": "/dev/sdb"}]}`:                                    "only a first boot can do",
	} {
		refuses(t, Rollout, "will-apply", updateTo(t, ignition), want)
	}
}

func TestATargetThatCannotBeReadDoesNotPass(t *testing.T) {
	s := &mco.Snapshot{}
	s.Captured.Configs = true
	unread := ReadConfigs(t.Context(), nil, s, map[string][]mco.Node{"rendered-worker-2": nil})
	refuses(t, Rollout, "will-apply", unread, "rendered-worker-2 is missing")
	refuses(t, Rollout, "keys-parse", unread, "rendered-worker-2 is missing")
}
