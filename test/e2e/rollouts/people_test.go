//go:build unix

package rollouts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

const asColleague = " --as colleague --as-group system:masters "

func TestAColleagueSeesARolloutAndTakesItOver(t *testing.T) {
	c := use(t)
	const gate = "smoke: test -n $OC_MCO_NODE"
	driver, unblock := midway(c, "--gate", gate, "--note", "ticket 4711")
	c.OC("mco status").Succeeds("in rollout 1", "admin started it, and 1 of 4 nodes have passed", "ticket 4711")
	c.OC("mco pool pause worker").Fails("whether or not the pool is paused", "oc mco rollout pause pool/worker")
	c.OC("mco rollout pause"+asColleague+"--note", "a look at the canary").Succeeds()
	c.OC(resume + asColleague).Succeeds()
	c.OC(resume + asColleague).Fails("--take-over")
	c.OC(resume + asColleague + "--take-over").Fails("1 --gate (gate smoke)")

	successor := c.OC(resume+asColleague+"--take-over --gate", gate)
	driver.Fails("another run took over")
	c.AwaitOutput(successor, "held by disruption budget keep")
	harness.Equal(t, "the drain goes on", c.Node("worker-1").Spec.Unschedulable, true)
	unblock()
	successor.Succeeds("succeeded; 4 of 4")
	c.OC("mco rollout status").Succeeds("ticket 4711", "gate smoke", "colleague paused", "a look at the canary")
	var did []string
	for _, action := range status(c).Actions {
		did = append(did, action.User+" "+action.Did)
	}
	harness.Equal(t, "actions", strings.Join(did, ", "), "colleague paused, colleague resumed, colleague resumed as its driver")
	c.NothingLeft()
	c.NothingHeld()
}

func TestAFailedTargetIsRefusedUntilItChanges(t *testing.T) {
	c := use(t)
	old := c.Target("worker")
	harness.Must(t, c.Pause(c.Ctx(), "worker", true))
	harness.Must(t, c.Apply(c.Ctx(), []byte(lab.FileConfig("70-rollout-bad", "worker", "/etc/bad", ""))))
	_, err := c.Rendered(c.Ctx(), "worker", old)
	harness.Must(t, err)
	isRefused := func() {
		t.Helper()
		c.OC("mco status").Succeeds("its target has failed", "failed gate smoke")
		c.OC("mco pool unpause worker --yes").Fails("failed-target", "Fix or withdraw its source")
		c.OC(start + "pool/worker").Fails("failed-target")
	}

	c.OC(start+"pool/worker --gate", "smoke: false").Fails("failed gate smoke")
	c.OC("mco rollout abort").Succeeds()
	isRefused()
	c.OC(undo).Succeeds()
	isRefused()

	findings := c.OC("mco doctor -o json").Findings()
	harness.Equal(t, "findings", harness.IDs(findings), "failed-target old-config-served")
	harness.Equal(t, "doctor advises the failed config", strings.Contains(fmt.Sprint(findings), "pool unpause"), false)
	c.Paste(findings[0])
	c.Eventually(func() error {
		if c.Target("worker") != old {
			return fmt.Errorf("the target is still %s", c.Target("worker"))
		}
		return nil
	})
	c.OC("mco pool unpause worker --yes").Succeeds()
	c.Diagnosed("", "")
}
