//go:build unix

package pools

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// The parts share one pool, since to layer it takes two reboots.
func TestTheEverydayJobsOfALayeredPool(t *testing.T) {
	whole := harness.Use(t, shared)
	arguments := func(list string) []byte {
		return []byte(`{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig,
  metadata: {name: 70-layered, labels: {` + kube.Role + `: worker}}, spec: {kernelArguments: [` + list + `]}}`)
	}
	// With no argument, this renders nothing new.
	whole.Create(string(arguments("")))
	whole.Kubectl("wait machineconfigpool/worker --timeout 90s --for",
		`jsonpath={.status.configuration.source[?(@.name=="70-layered")].name}=70-layered`).Succeeds()
	image, config := whole.Layer(), whole.Target("worker")
	part := func(name string, run func(c harness.Cluster)) {
		if !t.Run(name, func(t *testing.T) { run(harness.Cluster{Lab: whole.Lab, T: t}) }) {
			t.FailNow()
		}
	}
	isBack := func(c harness.Cluster) {
		c.T.Helper()
		c.Await("worker-0", lab.DoneOn(config))
		c.AwaitWorkersOn(image)
		harness.Equal(c.T, "the operator's image", c.Image(), image)
		harness.Equal(c.T, "paused", c.Pool("worker").Spec.Paused, false)
		c.Settle()
	}
	// Only worker-0 gets a change that needs an image. Its cordon then keeps the operator from the others.
	reachOneNode := func(c harness.Cluster, change func()) {
		old, oldImage := c.Target("worker"), c.Image()
		harness.Must(c.T, c.Pause(c.Ctx(), "worker", true))
		change()
		next, err := c.Rendered(c.Ctx(), "worker", old)
		harness.Must(c.T, err)
		c.Eventually(func() error {
			if c.Image() == oldImage {
				return errors.New("no image is built")
			}
			return nil
		})
		harness.Must(c.T, c.Annotate(c.Ctx(), "worker-0", map[string]string{kube.DesiredConfig: next, kube.DesiredImage: c.Image()}))
		c.Await("worker-0", lab.DoneOn(next))
		c.Settle()
		c.Kubectl("cordon worker-0").Succeeds()
		harness.Must(c.T, c.Pause(c.Ctx(), "worker", false))
	}
	part("an undo of a change without a record", func(c harness.Cluster) {
		reachOneNode(c, func() { harness.Must(c.T, c.Apply(c.Ctx(), arguments("bad=yes"))) })
		reboots := c.CountReboots()
		c.OC("mco rollout undo --yes --timeout 10m -f " + harness.File(c.T, "good.yaml", string(arguments("")))).Succeeds("goes back to the image " + image)
		c.Kubectl("uncordon worker-0").Succeeds()
		isBack(c)
		harness.Equal(c.T, "reboots", reboots(), "worker-0")
	})
	part("a restore spares the nodes that have their image", func(c harness.Cluster) {
		backup := filepath.Join(c.T.TempDir(), "backup.tar.gz")
		c.OC("mco backup " + backup).Succeeds()
		reachOneNode(c, func() { harness.Must(c.T, c.Apply(c.Ctx(), arguments("other=yes"))) })
		reboots := c.CountReboots()
		c.OC("mco restore mc/70-layered --yes --from-file "+backup+c.As("change")).Succeeds("left alone: worker-1, worker-2", "Wait for the image")
		c.Kubectl("uncordon worker-0").Succeeds()
		isBack(c)
		harness.Equal(c.T, "reboots", reboots(), "worker-0")
	})
	part("a node leaves image mode with its pool, and comes back", func(c harness.Cluster) {
		plain := c.NewPool("plain")
		c.OC("mco pool add-node plain worker-0 --yes --timeout 10m").Succeeds("leaves image mode", "Will reboot")
		harness.Equal(c.T, "its state", c.Node("worker-0").Annotations[kube.CurrentConfig]+c.Node("worker-0").Annotations[kube.CurrentImage], plain)
		c.OC("mco pool remove-node plain worker-0 --yes --timeout 10m").Succeeds("with image", "Will reboot")
		harness.Must(c.T, c.WorkersOn(image))
	})
}
