//go:build unix

package simulated

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func TestRestoreAsksBeforeItRollsOutTheLossOfASource(t *testing.T) {
	c := harness.Use(t, shared)
	config := c.NewPool("sources", lab.FileConfig("50-sources", "sources", "/etc/kept.conf", "kept\n"))
	c.Kubectl("label node worker-0 " + kube.NodeRole + "sources=").Succeeds()
	t.Cleanup(func() {
		c.Kubectl("label node worker-0 " + kube.NodeRole + "sources-").Succeeds()
		c.Await("worker-0", lab.DoneOn(c.Target("worker")))
	})
	c.Await("worker-0", lab.DoneOn(config))
	c.Settle()
	restore := restoreBlind + " --yes --from-file " + harness.File(t, "backup.yaml", c.Kubectl("get mc "+config+" -o yaml").Succeeds().Out())
	harness.Must(t, c.Pause(c.Ctx(), "sources", true))
	c.DeleteConfig("50-sources")
	next, err := c.Rendered(c.Ctx(), "sources", config)
	harness.Must(t, err)
	c.LoseConfig(config)
	harness.Must(t, c.Pause(c.Ctx(), "sources", false))

	c.OC(restore).Fails("lost-sources", "machineconfig/50-sources", "/etc/kept.conf is removed", "nothing was changed")
	c.OC(restore + " --skip-check=lost-sources").Succeeds()
	c.Await("worker-0", lab.DoneOn(next))
}
