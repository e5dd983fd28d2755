//go:build unix

package simulated

import (
	"fmt"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

// The record is what a series leaves when it is interrupted in the drain of worker-1, which has rebooted since.
func TestASeriesCountsOnlyTheRebootThatItAskedFor(t *testing.T) {
	c := harness.Use(t, shared)
	const nodes = "node/worker-0 node/worker-1"
	name := "series-" + ondisk.Checksum([]byte(nodes + " reapply "))[:16]
	record := fmt.Sprintf(`{"finished":{"worker-0":%q},"newest":"2020-01-01T00:00:00Z","current":"worker-1","currentBootID":"earlier"}`, c.Node("worker-0").Status.NodeInfo.BootID)
	harness.Must(t, c.Apply(c.Ctx(), []byte(`{apiVersion: v1, kind: Namespace, metadata: {name: oc-mco}}`)))
	c.Create(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, data: {record.json: %q},
  metadata: {name: %s, namespace: oc-mco, labels: {oc-mco/format-version: "1", oc-mco/record: series}}}`, record, name))
	// A simulated node has no disk, so the plan is refused for each node that is still to be reset.
	said := c.OC("mco reset --via daemon --dry-run "+nodes).Fails("has already reset worker-0.", "cannot reach worker-1").Said()
	harness.Equal(t, "worker-0 is reset again", strings.Contains(said, "cannot reach worker-0"), false)
}
