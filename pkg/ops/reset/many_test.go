package reset

import (
	"fmt"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

func TestASeriesSparesOnlyANodeThatTheOperatorHasUpdatedAndRebooted(t *testing.T) {
	type node struct{ config, state, bootID, ready string }
	const unfinished = `{apiVersion: v1, kind: ConfigMap, data: {record.json: "{}"}, metadata: {name: reset-a, namespace: oc-mco, labels: {oc-mco/format-version: "1"}}}`
	with := func(n node, more string) *cluster.Cluster {
		target, err := ops.OpenFiles([]string{"-"}, strings.NewReader(strings.ReplaceAll(fmt.Sprintf(`{apiVersion: v1, kind: Node,
  metadata: {name: a, annotations: {KEY/currentConfig: %[1]s, KEY/desiredConfig: %[1]s, KEY/state: %s}},
  status: {nodeInfo: {bootID: %s}, conditions: [{type: Ready, status: %q}]}}`, n.config, n.state, n.bootID, n.ready), "KEY", "machineconfiguration.openshift.io")+"\n---\n"+more))
		if err != nil {
			t.Fatal(err)
		}
		return cluster.Of(target)
	}
	updated := node{"next", "Done", "second", "True"}
	for name, c := range map[string]struct {
		plannedOn string
		now       node
		mode      Mode
		record    string
		spared    bool
	}{
		"updated and rebooted":       {"old", updated, Reapply, "", true},
		"only rebooted":              {"next", updated, Reapply, "", false},
		"updated without a reboot":   {"old", node{"next", "Done", "first", "True"}, Reapply, "", false},
		"updated to another config":  {"old", node{"other", "Done", "second", "True"}, Reapply, "", false},
		"Degraded since":             {"old", node{"next", "Degraded", "second", "True"}, Reapply, "", false},
		"NotReady since":             {"old", node{"next", "Done", "second", "Unknown"}, Reapply, "", false},
		"a first boot was asked for": {"old", updated, FirstBoot, "", false},
		"its reset is unfinished":    {"old", updated, Reapply, unfinished, false},
	} {
		planned, err := with(node{c.plannedOn, "Done", "first", "True"}, "").Snapshot(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		s := &series{runner: &runner{cluster: with(c.now, c.record), options: Options{Mode: c.mode}}}
		outcome := Node{Name: "a", Config: "next"}
		if got := s.overtaken(t.Context(), planned, &outcome); got != c.spared {
			t.Errorf("%s: spared is %t", name, got)
		} else if got && (outcome.OldBootID != "first" || outcome.NewBootID != "second") {
			t.Errorf("%s: the outcome is %+v", name, outcome)
		}
	}
}
