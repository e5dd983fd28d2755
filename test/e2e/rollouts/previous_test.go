//go:build unix

package rollouts

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func TestPreviousPassesOverAConfigThatFailedAndWasUndone(t *testing.T) {
	c := use(t)
	good := c.Target("worker")
	c.OC(start+"--gate false -f", change(c, "worker", "failed")).Fails("revision 1")
	c.OC(undo).Succeeds()
	harness.Equal(t, "the target after the undo", c.Target("worker"), good)
	c.OC(start+"--max-unavailable 100% --canary 0 -f", change(c, "worker", "next")).Succeeds()
	c.Settle()
	// A simulated node has no disk, so the plan is refused; its title names the config.
	const reset = "mco reset node/worker-0 --to-config previous --via daemon --dry-run"
	c.OC(reset).Fails("Reset node/worker-0 to " + good)
	c.OC(undo).Succeeds()
	c.Settle()
	c.OC(reset).Fails("nothing records which config", "revision 1, was undone", "revision 3, was undone")
}
