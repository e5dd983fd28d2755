//go:build unix

package rollouts

import (
	"fmt"
	"os"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/rollout"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// stoppedAtTheSecondNode demands that worker-1 was given back, and no further node touched.
func stoppedAtTheSecondNode(c harness.Cluster, state rollout.State, config string) {
	c.T.Helper()
	harness.Equal(c.T, "state", status(c).State, state)
	for _, name := range []string{"worker-1", "worker-2"} {
		node := c.Node(name)
		harness.Equal(c.T, name+" was touched", node.Spec.Unschedulable || node.Annotations[kube.DesiredConfig] != config, false)
	}
	harness.Equal(c.T, "paused", c.Pool("worker").Spec.Paused, true)
}

func setUpgrading(c harness.Cluster, status string) {
	c.Kubectl("patch clusterversion version --subresource status --type json -p",
		`[{"op":"replace","path":"/status/conditions/0/status","value":"`+status+`"}]`).Succeeds()
}

func TestEachInterferenceStopsTheRolloutAndResumeGoesOn(t *testing.T) {
	c := use(t)
	old, other := c.Target("worker"), lab.FileConfig("70-rollout-other", "worker", "/etc/other", "")
	driver, unblock := midway(c)
	stops := func(why string) {
		t.Helper()
		driver.Fails("stopped: "+why, "leaves pool/worker paused")
		stoppedAtTheSecondNode(c, rollout.Stopped, old)
	}
	again := func() {
		t.Helper()
		driver = c.OC(resume)
		c.AwaitOutput(driver, "held by disruption budget keep")
	}

	c.OC(start+"-f "+harness.File(t, "other.yaml", other)).Fails("other-rollout", "revision 1, by admin")
	c.OC(start+"-f "+change(c, "worker", "a")).Fails("rollout driver", "holds lease oc-mco/pool-worker")
	harness.Equal(t, "state after a second driver", status(c).State, rollout.Running)

	setUpgrading(c, "True")
	stops("a cluster upgrade has started")
	c.OC(resume).Fails("the cluster is upgrading")
	setUpgrading(c, "False")

	again()
	harness.Must(t, c.Apply(c.Ctx(), []byte(other)))
	stops("another config was applied")
	c.OC(resume).Fails("same-target", "take that change back")
	c.OC(undo).Fails("old-config", "other sources have changed")
	changed := c.Target("worker")
	c.DeleteConfig("70-rollout-other")
	_, err := c.Rendered(c.Ctx(), "worker", changed)
	harness.Must(t, err)

	again()
	harness.Must(t, c.Pause(c.Ctx(), "worker", false))
	driver.Fails("stopped: someone unpaused pool/worker")
	unblock()
	c.OC(resume).Succeeds()
	harness.Equal(t, "the end", fmt.Sprint(aimedAt(c, "worker"), " ", c.Pool("worker").Spec.Paused), workers+" false")
	c.NothingLeft()
}

func TestADriverOutlastsAnAPIRestartAndYieldsItsLease(t *testing.T) {
	c := use(t)
	old := c.Target("worker")
	driver, unblock := midway(c)
	harness.Must(t, driver.Process.Signal(os.Interrupt))
	driver.Fails("interrupted", "rollout resume")
	stoppedAtTheSecondNode(c, rollout.NoDriver, old)
	c.OC("mco rollout status -w").Exits(1, "its driver has gone")

	driver = c.OC(start + "-f " + change(c, "worker", "a"))
	c.AwaitOutput(driver, "held by disruption budget keep")
	c.Kubectl("patch lease -n oc-mco pool-worker -p", `{"spec":{"holderIdentity":"another","leaseDurationSeconds":1}}`).Succeeds()
	driver.Fails("another run took over")

	driver = c.OC(resume)
	c.AwaitOutput(driver, "held by disruption budget keep")
	harness.Must(t, c.StopAPI(c.Ctx()))
	c.AwaitOutput(driver, "lost the API server")
	harness.Must(t, c.StartAPI(c.Ctx()))
	unblock()
	driver.Succeeds("Revision 1: succeeded; 4 of 4")
}

func TestAKilledDriverIsTakenOverOnlyWithItsGates(t *testing.T) {
	c := use(t)
	log := harness.File(t, "log", "")
	gate := "echo $OC_MCO_NODE >>" + log
	driver, unblock := midway(c, "--gate", gate)
	harness.Must(t, driver.Process.Kill())
	driver.Exits(-1)
	unblock()
	c.OC(resume).Fails("gates", "give the same ones again")
	// Another workstation cannot see that the driver has died, and waits its Lease out.
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	c.OC(start+"-f "+change(c, "worker", "a")+" --gate", gate).Succeeds("takes over", "to see if that is alive")
	gated, err := os.ReadFile(log)
	harness.Must(t, err)
	harness.Equal(t, "the gate's runs", string(gated), "worker-0\nworker-1\nworker-2\nworker-3\n")
	c.NothingLeft()
}

func TestAFailedGateOperatorOrDrainStopsFurtherNodes(t *testing.T) {
	c := use(t)
	old := c.Target("worker")
	c.Create(`{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: dns}, spec: {}}`)
	degrade := func(status string) string {
		return `kubectl patch co dns --subresource status --type merge -p ` +
			`'{"status":{"conditions":[{"type":"Degraded","status":"` + status + `","lastTransitionTime":"2026-01-01T00:00:00Z"}]}}'`
	}
	c.OC(start+inOrder+"-f "+change(c, "worker", "a")+" --gate true --gate", "echo no route; exit 3").Fails("worker-0: gate 2: no route",
		"worker-0 failed gate 2: exit status 3")
	stoppedAtTheSecondNode(c, rollout.Failed, old)
	c.OC("mco rollout status").Exits(1, "failed gate 2")
	c.OC(start + "-f " + change(c, "worker", "a")).Fails("revision 1 is unfinished")

	harness.Start(t, c.Env(), "sh", "-c", degrade("True")).Succeeds()
	c.OC(resume + "--skip-check gates --node-timeout 1s").Fails("worker-0 has not passed within 1s: clusteroperator/dns has become Degraded")
	stoppedAtTheSecondNode(c, rollout.Failed, old)
	harness.Start(t, c.Env(), "sh", "-c", degrade("False")).Succeeds()

	blockDrain(c)
	c.OC(resume+"--node-timeout 3s").Fails("worker-1 was not drained within 3s", "held by disruption budget keep")
	stoppedAtTheSecondNode(c, rollout.Failed, old)
	c.OC(undo).Succeeds()
	harness.Equal(t, "the end", fmt.Sprint(c.Target("worker"), " ", aimedAt(c, "worker"), " ", c.Pool("worker").Spec.Paused), old+" "+workers+" false")
}
