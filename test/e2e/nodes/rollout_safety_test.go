//go:build linux

package nodes

import (
	"regexp"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

func TestTheCommandThatAFailedUndoAdvisesFinishesIt(t *testing.T) {
	c := harness.Use(t, shared)
	t.Cleanup(c.ForgetRollouts)
	const key = "/etc/rollout/client.key"
	rolloutOf(c, "--gate false", key, "first\n").Fails("failed gate 1")
	c.Settle()
	c.On("worker-1", "echo renewed >"+key)
	c.Await("worker-1", lab.DegradedBy(key))

	said := c.OC("mco rollout undo --yes --timeout 10m --via daemon").Fails("only working copy", "--skip-check=credentials").Said()
	c.OC("mco rollout undo --dry-run --skip-check=credentials").Succeeds()
	advised := regexp.MustCompile("`oc (mco rollout resume [^`]*)`").FindStringSubmatch(said)
	if advised == nil {
		t.Fatal("no command is advised in:", said)
	}
	c.OC(advised[1] + " --yes --timeout 10m --via daemon").Succeeds("succeeded")
	harness.Equal(t, "cordoned or paused", c.Node("worker-1").Spec.Unschedulable || c.Pool("worker").Spec.Paused, false)
	c.NothingLeft()
}

func TestARestartDrainsTheWorkerOfAOneMasterCluster(t *testing.T) {
	c := harness.Own(t, lab.Options{Masters: 1, Workers: 1, Images: shared.Images})
	runApp(c, "worker-0", true)
	boots := c.Boots("worker-0")
	driver := c.OC("mco rollout restart pool/worker --yes --timeout 10m --via daemon")
	c.AwaitOutput(driver, "held by disruption budget keep-app")
	harness.Equal(t, "boots while it is held", c.Boots("worker-0"), boots)
	harness.Must(t, c.Delete(c.Ctx(), []byte(appBudget)))
	driver.Succeeds("evicted pod apps/app", "succeeded; 1 of 1")
	harness.Equal(t, "boots", c.Boots("worker-0"), boots+1)
}
