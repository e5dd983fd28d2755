//go:build linux

package nodes

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab/daemon"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestUpgradeCheckReadsTheNodes(t *testing.T) {
	c := harness.Use(t, shared)
	const check = "mco upgrade check --nodes --via ssh"
	runApp(c, victim, true)
	c.Kubectl("wait -n apps pdb/keep-app --timeout 90s --for jsonpath={.status.currentHealthy}=1").Succeeds()
	c.OC("mco reset --dry-run --via ssh node/"+victim).Succeeds("disruption budget keep-app can never allow", "no controller starts them again: apps/app")
	scene.Holds(t, c.OC(check).Exits(1).Out(), "STALLS drain-would-block", "!drift-would-degrade", "!boot-full")

	// The daemon watches files, but looks at the kernel arguments only before an update and at a boot.
	const deployments = " " + daemon.BootedDeploymentFile + " " + daemon.NextDeploymentFile
	c.On(victim, "sed -i s/lab.role/lab.lost/"+deployments)
	t.Cleanup(func() {
		c.On(victim, "sed -i s/lab.lost/lab.role/"+deployments)
		c.OC("mco drift --via ssh node/" + victim).Succeeds()
	})
	c.On("worker-0", "mount -t tmpfs -o size=3m full /boot && mkdir -p /boot/ostree/a && head -c 2M /dev/zero >/boot/ostree/a/initramfs")
	t.Cleanup(func() { c.On("worker-0", "umount /boot") })
	c.OC(check).Exits(1, "STALLS drift-would-degrade", "on "+victim+", ", "(kernel-arguments)", "STALLS boot-full", "worker-0 has 1 MiB free there")
}
