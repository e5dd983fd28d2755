//go:build unix

package rollouts

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func TestUndoLeavesAnAdminsCordon(t *testing.T) {
	c := use(t)
	old := c.Target("worker")
	c.OC(start + "--max-unavailable 4 --canary 0 -f " + change(c, "worker", "a")).Succeeds()
	c.Kubectl("cordon worker-0").Succeeds()
	t.Cleanup(func() { c.Kubectl("uncordon worker-0").Succeeds() })
	c.OC("mco rollout undo --yes --timeout 10m --max-unavailable 1").Fails("cordons", "worker-0", "--max-unavailable 2")
	c.OC("mco rollout undo --yes --timeout 10m --max-unavailable 2").Succeeds("worker-0 was cordoned by hand")
	harness.Equal(t, "worker-0 is cordoned", c.Node("worker-0").Spec.Unschedulable, true)
	harness.Equal(t, "worker-1 is cordoned", c.Node("worker-1").Spec.Unschedulable, false)
	isBackOn(c, old)
}
