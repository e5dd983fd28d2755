//go:build linux

package nodes

import (
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/drift"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

func TestAResetThatTheReleaseBeganIsFinishedAndItsSavedFilesComeBack(t *testing.T) {
	c := harness.Use(t, shared)
	c.TakeOver(arrangeReset(true, "--via daemon"), harness.Recording(`"triggered":true`)).Succeeds("carries on from an interrupted reset")
	c.Settle()

	c.On(victim, "echo again >/etc/chrony.conf")
	c.Await(victim, lab.DegradedBy("content mismatch"))
	// The repair sets off an update, during which a revert is refused.
	c.Released("drift --repair --yes --via daemon node/" + victim).Succeeds()
	c.OC("mco drift --revert --yes --via daemon node/" + victim).Succeeds()
	harness.Equal(t, "the file that the release saved", c.On(victim, "cat /etc/chrony.conf"), "again")
	c.Await(victim, lab.DegradedBy("content mismatch"))
	c.OC("mco drift --repair --yes --via daemon node/" + victim).Succeeds()
}

func TestWhatTheReleasesInstallAndRescueLeaveOnANodeOpens(t *testing.T) {
	c := harness.Use(t, shared)
	host := "reset --host " + address(c, victim)
	c.Released("agent install --yes --via daemon node/" + victim).Succeeds()
	old, next := c.Change(true, quietFile, "a\n")
	c.OC("mco "+host+" --dry-run").Succeeds(old, "healthy when the agent was installed")

	file := harness.File(t, "next.json", c.Kubectl("get -o json mc "+next).Succeeds().Out())
	c.Released(host + " --yes --from-file " + file).Succeeds()
	c.OC("mco drift --repair --dry-run --via ssh node/"+victim).Fails("rescued", old, next)

	c.On(victim, "rm /var/lib/oc-mco/rescued.json "+quietFile)
	c.OC("mco agent uninstall --yes --via ssh node/" + victim).Succeeds()
	harness.Equal(t, "left of the install", c.On(victim,
		"ls /usr/local/bin/{oc-mco-agent,openshift-node-reset} /var/lib/oc-mco/healthy-config.json 2>/dev/null || true"), "")
	// The rescue has restarted the kubelet.
	c.Eventually(func() error { return c.OC("mco drift --via daemon node/" + victim).Wait() })
}

func TestAnAdoptionThatTheReleaseBeganIsFinished(t *testing.T) {
	c := harness.Use(t, shared)
	quietChange(c, quietFile, "config\n")
	p := c.TakeOver(func(c harness.Cluster) (string, func()) {
		boots := c.Boots(victim)
		c.On(victim, "echo mine >"+quietFile)
		c.Await(victim, lab.DegradedBy("mismatch"))
		return "drift --yes --via daemon -o json --adopt " + quietFile + " node/" + victim, func() { isDone(c, boots+1) }
	}, harness.Recording(`"rendered":`)).Succeeds("carries on from an interrupted adoption")
	t.Cleanup(func() { c.DeleteConfig(harness.Decode[drift.Adoption](t, p.Out()).MachineConfigs[0]) })
	c.Await("worker-0", lab.DoneOn(c.Target("worker")))
	harness.Equal(t, "the other node's file", c.On("worker-0", "cat "+quietFile), "mine")
}
