//go:build unix

package rollouts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func TestChaos(t *testing.T) {
	harness.Chaos(t, shared, 1, harness.Job{Name: "rollout", Steps: 40, Arrange: arrangeRolloutWithNews},
		harness.Job{Name: "undo", Steps: 16, Arrange: arrangeUndo})
}

// hurry lets the operator take a change back on all workers at once, after the test.
func hurry(c harness.Cluster) {
	harness.Must(c.T, c.PatchPool(c.Ctx(), "worker", `{"spec":{"maxUnavailable":4}}`))
	c.T.Cleanup(func() {
		c.ForgetRollouts()
		c.Settle()
		harness.Must(c.T, c.PatchPool(c.Ctx(), "worker", `{"spec":{"maxUnavailable":null}}`))
	})
}

func arrangeRollout(c harness.Cluster) (string, func()) {
	hurry(c)
	c.WatchOver("worker-1")
	old, reboots := c.Target("worker"), c.CountReboots()
	return strings.TrimPrefix(start, "mco ") + "-f " + change(c, "worker", "a"), func() {
		harness.Equal(c.T, "moved", c.Target("worker") != old && aimedAt(c, "worker") == workers, true)
		harness.Equal(c.T, "reboots", reboots(), workers)
		last := status(c)
		harness.Equal(c.T, "the last revision", fmt.Sprint(last.Revision, last.State), "1succeeded")
	}
}

func arrangeRolloutWithNews(c harness.Cluster) (string, func()) {
	line, check := arrangeRollout(c)
	return line + " --webhook-file " + c.NewWebhook(nil).File, check
}

func arrangeUndo(c harness.Cluster) (string, func()) {
	hurry(c)
	old := c.Target("worker")
	c.OC(start + "--canary 0 -f " + change(c, "worker", "a")).Succeeds()
	reboots := c.CountReboots()
	return strings.TrimPrefix(undo, "mco "), func() {
		isBackOn(c, old)
		harness.Equal(c.T, "reboots", reboots(), workers)
		last := status(c)
		harness.Equal(c.T, "the last revision", fmt.Sprint(last.Revision, last.State), "2succeeded")
	}
}
