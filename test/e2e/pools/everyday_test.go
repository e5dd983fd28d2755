//go:build unix

package pools

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/restoresource"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func TestRestoreSparesTheNodesThatStillHaveTheConfig(t *testing.T) {
	c := harness.Use(t, shared)
	t.Cleanup(c.ForgetRollouts)
	// Earlier tests on this lab have killed runs, whose Leases would pass for this one's.
	c.Kubectl("delete leases --all -n oc-mco").Succeeds()
	old := c.Target("worker")
	t.Cleanup(func() { c.Revert(old) })
	c.OC("mco rollout start --yes --soak 0s -f " + configFile(c, "70-change")).Succeeds()
	kept := c.Target("worker")
	backup := filepath.Join(t.TempDir(), "backup.tar.gz")
	c.OC("mco backup " + backup).Succeeds()

	// One node loses it. Its cordon then keeps the operator from the others, until the restore has paused the pool.
	harness.Must(t, c.Pause(c.Ctx(), "worker", true))
	c.DeleteConfig("70-change")
	_, err := c.Rendered(c.Ctx(), "worker", kept)
	harness.Must(t, err)
	harness.Must(t, c.Annotate(c.Ctx(), "worker-0", map[string]string{kube.DesiredConfig: old}))
	c.Await("worker-0", lab.DoneOn(old))
	c.Settle()
	c.Kubectl("cordon worker-0").Succeeds()
	t.Cleanup(func() { c.Kubectl("uncordon worker-0").Succeeds() })
	harness.Must(t, c.Pause(c.Ctx(), "worker", false))
	c.OC("mco diff --stat "+backup).Exits(1, "removed  machineconfig/70-change", "restore mc/NAME")
	reboots, as := c.CountReboots(), c.As("change")

	copies := harness.Decode[restoresource.Copies](t, c.OC("mco restore mc/70-change --list -o json"+as).Succeeds().Out()).Copies
	harness.Equal(t, "the copy", fmt.Sprint(len(copies), " ", copies[0].InCluster), "1 deleted")
	c.OC("mco restore mc/70-change").Fails("Will reboot without a drain: worker-0\n", "left alone: worker-1, worker-2", "--yes")
	c.KillAfter(func(call harness.Call) bool { return call.Resource == "machineconfigpools" }, nil, "restore mc/70-change --yes"+as)
	c.Kubectl("delete lease -n oc-mco pool-worker").Succeeds()
	c.OC("mco status").Succeeds("The restore of machineconfig/70-change was interrupted", "--version "+copies[0].Version)
	c.Kubectl("uncordon worker-0").Succeeds()
	c.OC("mco restore mc/70-change --yes" + as).Succeeds("The operator now updates worker-0.")
	c.Await("worker-0", lab.DoneOn(kept))
	c.Settle()
	harness.Equal(t, "reboots", reboots(), "worker-0")
	c.OC("mco restore mc/70-change").Succeeds("Nothing to restore")
	c.NothingHeld()
	c.NothingLeft()
}

func TestAPoolGivesItsNodesAndMachineSetsBack(t *testing.T) {
	c := harness.Use(t, shared)
	c.Create(lab.MachineSet("plain-a", "worker-user-data", 0))
	create(c, "kept", "--from-machineset plain-a", "kept-a")
	create(c, "gone", "--from-machineset plain-a")
	as := c.As("change")
	c.OC("mco pool user-data kept --machineset kept-a --yes --overwrite --include " + configFile(c, "included")).Succeeds()
	c.OC("mco blame pool/kept /etc/included").Succeeds("at first boot only")
	harness.Equal(t, "what show prints", c.OC("mco show pool/kept /etc/included").Succeeds().Out(), "a")

	const chosen = " kept --yes -l kubernetes.io/hostname=worker-1 --taint kept=yes:NoSchedule"
	tainted := func() bool { return strings.Contains(fmt.Sprint(c.Node("worker-1").Spec.Taints), "kept") }
	c.OC("mco pool add-node" + chosen + as).Succeeds("node/worker-1 is Done in pool/kept")
	harness.Equal(t, "tainted in the pool", tainted(), true)
	c.OC("mco pool remove-node" + chosen + as).Succeeds("node/worker-1 is Done in pool/worker")
	harness.Equal(t, "tainted afterwards", tainted(), false)

	c.OC("mco pool delete gone --yes --machinesets=delete" + as).Succeeds("machineset/gone-a is deleted")
	c.OC("mco pool delete kept --yes --machinesets=worker" + as).Succeeds("machineset/kept-a boots into pool/worker")
	c.Kubectl("scale machineset/kept-a --replicas 1" + inMachineAPI).Succeeds()
	node := c.AwaitMachines("kept-a", 1)[0]
	c.Await(node, lab.DoneOn(c.Target("worker")))
	_, labelled := c.Node(node).Labels[kube.NodeRole+"kept"]
	harness.Equal(t, "a new node has the pool's role", labelled, false)
}
