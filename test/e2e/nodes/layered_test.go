//go:build linux

package nodes

import (
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/reset"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// The lab builds no layered image, so these tests show that the plugin accepts and finishes what it advises.
// They cannot show whether a real layered daemon reboots.

// markLayered has a Node say that the image which it boots is a layered one.
func markLayered(c harness.Cluster, node string) {
	c.T.Helper()
	image := c.Config(c.Node(node).Annotations[kube.CurrentConfig]).Spec.OSImageURL
	harness.Must(c.T, c.Annotate(c.Ctx(), node, map[string]string{kube.Prefix + "currentImage": image, kube.Prefix + "desiredImage": image}))
}

func TestALayeredNodeThatCannotBeResetIsRepairedOrReplaced(t *testing.T) {
	harness.NeedsStandIn(t, "a real daemon would pull the layered image")
	c := harness.Use(t, shared)
	c.Create(lab.MachineSet("layered", "worker-user-data", 1))
	t.Cleanup(func() { c.DeleteSets("layered") })
	node, config := c.AwaitMachines("layered", 1)[0], c.Target("worker")
	c.Settle()
	markLayered(c, node)
	c.On(node, "echo mine >/etc/chrony.conf")
	c.Await(node, lab.DegradedBy("content mismatch"))
	c.OC("mco reset --yes node/"+node).Fails("not-layered", "drift node/"+node+" --repair", "reset node/"+node+" --mode=replace")

	c.OC("mco drift --repair --yes --via daemon node/" + node).Succeeds()
	harness.Equal(t, "the file", c.On(node, "cat /etc/chrony.conf"), chrony)
	harness.Equal(t, "Done after the repair", lab.DoneOn(config)(c.Node(node)), true)

	replaced := c.OC("mco reset --mode=replace --yes --timeout 10m -o json node/" + node).Succeeds()
	next := harness.Decode[reset.Result](t, replaced.Out()).Nodes[0].ReplacedBy
	harness.Equal(t, "the new node is Done", next != node && lab.DoneOn(config)(c.Node(next)), true)
	c.Kubectl("get node "+node).Exits(1, "not found")
	c.NothingLeft()
}

func TestLayeredNodesGetTheirConfigBackOnceTheirDaemonsHaveRestarted(t *testing.T) {
	harness.NeedsStandIn(t, "a real daemon would pull the layered image")
	c := harness.Use(t, shared)
	const restore, daemons = "mco restore-rendered --yes --via daemon", "-n openshift-machine-config-operator -l k8s-app=machine-config-daemon"
	workers := []string{"worker-0", "worker-1"}
	old, _ := c.Change(true, "/etc/extra.conf", "extra\n")
	// The master pool's target tells the release. The operator leaves its annotations alone while it cannot render that pool.
	c.Create(`{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig,
  metadata: {name: 70-invalid, labels: {machineconfiguration.openshift.io/role: master}}, spec: {config: {ignition: {version: 9.0.0}}}}`)
	c.Kubectl("wait machineconfigpool/master --for condition=RenderDegraded --timeout 90s").Succeeds()
	const releaseKey = kube.Prefix + "release-image-version"
	setRelease, release := "annotate --overwrite machineconfig "+c.Target("master")+" "+releaseKey+"=", c.Config(c.Target("master")).Annotations[releaseKey]
	c.Kubectl(setRelease + "4.18.0").Succeeds()
	t.Cleanup(func() { c.Kubectl(setRelease + release).Succeeds() })
	for _, node := range workers {
		markLayered(c, node)
		t.Cleanup(func() {
			c.Kubectl("annotate node "+node, kube.Prefix+"currentImage-", kube.Prefix+"desiredImage-").Succeeds()
		})
	}
	reboots := c.CountReboots()
	c.LoseConfig(old)
	c.OC(restore).Fails("availability", "delete the daemon's pod")
	harness.Equal(t, "restored", c.Config(old) != nil, false)

	for _, node := range workers {
		before := c.On(node, "echo "+daemonPID)
		c.Kubectl("delete pod " + daemons + " --field-selector spec.nodeName=" + node).Succeeds()
		awaitScript(c, node, "pid="+daemonPID+`; [ -n "$pid" ] && [ "$pid" != `+before+" ]")
	}
	c.Kubectl("wait pod " + daemons + " --for condition=Ready --timeout 90s").Succeeds()
	c.OC(restore + " --skip-check=availability").Succeeds()
	for _, node := range workers {
		harness.Equal(t, node+" is Done", lab.DoneOn(old)(c.Node(node)), true)
	}
	harness.Equal(t, "reboots", reboots(), "")
	c.NothingLeft()
}
