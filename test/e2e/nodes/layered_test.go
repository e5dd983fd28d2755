//go:build linux

package nodes

import (
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/drift"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/daemon"
	"github.com/oc-mco/oc-mco/test/lab/kube"
	"github.com/oc-mco/oc-mco/test/lab/operator"
)

// markLayered has a node of a paused pool take the image that it boots for a layered one, without the two reboots of a real one.
func markLayered(c harness.Cluster, node string) {
	c.T.Helper()
	setImage := func(image string, annotations ...string) {
		// The daemon must not see the disk and the Node disagree.
		c.On(node, "kill -STOP "+daemonPID+"; printf %s '"+image+"' >"+kube.CurrentImageFile)
		c.Kubectl("annotate --overwrite node "+node, annotations...).Succeeds()
		c.On(node, "kill -CONT "+daemonPID)
	}
	image := c.Config(c.Node(node).Annotations[kube.CurrentConfig]).Spec.OSImageURL
	setImage(image, kube.CurrentImage+"="+image, kube.DesiredImage+"="+image)
	c.T.Cleanup(func() { setImage("", kube.CurrentImage+"-", kube.DesiredImage+"-") })
}

func bootedImage(c harness.Cluster, node string) string {
	c.T.Helper()
	return c.On(node, "rpm-ostree status | sed -n 's/^. ostree-unverified-registry://p'")
}

func TestALayeredNodeIsResetAndRevertsItself(t *testing.T) {
	var c harness.Cluster
	if lab.RealOperator() {
		c = harness.Own(t, shared.Options)
	} else {
		c = harness.Use(t, shared)
	}
	const node, start = victim, "mco rollout start --yes --timeout 20m --canary " + victim
	image, config, boots := c.Layer(), c.Target("worker"), c.Boots(node)
	isWell := func(reboots int) {
		t.Helper()
		harness.Must(t, c.WorkersOn(image))
		harness.Equal(t, "the image, booted and on disk", bootedImage(c, node)+" "+c.On(node, "cat "+kube.CurrentImageFile), image+" "+image)
		harness.Equal(t, "reboots", c.Boots(node)-boots, reboots)
		boots += reboots
	}
	undo := func(reboots int) {
		t.Helper()
		c.OC("mco rollout undo --yes --timeout 10m").Succeeds()
		isWell(reboots)
		harness.Equal(t, "the operator's image", c.Image(), image)
		harness.Equal(t, "paused", c.Pool("worker").Spec.Paused, false)
	}
	containerfile := func(step string) string { return " -f " + harness.File(t, "image.yaml", lab.OSConfig("worker", step)) }

	c.OC("mco agent install --yes --via daemon node/" + node).Succeeds()
	c.On(node, "echo mine >/etc/chrony.conf")
	c.Await(node, lab.DegradedBy("content mismatch"))
	c.OC("mco reset --yes --via daemon --mode=firstboot node/"+node).Fails("not-layered", "stock OS")
	c.OC("mco reset --yes --via daemon --timeout 10m node/" + node).Succeeds("Its layered image is " + image)
	isWell(1)
	c.OC("mco drift --via daemon node/" + node).Succeeds()
	c.Settle()

	c.On(node, "systemctl stop kubelet")
	c.OC("mco reset --yes --host " + address(c, node)).Succeeds("keeps its layered image")
	c.OC("mco agent uninstall --yes --via ssh node/" + node).Succeeds()
	c.Settle()
	c.OC("mco rollout restart pool/worker --yes --timeout 10m --via ssh --canary 0 --batch 100% --max-unavailable 100%").Succeeds()
	isWell(1)

	c.OC(start+" --self-revert=off"+containerfile("RUN bad"), "--gate", `test "$OC_MCO_IMAGE" = `+image).Fails(node + " failed gate 1")
	harness.Equal(t, "the canary's image", bootedImage(c, node), c.Image())
	undo(2)
	c.Settle()

	// No other image starts this node's kubelet.
	const dropIn = "/etc/systemd/system/kubelet.service.d/98-only-this-image.conf"
	c.On(node, "mkdir -p $(dirname "+dropIn+"); printf '[Service]\\nExecStartPre=/bin/grep -q "+image+" "+daemon.BootedDeploymentFile+"\\n' >"+dropIn)
	c.OC(start + " --self-revert-after 10s" + containerfile("RUN second")).Fails("reverted itself to " + config + " with image")
	c.Await(node, lab.DoneOn(config))
	awaitNoTimer(c)
	// One into the bad image, one into the old deployment, and one with the old files.
	undo(3)
	c.On(node, "rm "+dropIn)

	// A simulated lab shows these of the stand-in, in less time.
	if lab.RealOperator() {
		c.OC(start + containerfile(operator.FailingStep)).Fails("pool/worker has no image")
		undo(0)
		c.OC(start + containerfile("RUN good")).Succeeds()
		harness.Equal(t, "the same image", c.Image() == image, false)
		image = c.Image()
	} else {
		// The real operator plays a release on which this is refused.
		adoptsAnEdit(c)
	}
	isWell(1)
	c.NothingLeft()
}

func adoptsAnEdit(c harness.Cluster) {
	c.T.Helper()
	quietChange(c, quietFile, "config\n")
	c.On(victim, "echo mine >"+quietFile)
	c.Await(victim, lab.DegradedBy("mismatch"))
	adopted := c.OC("mco drift --yes --via daemon -o json --timeout 10m --adopt " + quietFile + " node/" + victim).Succeeds("keep the image")
	c.T.Cleanup(func() { c.DeleteConfig(harness.Decode[drift.Adoption](c.T, adopted.Out()).MachineConfigs[0]) })
	for _, node := range []string{"worker-0", "worker-1"} {
		c.Await(node, lab.DoneOn(c.Target("worker")))
		harness.Equal(c.T, "the file on "+node, c.On(node, "cat "+quietFile), "mine")
	}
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
