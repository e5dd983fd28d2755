//go:build linux

package nodes

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func TestRestoreFromANodeDisarmsForceFiles(t *testing.T) {
	c := harness.Use(t, shared)
	old, _ := c.Change(true, "/etc/extra.conf", "extra\n")
	original, boots := c.Config(old), c.Boots("worker-0")+c.Boots("worker-1")
	c.LoseConfig(old)
	for _, node := range []string{"worker-0", "worker-1"} {
		c.Await(node, lab.DegradedBy(`"`+old+`" not found`))
		c.On(node, "touch "+kube.ForceFile)
	}

	c.OC("mco restore-rendered --dry-run").Succeeds("A force file waits on worker-0, worker-1")
	c.OC("mco restore-rendered --dry-run=server").Succeeds()
	c.OC("mco restore-rendered").Fails("--yes")
	harness.Equal(t, "changed without consent", c.Config(old) != nil || !exists(c, "worker-0", kube.ForceFile), false)

	c.OC("mco restore-rendered --yes --image " + agentImage).Succeeds("restored from node/worker-0:" + kube.CurrentConfigFile)
	restored := c.Config(old)
	diff := cmp.Diff(original.Spec, restored.Spec) + cmp.Diff(original.Annotations, restored.Annotations) +
		cmp.Diff(original.OwnerReferences, restored.OwnerReferences)
	if diff != "" {
		t.Error(diff)
	}
	for _, node := range []string{"worker-0", "worker-1"} {
		harness.Equal(t, node+" is Done", lab.DoneOn(old)(c.Node(node)), true)
		harness.Equal(t, node+" has a force file", exists(c, node, kube.ForceFile), false)
	}
	harness.Equal(t, "boots", c.Boots("worker-0")+c.Boots("worker-1"), boots)
	c.Kubectl("mco restore-rendered").Succeeds("Nothing to restore")
	c.NothingLeft()
}

func TestRestoreFallsBackOnTheFirstBootCopy(t *testing.T) {
	c := harness.Use(t, shared)
	old, _ := c.Change(true, "/etc/extra.conf", "extra\n")
	c.LoseConfig(old)
	for _, node := range []string{"worker-0", "worker-1"} {
		c.Await(node, lab.DegradedBy("not found"))
		c.On(node, "cp "+kube.CurrentConfigFile+" /tmp/true-copy")
	}
	c.On("worker-0", "sed -i s/lab.role/lab.edit/ "+kube.CurrentConfigFile)
	c.On("worker-1", "cp "+kube.EncapsulatedFile+".bak "+kube.CurrentConfigFile)
	c.Kubectl("mco restore-rendered --via debug --dry-run "+old).Succeeds(
		"comes from node/worker-0:"+kube.FirstBootFile,
		"node/worker-0:"+kube.CurrentConfigFile+": its content does not hash",
		"like the encapsulated first-boot copy")
	for _, node := range []string{"worker-0", "worker-1"} {
		c.On(node, "mv /tmp/true-copy "+kube.CurrentConfigFile)
	}
	c.Kubectl("mco restore-rendered").Succeeds()
}

func TestRestoreAfterItsPoolWasDeleted(t *testing.T) {
	c := harness.Use(t, shared)
	infra := c.NewPool("infra", lab.FileConfig("50-infra", "infra", "/etc/infra.conf", "infra\n"))
	c.Kubectl("label node worker-1 " + kube.NodeRole + "infra=").Succeeds()
	c.Await("worker-1", lab.DoneOn(infra))
	c.Settle()
	harness.Must(t, c.Pause(c.Ctx(), "worker", true))
	c.Kubectl("delete mcp infra").Succeeds()
	c.AwaitLoss(infra)
	c.Kubectl("label node worker-1 " + kube.NodeRole + "infra-").Succeeds()
	annotate(c, "worker-1", kube.DesiredConfig, c.Target("worker"))
	harness.Must(t, c.Pause(c.Ctx(), "worker", false))
	boots := c.Boots("worker-1")

	said := c.OC("mco restore-rendered --yes").Succeeds("A stalled update resumes at once on worker-1").Said()
	harness.Equal(t, "the warning comes first", strings.Index(said, "stalled update") < strings.Index(said, "[1/"), true)
	harness.Equal(t, "owners of the restored config", len(c.Config(infra).OwnerReferences), 0)
	harness.Equal(t, "Done", lab.DoneOn(c.Target("worker"))(c.Node("worker-1")), true)
	harness.Equal(t, "reboots", c.Boots("worker-1")-boots, 1)
	harness.Equal(t, "the old pool's file is left", exists(c, "worker-1", "/etc/infra.conf"), false)
}
