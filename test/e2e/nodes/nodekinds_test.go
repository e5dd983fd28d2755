//go:build linux

package nodes

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

const operatorKey = "machineconfiguration.openshift.io/"

func TestARepairCountsTheRebootOfALayeredNode(t *testing.T) {
	c := harness.Use(t, shared)
	const node, repair = "worker-1", "mco drift node/worker-1 --repair --via daemon "
	// The operator keeps the annotations of a pool's target as it rendered them.
	config, _ := c.Change(true, quietFile, "a\n")
	release, image := c.Config(config).Annotations[operatorKey+"release-image-version"], c.Config(config).Spec.OSImageURL
	renderedBy := func(release string) {
		c.Kubectl("annotate --overwrite machineconfig " + config + " " + operatorKey + "release-image-version=" + release).Succeeds()
	}
	c.On(node, "echo mine >/etc/chrony.conf")
	c.Await(node, lab.DegradedBy("content mismatch"))
	c.Kubectl("annotate --overwrite node " + node + " " + operatorKey + "currentImage=" + image + " " + operatorKey + "desiredImage=" + image).Succeeds()
	c.OC(repair + "--dry-run").Succeeds("No node drains or reboots")

	renderedBy("4.18.0")
	c.OC(repair+"--dry-run").Succeeds("is layered, so its daemon drains and reboots it", "Drain "+node)
	c.Kubectl("cordon worker-0").Succeeds()
	c.OC(repair+"--yes").Fails("availability", "worker-0 is cordoned")
	harness.Equal(t, "the edit", c.On(node, "cat /etc/chrony.conf"), "mine")

	c.Kubectl("uncordon worker-0").Succeeds()
	renderedBy(release)
	c.Kubectl("annotate node " + node + " " + operatorKey + "currentImage- " + operatorKey + "desiredImage-").Succeeds()
	c.OC(repair + "--yes").Succeeds()
}

func TestARHELWorkerNeedsNoKernelArguments(t *testing.T) {
	c := harness.Use(t, shared)
	const node, drift, reset = "worker-0", "mco drift node/worker-0 --via daemon", "mco reset node/worker-0 --via daemon --dry-run"
	onCoreOS := func(want bool) func(*corev1.Node) bool {
		return func(n *corev1.Node) bool { return strings.Contains(n.Status.NodeInfo.OSImage, "CoreOS") == want }
	}
	c.On(node, "cat /proc/cmdline >/run/cmdline; echo quiet >/proc/cmdline")
	c.OC(drift).Exits(1, "kernel-arguments")
	c.OC(reset).Fails("os-state", "booted without the kernel arguments")

	c.On(node, `echo 'PRETTY_NAME="Red Hat Enterprise Linux 8.10 (Ootpa)"' >/run/os-release; mount --bind /run/os-release /etc/os-release`)
	c.Await(node, onCoreOS(false))
	c.OC(drift).Succeeds("1 clean")
	c.OC(reset).Succeeds()

	c.On(node, "umount -l /etc/os-release; cat /run/cmdline >/proc/cmdline")
	c.Await(node, onCoreOS(true))
}

func TestAFirstBootIsRefusedWhereItWouldMistakeTheDisk(t *testing.T) {
	c := harness.Use(t, shared)
	const node, reset = "worker-1", "mco reset node/worker-1 --mode firstboot --via ssh --dry-run"
	// A node has no disk, so this describes one: 10 GiB, of which the root partition takes the first 4.
	c.On(node, `mount -t tmpfs tmpfs /sys/dev/block; cd /sys/dev/block; mkdir -p sda/sda4; ln -s sda/sda4 $(findmnt -rno MAJ:MIN -T /sysroot | tail -n1)
		echo 20971520 >sda/size; echo 0 >sda/sda4/start; echo 8388608 >sda/sda4/size
		mount --bind /var/usrlocal /var/usrlocal`)
	c.OC(reset).Fails("firstboot-disk", "the 6144 MiB that are free", "/var/usrlocal is a file system of its own")
	c.On(node, "umount -l /var/usrlocal; echo 20971487 >/sys/dev/block/sda/sda4/size")
	c.OC(reset).Succeeds()
	c.On(node, "umount -l /sys/dev/block")
}
