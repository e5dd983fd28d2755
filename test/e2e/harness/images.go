//go:build unix

package harness

import (
	"errors"
	"fmt"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// OSConfig reads a MachineOSConfig.
func (c Cluster) OSConfig(name string) *mcfgv1.MachineOSConfig {
	c.T.Helper()
	config, err := c.MCO.MachineOSConfigs().Get(c.Ctx(), name, metav1.GetOptions{})
	Must(c.T, err)
	return config
}

// Image is the one that the operator hands out to the workers.
func (c Cluster) Image() string { return string(c.OSConfig("worker").Status.CurrentImagePullSpec) }

// Layer has the operator take the workers into image mode, all at once, and out again after the test. It returns their image.
func (c Cluster) Layer() string {
	c.T.Helper()
	manifest := []byte(lab.OSConfig("worker", "RUN first"))
	atOnce := func(change func()) {
		Must(c.T, c.PatchPool(c.Ctx(), "worker", `{"spec":{"maxUnavailable":"100%"}}`))
		change()
		c.Settle()
		Must(c.T, c.PatchPool(c.Ctx(), "worker", `{"spec":{"maxUnavailable":null}}`))
	}
	c.T.Cleanup(func() {
		// The real daemon leaves image mode through podman, which the lab lacks. So it needs a lab of its own.
		if c.T.Failed() || (lab.RealOperator() && !c.Simulated) {
			return
		}
		atOnce(func() {
			Must(c.T, c.Delete(c.Ctx(), manifest))
			c.ForgetRollouts()
			c.AwaitWorkersOn("")
			c.Eventually(func() error {
				builds, err := c.MCO.MachineOSBuilds().List(c.Ctx(), metav1.ListOptions{})
				if err == nil && len(builds.Items) > 0 {
					err = errors.New("the builds are still there")
				}
				return err
			})
		})
	})
	atOnce(func() {
		Must(c.T, c.Apply(c.Ctx(), manifest))
		c.Eventually(func() error {
			if c.Image() == "" {
				return errors.New("no image is built")
			}
			return nil
		})
		c.AwaitWorkersOn(c.Image())
	})
	return c.Image()
}

// WorkersOn fails unless every worker is Done with the image, which is "" for none.
func (c Cluster) WorkersOn(image string) error {
	nodes, err := c.Core.CoreV1().Nodes().List(c.Ctx(), metav1.ListOptions{LabelSelector: "!" + kube.NodeRole + "master"})
	if err != nil {
		return err
	}
	for _, node := range nodes.Items {
		if a := node.Annotations; !lab.DoneOn(a[kube.CurrentConfig])(&node) || a[kube.CurrentImage] != image {
			return fmt.Errorf("%s is not Done on image %q: %v", node.Name, image, a)
		}
	}
	return nil
}

// AwaitWorkersOn waits for WorkersOn.
func (c Cluster) AwaitWorkersOn(image string) {
	c.T.Helper()
	c.Eventually(func() error { return c.WorkersOn(image) })
}

// PlayRelease has the stand-in treat images as that release does, and the plugin take the cluster for it, until the test ends.
func (c Cluster) PlayRelease(release string) {
	c.T.Helper()
	const key = kube.Prefix + "release-image-version"
	for _, config := range []string{c.Target("master"), c.Target("worker")} {
		annotate, own := "annotate --overwrite machineconfig "+config+" "+key+"=", c.Config(config).Annotations[key]
		c.Kubectl(annotate + release).Succeeds()
		c.T.Cleanup(func() { c.Kubectl(annotate + own).Succeeds() })
	}
}
