//go:build linux

package nodes

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/pkg/ops/reset"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// cures runs a reset, and demands that it ends on config with exactly one reboot.
func cures(c harness.Cluster, node, config string, start func() *harness.Process) (reset.Node, string) {
	c.T.Helper()
	boots, bootID := c.Boots(node), c.Node(node).Status.NodeInfo.BootID
	p := start().Succeeds()
	after := c.Node(node)
	if !lab.DoneOn(config)(after) {
		c.T.Fatalf("%s is not Done on %s: %v\n%s", node, config, after.Annotations, p.Said())
	}
	outcome := harness.Decode[reset.Result](c.T, p.Out()).Nodes[0]
	harness.Equal(c.T, "reboots", c.Boots(node)-boots, 1)
	harness.Equal(c.T, "reported boot IDs", outcome.OldBootID+outcome.NewBootID, bootID+c.On(node, "cat /proc/sys/kernel/random/boot_id"))
	harness.Equal(c.T, "config on disk", c.On(node, "grep -o 'rendered-[a-z0-9-]*' "+kube.CurrentConfigFile), config)
	harness.Equal(c.T, "force file", exists(c, node, kube.ForceFile), false)
	harness.Equal(c.T, "cordoned", after.Spec.Unschedulable, outcome.Cordoned)
	c.NothingLeft()
	return outcome, p.Said()
}

func resetWith(c harness.Cluster, node, flags string) func() *harness.Process {
	return func() *harness.Process {
		return c.OC("mco reset node/" + node + " --yes -o json --timeout 10m " + flags)
	}
}

func TestResetCuresEditedFilesThroughADebugPod(t *testing.T) {
	c := harness.Use(t, shared)
	runApp(c, "worker-1", false)
	c.On("worker-1", `rm -rf /run/oc-mco; echo mine >/etc/chrony.conf; chmod 600 /usr/local/bin/node-setup.sh
		rm /etc/systemd/system/crio.service.d/10-mco-default-env.conf; systemctl disable node-setup.service`)
	c.Await("worker-1", lab.DegradedBy("mismatch"))

	c.OC("mco reset node/worker-1 --dry-run").Succeeds("/etc/chrony.conf", "Will drain and reboot: worker-1")
	c.OC("mco reset node/worker-1 --dry-run=server").Succeeds()
	c.OC("mco reset node/worker-1").Fails("--yes")
	harness.Equal(t, "writes to the node before consent", exists(c, "worker-1", "/run/oc-mco"), false)
	harness.Equal(t, "cordoned before consent", c.Node("worker-1").Spec.Unschedulable, false)

	outcome, _ := cures(c, "worker-1", c.Target("worker"), resetWith(c, "worker-1", "--via debug"))
	harness.Equal(t, "the disk", c.On("worker-1", `cat /etc/chrony.conf; stat -c %a /usr/local/bin/node-setup.sh
		systemctl is-enabled node-setup.service; ls /etc/systemd/system/crio.service.d`), chrony+"\n755\nenabled\n10-mco-default-env.conf")
	harness.Equal(t, "the saved edit", c.On("worker-1", "cat "+outcome.SavedTo+"/files/etc/chrony.conf"), "mine")
	harness.Equal(t, "the app runs", appRuns(c), false)
}

func TestResetOfAHealthyCordonedNodeThroughTheDaemonPod(t *testing.T) {
	c := harness.Use(t, shared)
	c.Kubectl("cordon worker-0").Succeeds()
	outcome, _ := cures(c, "worker-0", c.Target("worker"), func() *harness.Process {
		return c.Kubectl("mco reset node worker-0 --via daemon --yes -o json --timeout 10m")
	})
	harness.Equal(t, "the admin's cordon is kept", outcome.Cordoned, true)
	c.Kubectl("uncordon worker-0").Succeeds()
}

func TestResetOfAMasterWithTheMinimalImage(t *testing.T) {
	c := harness.Use(t, shared)
	c.On("master-1", "echo mine >/etc/chrony.conf")
	c.Await("master-1", lab.DegradedBy("content mismatch"))
	// With no agent to stream, only the one in the image can do the work.
	_, said := cures(c, "master-1", c.Target("master"), resetWith(c, "master-1", "--via debug --image "+agentImage+" --agent-binary /nonexistent"))
	harness.Equal(t, "the guard was evicted", strings.Contains(said, "evicted pod openshift-etcd/etcd-guard-master-1"), true)
	harness.Equal(t, "the disk", c.On("master-1", "cat /etc/chrony.conf"), chrony)
}

func TestResetCuresAnnotationsThatDisagreeWithTheDisk(t *testing.T) {
	c := harness.Use(t, shared)
	old, next := c.Change(true, "/etc/extra.conf", "extra\n")
	// The disk claims an update that never wrote its files.
	claimed := c.Kubectl("get mc " + next + " -o json").Succeeds().Out()
	c.On("worker-1", "cat >"+kube.CurrentConfigFile+" <<'EOF'\n"+claimed+"\nEOF")
	annotate(c, "worker-1", kube.State, "Degraded")
	c.Await("worker-1", lab.DegradedBy(`could not stat file "/etc/extra.conf"`))

	_, said := cures(c, "worker-1", old, resetWith(c, "worker-1", "--image localhost/absent:1"))
	for _, text := range []string{"The disk says " + next, "using the daemon route", "ErrImagePull"} {
		harness.Equal(t, "said "+text, strings.Contains(said, text), true)
	}
	harness.Equal(t, "the pool is as paused as it was", c.Pool("worker").Spec.Paused, true)
}

func TestResetRestoresAMissingCurrentConfig(t *testing.T) {
	c := harness.Use(t, shared)
	old, _ := c.Change(true, "/etc/extra.conf", "extra\n")
	otherBoots := c.Boots("worker-0")
	c.LoseConfig(old)

	c.On("worker-0", "touch "+kube.ForceFile)
	c.OC("mco reset node/worker-1 --yes").Fails("would start an update on worker-0")
	c.On("worker-0", "rm "+kube.ForceFile)

	c.On("worker-1", "touch "+kube.ForceFile)
	cures(c, "worker-1", old, resetWith(c, "worker-1", ""))
	harness.Equal(t, "the config is back", c.Config(old) != nil, true)
	harness.Equal(t, "the paused change reached the node", exists(c, "worker-1", "/etc/extra.conf"), false)
	harness.Equal(t, "boots of the other node", c.Boots("worker-0"), otherBoots)
}

func TestResetCuresDamagedAnnotations(t *testing.T) {
	c := harness.Use(t, shared)
	old, _ := c.Change(true, "/etc/extra.conf", "extra\n")
	harness.Must(t, c.Annotate(c.Ctx(), "worker-0", map[string]string{kube.CurrentConfig: "--server=x", kube.DesiredConfig: "x; echo"}))
	c.Await("worker-0", lab.DegradedBy("not found"))
	remedy := c.Diagnosed("node/worker-0", "damaged-annotation pool-paused old-config-served").Remedy[0]
	_, said := cures(c, "worker-0", old, func() *harness.Process { return c.Typed(remedy + " --yes -o json --timeout 10m --via daemon") })
	harness.Equal(t, "it reports the damage", strings.Contains(said, "desiredConfig annotation of node/worker-0 is damaged"), true)
}

func TestResetCuresADamagedCurrentConfigFile(t *testing.T) {
	c := harness.Use(t, shared)
	c.On("worker-0", "truncate -s 100 "+kube.CurrentConfigFile)
	annotate(c, "worker-0", "lab/wake", "daemon")
	c.Await("worker-0", lab.DegradedBy("unexpected EOF"))
	outcome, _ := cures(c, "worker-0", c.Target("worker"), resetWith(c, "worker-0", "--via daemon"))
	harness.Equal(t, "size of the saved file", c.On("worker-0", "stat -c %s "+outcome.SavedTo+"/files"+kube.CurrentConfigFile), "100")
}

func TestResetCuresANodeStuckOnARevertedConfig(t *testing.T) {
	c := harness.Use(t, shared)
	fromOS := c.On("worker-0", "cat /etc/issue")
	old, bad := c.Change(true, "/etc/half.conf", "half\n", "/etc/issue", "replaced\n", "/usr/lib/bad/file", "bad\n")
	annotate(c, "worker-0", kube.DesiredConfig, bad)
	c.Await("worker-0", lab.DegradedBy("read-only file system"))
	c.Revert(old)
	harness.Must(t, c.Pause(c.Ctx(), "worker", false))
	harness.Equal(t, "what the failed update wrote", c.On("worker-0", "cat /etc/half.conf /etc/issue"), "half\nreplaced")

	outcome, _ := cures(c, "worker-0", old, resetWith(c, "worker-0", ""))
	harness.Equal(t, "cordoned", outcome.Cordoned, false)
	harness.Equal(t, "the half-written file is left", exists(c, "worker-0", "/etc/half.conf"), false)
	harness.Equal(t, "the OS's own file", c.On("worker-0", "cat /etc/issue"), fromOS)
	harness.Equal(t, "the saved file", c.On("worker-0", "cat "+outcome.SavedTo+"/files/etc/half.conf"), "half")
}

func TestResetToAnotherConfigPausesThePool(t *testing.T) {
	c := harness.Use(t, shared)
	// The daemon needs no reboot for this change, and the reset still owes one.
	old, next := c.Change(false, quietFile, "new\n")
	c.Await("worker-0", lab.DoneOn(next))
	c.Await("worker-1", lab.DoneOn(next))
	c.Settle()
	c.OC("mco reset node/worker-1 --yes --to-config previous").Fails("nothing records which config", "- "+old)

	outcome, _ := cures(c, "worker-1", old, resetWith(c, "worker-1", "--to-config "+old))
	harness.Equal(t, "paused", outcome.PoolPaused && c.Pool("worker").Spec.Paused, true)
	harness.Equal(t, "the newer file is left", exists(c, "worker-1", quietFile), false)
	harness.Equal(t, "the other node's config", c.Node("worker-0").Annotations[kube.DesiredConfig], next)
}

func TestResetToAConfigThatTheDaemonRebootsForByItself(t *testing.T) {
	c := harness.Use(t, shared)
	old, next := c.Change(true, "/etc/extra.conf", "extra\n")
	cures(c, "worker-1", next, resetWith(c, "worker-1", "--via daemon --to-config "+next))
	harness.Equal(t, "the new file", c.On("worker-1", "cat /etc/extra.conf"), "extra")
	c.OC("mco reset node/worker-1 --to-config previous --dry-run").Succeeds("to " + old)
}

func TestResetOfASingleNodeSkipsTheDrainAndOutlastsTheAPI(t *testing.T) {
	shared.Queue(t)
	c := harness.Own(t, lab.Options{Masters: 1})
	runApp(c, "master-0", true)
	_, said := cures(c, "master-0", c.Target("master"), func() *harness.Process {
		link, bootID := c.NewLink(), c.Node("master-0").Status.NodeInfo.BootID
		p := resetWith(c, "master-0", "--server "+link.URL)()
		c.Await("master-0", func(node *corev1.Node) bool { return node.Annotations[kube.State] == "Working" })
		link.Cut()
		c.Await("master-0", func(node *corev1.Node) bool { return node.Status.NodeInfo.BootID != bootID })
		c.Await("master-0", lab.DoneOn(c.Target("master")))
		link.Mend()
		return p
	})
	harness.Equal(t, "warned of the API", strings.Contains(said, "the API will go away"), true)
}
