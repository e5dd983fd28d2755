//go:build linux

package nodes

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func TestUpgradeCheckReadsTheNodes(t *testing.T) {
	c := harness.Use(t, shared)
	const check = "mco upgrade check --nodes --via ssh"
	c.OC(check).Succeeds("Nothing that was checked")

	// A write through a link in another folder escapes the daemon's watch.
	c.On(victim, "mkdir /etc/aside && cd /etc/aside && cp /etc/chrony.conf saved && ln /etc/chrony.conf link && echo edit >>link")
	t.Cleanup(func() { c.On(victim, "cat /etc/aside/saved >/etc/aside/link && rm -r /etc/aside") })
	c.On("worker-0", "mount -t tmpfs -o size=3m full /boot && mkdir -p /boot/ostree/a && head -c 2M /dev/zero >/boot/ostree/a/initramfs")
	t.Cleanup(func() { c.On("worker-0", "umount /boot") })
	c.OC(check).Exits(1, "STALLS drift-would-degrade", "on "+victim+", /etc/chrony.conf differs", "STALLS boot-full", "worker-0 has 1 MiB free there")

	runApp(c, victim, true)
	c.Kubectl("wait -n apps pdb/keep-app --timeout 90s --for jsonpath={.status.currentHealthy}=1").Succeeds()
	c.OC("mco reset --dry-run --via ssh node/"+victim).Succeeds("disruption budget keep-app can never allow", "no controller starts them again: apps/app")
}
