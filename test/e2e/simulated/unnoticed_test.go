//go:build unix

package simulated

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

func TestAConfigIsRestoredWhetherOrNotADaemonHasMissedIt(t *testing.T) {
	c := harness.Use(t, shared)
	old := smallPool(c, "worker-0", "worker-1")
	harness.Must(t, c.Pause(c.Ctx(), "small", true))
	c.Create(lab.FileConfig("70-small", "small", "/etc/a", "a"))
	_, err := c.Rendered(c.Ctx(), "small", old)
	harness.Must(t, err)
	reboots := c.CountReboots()

	c.DeleteConfig(old)
	c.Diagnosed("pool/small", "rendered-config-missing pool-paused", "node/worker-0 node/worker-1", "as soon as its Node changes")
	harness.Must(t, c.Annotate(c.Ctx(), "worker-0", map[string]string{"observer/touched": old}))
	c.Await("worker-0", lab.DegradedBy("not found"))
	c.OC(restoreBlind).Succeeds("may take a minute")
	harness.Equal(t, "Done on return", lab.DoneOn(old)(c.Node("worker-0")) && lab.DoneOn(old)(c.Node("worker-1")), true)
	harness.Equal(t, "reboots", reboots(), "")
}
