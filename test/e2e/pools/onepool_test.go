//go:build unix

package pools

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func TestDeletingOneOfANodesTwoPoolsLeavesItDoneInTheOther(t *testing.T) {
	c := harness.Use(t, shared)
	create(c, "first", "")
	create(c, "second", "")
	c.Kubectl("label node worker-1 " + kube.NodeRole + "first= " + kube.NodeRole + "second=").Succeeds()
	c.Await("worker-1", lab.DegradedBy("belongs to 2 custom roles"))
	c.OC("mco pool delete first --yes").Succeeds()
	harness.Equal(t, "Done on return", lab.DoneOn(c.Target("second"))(c.Node("worker-1")), true)
}

func TestDeleteMovesTheNodesOfAPoolThatWasDeletedByHand(t *testing.T) {
	c := harness.Use(t, shared)
	create(c, "doomed", "")
	config := c.Target("doomed")
	c.OC("mco pool add-node doomed worker-1 worker-2 --yes").Succeeds()
	c.Settle()
	c.Kubectl("wait mcp/worker --for=jsonpath={.status.machineCount}=1").Succeeds()
	c.Kubectl("delete mcp doomed --cascade=orphan").Succeeds()
	t.Cleanup(func() {
		c.DeleteConfig(config)
		c.Kubectl("label node worker-1 worker-2 " + kube.NodeRole + "doomed-").Succeeds()
	})
	c.OC("mco pool delete doomed --yes").Succeeds("is gone already, and has left ", "worker-2")
	for _, node := range []string{"worker-1", "worker-2"} {
		harness.Equal(t, node+" is Done on return", lab.DoneOn(c.Target("worker"))(c.Node(node)), true)
	}
	c.Diagnosed("", "")
}

func TestANodeIsNotGivenBackToThePoolThatItFirstBootedInto(t *testing.T) {
	const prefix = "machineconfiguration.openshift.io/"
	c := harness.Use(t, shared)
	create(c, "birth", "")
	c.OC("mco pool add-node birth worker-1 --yes").Succeeds()
	harness.Must(t, c.Annotate(c.Ctx(), "worker-1", map[string]string{prefix + "firstPivotConfig": c.Target("birth")}))
	t.Cleanup(func() {
		c.Kubectl("annotate node worker-1 " + prefix + "firstPivotConfig- " + prefix + "customPoolLabelsApplied-").Succeeds()
	})
	c.OC("mco pool remove-node birth worker-1 --yes --timeout 10m").Succeeds()
	_, applied := c.Node("worker-1").Annotations[prefix+"customPoolLabelsApplied"]
	harness.Equal(t, "the operator is told not to label it again", applied, true)
}
