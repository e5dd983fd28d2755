//go:build linux

package nodes

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
	"github.com/oc-mco/oc-mco/test/lab/pki"
)

func TestWorkersMoveToAnInstanceTypeWithARAID(t *testing.T) {
	c := harness.Use(t, shared)
	const raid = `{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig, metadata: {name: 70-raid, labels: {` + kube.Role + `: worker}},
  spec: {config: {ignition: {version: 3.2.0}, storage: {raid: [{name: data, level: stripe, devices: [/dev/nvme1n1, /dev/nvme2n1]}]}}}}`
	// The deadlock: running workers cannot take the RAID, so new ones do not get it either.
	workers := c.Target("worker")
	c.Create(raid)
	c.Diagnosed("", "unreconcilable-change", "storage.raid")
	c.Create(lab.MachineSet("workers-a", "worker-user-data", 0))
	c.OC("mco pool user-data worker --machineset workers-a --include " + harness.File(t, "more.yaml",
		lab.FileConfig("more", "worker", "/etc/included", "a", "/etc/issue", "the OS has this file"))).Succeeds()
	c.Kubectl("scale machineset/workers-a --replicas 1 -n " + kube.MachineNamespace).Succeeds()
	old := c.AwaitMachines("workers-a", 1)[0]
	c.Await(old, lab.DoneOn(workers))
	harness.Equal(t, "what its MachineSet includes", exists(c, old, "/etc/included"), true)
	c.DeleteConfig("70-raid")

	c.OC("mco pool create worker-nvme --from-machineset workers-a --instance-type m5d.xlarge --instance-storage /var/lib/containers --disks 2").Succeeds()
	c.OC("mco pool migrate --from machineset/workers-a --to machineset/worker-nvme-a --yes --timeout 10m").Succeeds()
	node := c.AwaitMachines("worker-nvme-a", 1)[0]
	harness.Equal(t, "Done, after one boot", lab.DoneOn(c.Target("worker-nvme"))(c.Node(node)) && c.Boots(node) == 1, true)
	harness.Equal(t, "what only the old MachineSet includes", exists(c, node, "/etc/included"), false)
	c.Kubectl("get node "+old).Exits(1, "not found")
	c.OC("mco pool add-node worker-nvme worker-0 --yes").Fails("ephemeral disks", "pool migrate")
	c.OC("mco pool remove-node worker-nvme --yes "+node).Fails("out of reach", "pool migrate")
	usesItsDisks(c, node)

	c.OC("mco pool delete worker-nvme --yes").Fails("machineset/worker-nvme-a still boots into")
	c.DeleteSets("workers-a")
	c.Kubectl("scale machineset/worker-nvme-a --replicas 0 -n " + kube.MachineNamespace).Succeeds()
	c.AwaitMachines("worker-nvme-a", 0)
	c.Kubectl("delete secret workers-a-user-data -n " + kube.MachineNamespace).Succeeds()
	c.OC("mco pool delete worker-nvme --yes --machinesets=delete").Succeeds("98-worker-nvme-instance-storage is deleted",
		"secret/worker-nvme-user-data is deleted", "machineset/worker-nvme-a is deleted")
	c.NothingLeft()
}

func TestWhatCreatePrintsComesAndGoesWithAPool(t *testing.T) {
	c := harness.Use(t, shared)
	workers, before := c.Target("worker"), fingerprint(c)
	c.Create(lab.MachineSet("plain-a", "worker-user-data", 0))
	c.OC("mco pool create infra --from-machineset plain-a").Succeeds()
	authority, err := pki.NewAuthority()
	harness.Must(t, err)
	unit := "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n"
	for _, what := range []string{
		"kernel-arg lab.infra", "unit " + harness.File(t, "infra.service", unit), "ca " + harness.File(t, "corporate.pem", string(authority.Cert)),
	} {
		old := c.Target("infra")
		c.Create(c.OC("mco create " + what + " --pools infra").Succeeds().Out())
		_, err := c.Rendered(c.Ctx(), "infra", old)
		harness.Must(t, err)
	}
	hasThem := func(node string) {
		t.Helper()
		awaitScript(c, node, "grep -qw lab.infra /proc/cmdline && systemctl is-active infra.service")
		harness.Equal(t, "the CA of "+node, c.On(node, "cat /etc/pki/ca-trust/source/anchors/corporate*")+"\n", string(authority.Cert))
	}

	const chosen = " infra --yes --timeout 10m -l kubernetes.io/hostname=" + victim + " --taint infra=yes:NoSchedule"
	tainted := func() bool { return strings.Contains(fmt.Sprint(c.Node(victim).Spec.Taints), "infra") }
	c.OC("mco pool add-node" + chosen).Succeeds("node/" + victim + " is Done in pool/infra")
	hasThem(victim)
	harness.Equal(t, "tainted in the pool", tainted(), true)
	c.OC("mco pool remove-node" + chosen).Succeeds("node/" + victim + " is Done in pool/worker")
	harness.Equal(t, "tainted afterwards", tainted(), false)
	harness.Equal(t, "the node afterwards", fingerprint(c), before)

	c.OC("mco pool user-data infra --machineset infra-a --yes --overwrite --include " +
		harness.File(t, "more.yaml", lab.FileConfig("more", "infra", "/etc/included", "a"))).Succeeds()
	c.Kubectl("scale machineset/infra-a --replicas 1 -n " + kube.MachineNamespace).Succeeds()
	born := c.AwaitMachines("infra-a", 1)[0]
	c.Await(born, lab.DoneOn(c.Target("infra")))
	hasThem(born)
	c.OC("mco blame pool/infra /etc/included").Succeeds("at first boot only")
	harness.Equal(t, "what show prints", c.OC("mco show pool/infra /etc/included").Succeeds().Out(), c.On(born, "cat /etc/included"))

	c.OC("mco pool delete infra --yes --timeout 10m --machinesets=worker").Succeeds("machineset/infra-a boots into pool/worker")
	_, labelled := c.Node(born).Labels[kube.NodeRole+"infra"]
	harness.Equal(t, "its node is a plain worker", lab.DoneOn(workers)(c.Node(born)) && !labelled, true)
	c.DeleteSets("infra-a")
	c.NothingLeft()
}

func usesItsDisks(c harness.Cluster, node string) {
	const (
		folder  = "/var/lib/containers"
		disk    = "/dev/disk/by-id/nvme-Amazon_EC2_NVMe_Instance_Storage_LAB"
		program = "WAIT_SECONDS=0 oc-mco-instance-storage " + folder
		blank   = "umount " + folder + "; wipefs -qa /dev/lab/array " + disk + "0 " + disk + "1; "
	)
	t := c.T
	reboot := func(first string) {
		bootID := c.Node(node).Status.NodeInfo.BootID
		c.On(node, first+"systemd-run --on-active=0.1s --timer-property=AccuracySec=1ms systemctl reboot")
		c.Await(node, func(n *corev1.Node) bool { return n.Status.NodeInfo.BootID != bootID && kube.Ready(n) })
	}
	state := func() string {
		return strings.Join(strings.Fields(c.On(node, "findmnt -no FSTYPE "+folder+"; ls "+folder+"; tail -n1 /var/log/mdadm.log | cut -d' ' -f1")), " ")
	}
	harness.Equal(t, "the lab keeps it from other disks",
		c.On(node, "mknod /dev/other b 7 200; [ ! -d /sys/fs/cgroup/devices ] || systemd-run -qP head -c1 /dev/other 2>&1 | grep -q 'not "+
			"permitted' && echo yes"), "yes")
	harness.Equal(t, "at the first boot", state(), "xfs --create")
	harness.Equal(t, "the stripe", c.On(node, "grep -c -- '--level=0 .*--raid-devices=2 /dev/loop[0-9]* /dev/loop[0-9]*$' /var/log/mdadm.log"), "1")
	var mounted, target int
	_, err := fmt.Sscan(c.On(node, "for unit in oc-mco-instance-storage.service local-fs.target; do systemctl show -P "+
		"ActiveEnterTimestampMonotonic $unit; done"), &mounted, &target)
	harness.Equal(t, "mounted before local-fs.target", err == nil && mounted <= target, true)
	reboot("touch " + folder + "/kept; ")
	harness.Equal(t, "after a reboot", state(), "xfs kept --assemble")
	reboot(blank)
	harness.Equal(t, "after a stop", state(), "xfs --create")

	refuses := func(script, want string) {
		t.Helper()
		harness.Equal(t, want, strings.Contains(c.On(node, script+" 2>&1 || echo refused"), want+"\nrefused"), true)
	}
	c.On(node, blank)
	refuses(program+" 3 '"+disk+"*' 2>&1 | cut -d: -f1 | grep . && false", "found 2 ephemeral disks, and not 3")
	refuses(program+" 1 '"+disk+"*' 2>&1 | cut -d: -f1 | grep . && false", "found 2 ephemeral disks, and not 1")
	refuses("mkfs.xfs -qf -L data "+disk+"1; "+program+" 2 '"+disk+"*'", "holds xfs:data, so no disk was touched")
	harness.Equal(t, "the disks", c.On(node, "blkid -p -o value -s LABEL "+disk+"0 || echo blank; blkid -p -o value -s LABEL "+disk+"1"), "blank\ndata")
	refuses(`printf '\x83\0\0\0\0\x08\0\0\0\x08\0\0' | dd of=`+disk+`0 bs=1 seek=450 status=none; printf '\x55\xaa' | dd of=`+
		disk+`0 bs=1 seek=510 status=none; `+program+" 1 "+disk+"0",
		"holds partitions or unknown data, so no disk was touched")
	harness.Equal(t, "a single disk", c.On(node, "wipefs -qa "+disk+"1; "+program+" 1 "+disk+"1; findmnt -no FSTYPE "+folder), "xfs")
	harness.Equal(t, "after a crash while formatting", c.On(node, "touch "+folder+"/half /var/.oc-mco-formatting; umount "+folder+"; "+program+" 1 "+
		disk+"1; ls -A "+folder+" /var | grep -c 'half\\|formatting' || true"), "0")
}
