//go:build unix

package offline

import (
	"strings"
	"testing"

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

func TestStatusCountsFromTheNodes(t *testing.T) {
	// The pool's own status says 23 updated.
	dump := fixtures.Real(t, "cluster-dumps/4.16-drain-blocked")
	worker := harness.Decode[status.Result](t, run(t, "status -o json --offline", dump).Succeeds().Out()).Pools[1]
	harness.Equal(t, "counts", [3]int{worker.Total, worker.Updated, worker.Degraded}, [3]int{59, 22, 7})
}
