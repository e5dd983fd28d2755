//go:build unix

package rollouts

import (
	"errors"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/pkg/ops/prune"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
	"github.com/oc-mco/oc-mco/test/lab/operator"
)

const together = " --self-revert=off --batch 100% --max-unavailable 100% "

func containerfile(c harness.Cluster, step string) string {
	return " -f " + harness.File(c.T, "image.yaml", lab.OSConfig("worker", step))
}

func restsOn(c harness.Cluster, image string) {
	c.T.Helper()
	harness.Must(c.T, c.WorkersOn(image))
	harness.Equal(c.T, "the operator's image", c.Image(), image)
	harness.Equal(c.T, "paused", c.Pool("worker").Spec.Paused, false)
	c.Settle()
}

// Each part starts from where the one before has left the pool, since to layer it takes two reboots.
func TestALayeredPool(t *testing.T) {
	whole := use(t)
	first, config := whole.Layer(), whole.Target("worker")
	part := func(name string, run func(c harness.Cluster)) {
		if !t.Run(name, func(t *testing.T) { run(in(whole, t)) }) {
			t.FailNow()
		}
	}
	part("a failed build moves no node", func(c harness.Cluster) {
		reboots := c.CountReboots()
		c.OC(start+containerfile(c, operator.FailingStep)).Fails("revision 1 failed: pool/worker has no image", "has failed", "image-build-failed")
		c.OC("mco status").Succeeds("degraded", "The target of pool/worker has failed")
		c.OC("mco pool unpause worker --yes").Fails("failed-target")
		c.OC(undo).Succeeds()
		restsOn(c, first)
		harness.Equal(c.T, "reboots", reboots(), "")
	})
	part("a file keeps the image", func(c harness.Cluster) {
		reboots := c.CountReboots()
		quiet := harness.File(c.T, "quiet.yaml", lab.FileConfig("70-rollout-quiet", "worker", "/etc/nmstate/openshift/lab.yml", "a"))
		c.OC(start+containerfile(c, "RUN both")+" -f "+quiet).Fails("builds", "one after the other")
		c.OC(start+together+"--canary 0 -f "+quiet).Succeeds("keeps its image", "no disruption")
		harness.Equal(c.T, "on the new config", aimedAt(c, "worker"), workers)
		restsOn(c, first)
		c.OC(undo + "--batch 100%").Succeeds()
		restsOn(c, first)
		harness.Equal(c.T, "the target, and reboots", c.Target("worker")+reboots(), config)
	})
	part("a canary fails on an image that a kernel argument needs", func(c harness.Cluster) {
		arguments := harness.File(c.T, "arguments.yaml", `{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig,
  metadata: {name: 70-rollout-arguments, labels: {`+kube.Role+`: worker}}, spec: {kernelArguments: [bad=yes]}}`)
		reboots := c.CountReboots()
		c.OC(start+together+"--canary worker-0 -f "+arguments, "--gate", `test "$OC_MCO_IMAGE" = `+first).Fails("build an image", "worker-0 failed gate 1")
		// The builder misses the way back, unless the node controller or the undo wakes it.
		c.OC(undo).Succeeds("goes back to the image " + first)
		restsOn(c, first)
		harness.Equal(c.T, "reboots", reboots(), "worker-0 worker-0")
	})
	part("a new Containerfile goes to a canary first", func(c harness.Cluster) {
		if !lab.RealOperator() {
			c.PlayRelease("4.18.0")
		}
		c.Kubectl("annotate machineosconfig worker " + operator.BuildsWait + "=").Succeeds()
		driver := c.OC(start + together + "--manual --canary worker-1" + containerfile(c, "RUN second"))
		c.AwaitOutput(driver, "is building")
		c.OC("mco status").Succeeds("is building", "0/4")
		harness.Must(c.T, c.WorkersOn(first))
		c.Kubectl("annotate machineosconfig worker " + operator.BuildsWait + "-").Succeeds()
		c.AwaitOutput(driver, "the canaries have passed")
		harness.Equal(c.T, "the images of the canary and another node",
			c.Node("worker-1").Annotations[kube.CurrentImage]+" "+c.Node("worker-0").Annotations[kube.DesiredImage], c.Image()+" "+first)
		c.OC("mco rollout promote").Succeeds()
		driver.Succeeds()
		harness.Must(c.T, c.WorkersOn(c.Image()))
		harness.Equal(c.T, "a new image under the same config", c.Image() != first && c.Target("worker") == config, true)
		c.OC("mco history pool/worker --api-only").Succeeds("has succeeded: " + c.Image())
	})
	part("the old build stays while a record needs it", func(c harness.Cluster) {
		const pruneAll = "mco prune --builds --keep 0 --yes -o json --older-than 0s --backup "
		old := buildsOf(c, first)
		kept := harness.Decode[prune.Result](c.T, c.OC(pruneAll+c.T.TempDir()+"/a.tar.gz").Succeeds("needs its image").Out())
		harness.Equal(c.T, "deleted builds", len(kept.DeletedBuilds), 0)
		c.OC("mco protect --yes").Succeeds()
		c.T.Cleanup(func() { c.OC("mco protect --remove --yes").Succeeds("oc-mco-build-of-record") })
		c.Eventually(func() error {
			if err := c.MCO.MachineOSBuilds().Delete(c.Ctx(), old[0], metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}); err == nil {
				return errors.New("the build may be deleted")
			}
			return nil
		})
		c.Kubectl("delete machineosbuild "+old[0]).Exits(1, "is in use by the record rollout-")
	})
	part("an undo whose build is gone leaves the pool paused", func(c harness.Cluster) {
		c.Kubectl("delete machineosbuild " + strings.Join(buildsOf(c, first), " ")).Succeeds()
		c.OC(undo).Fails("images-exist")
		c.OC(undo + "--batch 100% --skip-check images-exist").Succeeds("pool/worker stays paused, since the operator builds the old image anew")
		// The undo has put back the annotation too.
		c.Kubectl("annotate machineosconfig worker " + operator.BuildsWait + "-").Succeeds()
		c.Eventually(func() error {
			if built := c.OSConfig("worker"); built.Status.MachineOSBuild.Name != built.Annotations[kube.CurrentBuild] {
				return errors.New("the new image is not built")
			}
			return nil
		})
		harness.Must(c.T, c.WorkersOn(first))
		harness.Equal(c.T, "paused, with another image", c.Pool("worker").Spec.Paused && c.Image() != first, true)
		c.OC("mco rollout start pool/worker --dry-run").Succeeds("Will drain and reboot: ")
		c.Kubectl("delete configmaps -n oc-mco -l oc-mco/record=rollout").Succeeds()
		c.OC("mco prune --builds --keep 0 --yes --backup " + c.T.TempDir() + "/a.tar.gz").Succeeds("Deleted 2 builds, and kept 1")
	})
}

func buildsOf(c harness.Cluster, image string) (names []string) {
	builds, err := c.MCO.MachineOSBuilds().List(c.Ctx(), metav1.ListOptions{})
	harness.Must(c.T, err)
	for _, build := range builds.Items {
		if string(build.Status.DigestedImagePushSpec) == image {
			names = append(names, build.Name)
		}
	}
	return names
}
