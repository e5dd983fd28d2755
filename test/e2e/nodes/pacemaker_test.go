//go:build linux

package nodes

import (
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func TestAKubeletThatPacemakerRunsIsNeitherEnabledNorStopped(t *testing.T) {
	c := harness.Use(t, shared)
	const node = "master-1"
	config := c.Target("master")
	c.OC("mco agent install --via daemon node/" + node).Succeeds()
	t.Cleanup(func() {
		c.On(node, "rm -r /etc/corosync; systemctl enable --now kubelet")
		c.Settle()
		c.OC("mco agent uninstall --yes --via ssh node/" + node).Succeeds()
	})
	// This is what the etcd operator leaves on a node of a two-node cluster with fencing.
	c.On(node, "mkdir /etc/corosync; touch /etc/corosync/corosync.conf; systemctl disable kubelet")
	const kubelet = "systemctl is-enabled kubelet || true; systemctl show -p InvocationID kubelet"
	before := c.On(node, kubelet)
	harness.Equal(t, "drift", drifted(c, node), "")

	c.On(node, "echo '# mine' >>/etc/systemd/system/kubelet.service")
	c.Await(node, lab.DegradedBy("mismatch"))
	c.OC("mco drift --repair --yes --via daemon node/" + node).Succeeds("write /etc/systemd/system/kubelet.service")
	rescue := "mco reset --yes --to-config " + config + " --host " + address(c, node)
	c.OC(rescue).Fails("pacemaker", "fences", "nothing was changed")
	_, err := c.Shell(c.Ctx(), node, "openshift-node-reset --yes "+config)
	harness.Equal(t, "the console refuses", err != nil && strings.Contains(err.Error(), "fences"), true)
	harness.Equal(t, "the kubelet", c.On(node, kubelet), before)

	c.On(node, "systemctl stop kubelet")
	c.Await(node, notReady)
	c.OC("mco reset --yes node/"+node).Fails("pacemaker", "nothing was changed")
	c.OC(rescue + " --skip-check pacemaker").Succeeds()
	harness.Equal(t, "the kubelet after a rescue", c.On(node, "systemctl is-enabled kubelet || systemctl is-active kubelet"), "disabled\nactive")

	c.Await(node, kube.Ready)
	c.Settle()
	c.Eventually(func() error { return c.OC("mco reset --dry-run --via ssh node/" + node).Wait() })
	c.OC("mco reset --yes --via ssh node/" + node).Succeeds()
	harness.Equal(t, "the kubelet after a reset", c.On(node, "systemctl is-enabled kubelet || true"), "disabled")
}
