//go:build linux

package nodes

import (
	"fmt"
	"strings"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/daemon"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// These tests use no plugin. They pass with the stand-in and with the real operator, and so hold the one to the other.

func TestLabDaemonRollsBackAndRetriesUnseen(t *testing.T) {
	c := harness.Use(t, shared)
	const node, file = "worker-1", "/etc/attempt.conf"
	old, next := c.ChangePool("worker", true, lab.FileConfig("70-change", "worker", file, "new\n")+"  kernelArguments: [attempt=1]\n")
	onDisk := func() string {
		return c.On(node, "grep -o 'rendered-worker-[0-9a-f]*' "+kube.CurrentConfigFile+" | head -1")
	}
	c.On(node, "touch "+daemon.OSStepFails)
	annotate(c, node, kube.DesiredConfig, next)
	c.Await(node, lab.DegradedBy("error running rpm-ostree kargs"))
	c.Eventually(func() error {
		for _, condition := range c.Pool("worker").Status.Conditions {
			if condition.Type == mcfgv1.MachineConfigPoolNodeDegraded && strings.Count(condition.Message, "Node "+node+" is reporting") == 2 {
				return nil
			}
		}
		return fmt.Errorf("NodeDegraded does not quote %s twice", node)
	})

	c.On(node, "touch "+daemon.OSStepWaits)
	awaitScript(c, node, "test -e "+daemon.OSStepRuns+" -a -e "+file)
	harness.Equal(t, "during a retry, the old reason stands", lab.DegradedBy("error running rpm-ostree kargs")(c.Node(node)), true)
	harness.Equal(t, "during a retry, currentconfig", onDisk(), old)

	annotate(c, node, kube.DesiredConfig, old)
	c.On(node, "rm "+daemon.OSStepWaits)
	c.Await(node, lab.DoneOn(old))
	c.On(node, "rm "+daemon.OSStepFails)
	harness.Equal(t, "the new file outlives the rollback", exists(c, node, file), false)
	harness.Equal(t, "currentconfig", onDisk(), old)
}

func TestLabDaemonLeavesUnitsDisabledWhenOneCannotBeEnabled(t *testing.T) {
	c := harness.Use(t, shared)
	const node = "worker-1"
	config, boots := c.Target("worker"), c.Boots(node)
	// A broken link in the place of one that enable makes would be replaced, but a folder is not.
	const inTheWay = "/etc/systemd/system/multi-user.target.wants/node-setup.service"
	c.On(node, "systemctl disable crio.service node-setup.service; mkdir -p "+inTheWay+"/in-the-way; touch "+kube.ForceFile)
	t.Cleanup(func() { c.On(node, "rm -r "+inTheWay+"; systemctl enable kubelet.service node-setup.service") })
	annotate(c, node, kube.State, "Degraded")

	awaitScript(c, node, "test ! -e "+kube.ForceFile)
	c.Await(node, lab.DoneOn(config))
	harness.Equal(t, "reboots", c.Boots(node)-boots, 0)
	harness.Equal(t, "a unit with only a drop-in follows its preset", c.On(node, "systemctl is-enabled crio.service"), "enabled")
	harness.Equal(t, "a node is Done although", c.On(node, "systemctl is-enabled node-setup.service || true"), "disabled")
}

func awaitScript(c harness.Cluster, node, script string) {
	c.T.Helper()
	c.Eventually(func() error {
		_, err := c.Shell(c.Ctx(), node, script)
		return err
	})
}
