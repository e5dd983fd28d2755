//go:build linux

package nodes

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

const victim = "worker-1"

func TestChaos(t *testing.T) {
	harness.Chaos(t, shared, 1,
		harness.Job{Name: "reset", Steps: 18, Arrange: arrangeReset(true, "")},
		harness.Job{Name: "reset-healthy", Steps: 14, Arrange: arrangeReset(false, "--via daemon")},
		harness.Job{Name: "firstboot", Steps: 14, Arrange: arrangeReset(true, "--via daemon --mode firstboot --skip-check console")},
		harness.Job{Name: "reset-down", Steps: 14, Arrange: arrangeRevival},
		harness.Job{Name: "rollout-armed", Steps: 18, Arrange: arrangeArmedRollout},
		harness.Job{Name: "repair", Steps: 8, Arrange: arrangeRepair},
		harness.Job{Name: "repair-update", Steps: 7, Arrange: arrangeRelease(false)},
		harness.Job{Name: "repair-cordoned", Steps: 7, Arrange: arrangeRelease(true)})
}

// edit returns a check that the config's file is back, with the edit saved, after that many reboots.
func edit(c harness.Cluster, reboots int) func() {
	boots := c.Boots(victim)
	c.On(victim, "rm -rf /var/lib/oc-mco/saved; echo mine >/etc/chrony.conf")
	c.Await(victim, lab.DegradedBy("content mismatch"))
	return func() {
		harness.Equal(c.T, "the file, and the saved edit", c.On(victim, "cat /etc/chrony.conf; sort -u /var/lib/oc-mco/saved/*/files/etc/chrony.conf"),
			chrony+"\nmine")
		isDone(c, boots+reboots)
	}
}

func isDone(c harness.Cluster, boots int) {
	harness.Equal(c.T, "Done", lab.DoneOn(c.Target("worker"))(c.Node(victim)), true)
	harness.Equal(c.T, "boots", c.Boots(victim), boots)
	harness.Equal(c.T, "left on the node", c.On(victim,
		"ls -d "+kube.ForceFile+" /boot/ignition* /var/lib/oc-mco/{journal,rescued}.json 2>/dev/null || true"), "")
}

func arrangeReset(degraded bool, flags string) func(harness.Cluster) (string, func()) {
	return func(c harness.Cluster) (string, func()) {
		c.WatchOver(victim)
		line, boots := "reset --yes --timeout 10m node/"+victim+" "+flags, c.Boots(victim)
		if degraded {
			return line, edit(c, 1)
		}
		return line, func() { isDone(c, boots+1) }
	}
}

func arrangeRevival(c harness.Cluster) (string, func()) {
	line, check := arrangeReset(true, "--via ssh")(c)
	c.On(victim, "systemctl stop kubelet")
	// This spares the wait for the node controller, which would say the same.
	c.Kubectl("patch node "+victim+" --subresource status -p", `{"status":{"conditions":[{"type":"Ready","status":"Unknown"}]}}`).Succeeds()
	return line, check
}

func arrangeRepair(c harness.Cluster) (string, func()) {
	return "drift --repair --yes --timeout 10m node/" + victim, edit(c, 0)
}

// arrangeRelease has the drift hold up an update, at whose end the daemon uncordons the node.
func arrangeRelease(cordoned bool) func(harness.Cluster) (string, func()) {
	return func(c harness.Cluster) (string, func()) {
		old, next := c.Change(true, "/etc/extra.conf", "extra\n")
		check := edit(c, 1)
		if annotate(c, victim, kube.DesiredConfig, next); cordoned {
			c.Kubectl("cordon " + victim).Succeeds()
		}
		return "drift --repair --yes --via daemon --timeout 10m node/" + victim, func() {
			check()
			harness.Equal(c.T, "cordoned", c.Node(victim).Spec.Unschedulable, cordoned)
			c.Revert(old)
			annotate(c, victim, kube.DesiredConfig, old)
			c.Await(victim, lab.DoneOn(old))
			harness.Must(c.T, c.Pause(c.Ctx(), "worker", false))
		}
	}
}

func arrangeArmedRollout(c harness.Cluster) (string, func()) {
	c.T.Cleanup(c.ForgetRollouts)
	file := harness.File(c.T, "change.yaml", lab.FileConfig("70-rollout-quiet", "worker", quietFile, "a: b"))
	return "rollout start --yes --timeout 10m --self-revert all --canary " + victim + " -f " + file, func() {
		for _, node := range []string{"worker-0", victim} {
			harness.Equal(c.T, "the file", c.On(node, "cat "+quietFile), "a: b")
			harness.Equal(c.T, "left of the timer", timerTraces(c, node), "")
		}
	}
}
