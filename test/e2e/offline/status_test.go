//go:build unix

package offline

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/pkg/ops/status"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/fixtures"
)

func squeezed(text string) string { return strings.Join(strings.Fields(text), " ") }

func holds(t *testing.T, p *harness.Process, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(squeezed(p.Out()), text) {
			t.Errorf("no %q in:\n%s", text, p.Out())
		}
	}
}

func TestStatusListsTheWorstFirst(t *testing.T) {
	path := capture(t, rolling(
		annotated("worker-3", "currentConfig", nextConfig, "desiredConfig", nextConfig), annotated("worker-4"), annotated("worker-5"), annotated("worker-6"),
		working("worker-4"), cordoned("worker-4", 9*time.Minute), working("worker-5"), notReady("worker-5", 2*time.Minute),
		draining("worker-6"), cordoned("worker-6", 3*time.Hour), degraded("worker-2", `content mismatch for file \\\"/etc/a\\\"`),
	)...)
	holds(t, run(t, "status pool/worker --offline", path).Succeeds(), "worker [#.........] 1/7 degraded 41174d20 -> 01234567 1 degraded, 3 updating",
		`worker-2 worker degraded - content mismatch for file "/etc/a" worker-5 worker rebooting 2m worker-6 worker draining 3h worker-4 worker updating 9m `+
			"worker-0 worker pending - worker-1 worker pending - worker-3 worker updated")
	result := harness.Decode[status.Result](t, run(t, "status node worker-6 -o json --offline", path).Succeeds().Out())
	harness.Equal(t, "nodes", len(result.Nodes), 1)
	harness.Equal(t, "annotations", result.Nodes[0].State+result.Nodes[0].Current+result.Nodes[0].Desired, "Working"+workerConfig+nextConfig)
	harness.Equal(t, "time", result.Time, captured)
}

func TestStatusOfAHealthyLargeClusterFitsAScreen(t *testing.T) {
	var edits []edit
	for i := range 493 {
		edits = append(edits, annotated(fmt.Sprint("many-", i)))
	}
	path := capture(t, edits...)
	harness.Equal(t, "lines", strings.Count(run(t, "status --offline", path).Succeeds("496/496", "All 500 nodes").Out(), "\n"), 6)
	run(t, "status --all --offline", path).Succeeds("many-492")
}

func TestStatusShowsSpecialNodesForWhatTheyAre(t *testing.T) {
	const arbiter = `node-role.kubernetes.io/infra: null, node-role.kubernetes.io/worker: null, node-role.kubernetes.io/arbiter: ""`
	holds(t, run(t, "status --offline", capture(t,
		edit{name: "win-0", patch: `{apiVersion: v1, kind: Node, metadata: {labels: {kubernetes.io/os: windows, node-role.kubernetes.io/worker: ""}}}`},
		edit{name: "arbiter", like: "infra", patch: "{spec: {nodeSelector: {matchLabels: {" + arbiter + "}}}}"},
		edit{name: "arbiter-0", like: "infra-0", patch: "{metadata: {labels: {" + arbiter + "}}}"},
		annotated("infra-0", "currentImage", "old", "desiredImage", "new"),
	)).Succeeds(), "etcd arbiter", "arbiter-0 arbiter updated", "1 updating, layered image", "win-0 - unmanaged - Windows", "worker [##########] 3/3")
}

func TestStatusCountsFromTheNodes(t *testing.T) {
	// The pool's own status says 23 updated.
	worker := harness.Decode[status.Result](t, run(t, "status -o json --offline", fixtures.Real(t, "cluster-dumps/4.16-drain-blocked")).Succeeds().Out()).Pools[1]
	harness.Equal(t, "counts", [3]int{worker.Total, worker.Updated, worker.Degraded}, [3]int{59, 22, 7})
}
