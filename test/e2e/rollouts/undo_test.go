//go:build unix

package rollouts

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

func isBackOn(c harness.Cluster, config string) {
	c.T.Helper()
	harness.Equal(c.T, "target, nodes and pause", fmt.Sprint(c.Target("worker"), " ", aimedAt(c, "worker"), " ", c.Pool("worker").Spec.Paused),
		config+" "+workers+" false")
	c.NothingLeft()
}

func TestUndoGoesBackSeveralRevisionsButOverwritesNobodysEdit(t *testing.T) {
	c := use(t)
	const fast = start + "--max-unavailable 4 --canary 0 "
	c.OC(fast + "-f " + change(c, "worker", "a")).Succeeds()
	first := c.Target("worker")
	c.Kubectl("annotate mc 70-rollout-worker note=kept").Succeeds()
	c.OC(fast + "-f " + change(c, "worker", "b")).Succeeds()

	harness.Must(t, c.Pause(c.Ctx(), "worker", true))
	second := c.Target("worker")
	c.Kubectl("apply -f " + change(c, "worker", "someone's")).Succeeds()
	c.OC(undo).Fails("someone has changed machineconfig/70-rollout-worker")
	c.Kubectl("apply -f " + change(c, "worker", "b")).Succeeds()
	c.Kubectl("wait mcp/worker --for jsonpath={.spec.configuration.name}=" + second).Succeeds()
	harness.Must(t, c.Pause(c.Ctx(), "worker", false))

	c.OC(fast + "--delete 70-rollout-worker").Succeeds()
	c.OC(undo + "--to-revision 9").Fails("no revision 9")
	c.OC(undo + "--to-revision 1").Succeeds("Undo revision 2, 3")
	isBackOn(c, first)
	harness.Equal(t, "the annotation", c.Config("70-rollout-worker").Annotations["note"], "kept")
}

func TestUndoStopsALiveDriverAndTakesACordonedNodeBack(t *testing.T) {
	c := use(t)
	old := c.Target("worker")
	driver, _ := midway(c)
	c.Kubectl("cordon worker-0").Succeeds()
	t.Cleanup(func() { c.Kubectl("uncordon worker-0").Succeeds() })
	c.OC("mco rollout undo --yes --timeout 10m").Succeeds("is aborted first", "worker-0 was cordoned by hand")
	driver.Fails("aborted: by admin, to undo it")
	isBackOn(c, old)
}

func TestUndoRescuesAChangeThatWasAppliedByHand(t *testing.T) {
	c := use(t)
	old, bad := c.Target("worker"), change(c, "worker", "bad")
	harness.Must(t, c.PatchPool(c.Ctx(), "worker", `{"spec":{"maxUnavailable":4}}`))
	t.Cleanup(func() { harness.Must(t, c.PatchPool(c.Ctx(), "worker", `{"spec":{"maxUnavailable":null}}`)) })
	unblock := blockDrain(c)
	c.Kubectl("apply -f " + bad).Succeeds()
	next, err := c.Rendered(c.Ctx(), "worker", old)
	harness.Must(t, err)
	for _, node := range []string{"worker-0", "worker-2", "worker-3"} {
		c.Await(node, lab.DoneOn(next))
	}
	c.Await("worker-1", func(node *corev1.Node) bool { return node.Spec.Unschedulable })
	c.OC(undo).Fails("no rollout to undo", "--delete")
	c.OC(undo + "-f " + bad).Fails("takes the good version")
	c.OC(undo + "-f " + change(c, "worker", "never seen")).Fails("has not had before")

	const rescue = undo + "--delete 70-rollout-worker "
	c.OC(rescue+"--node-timeout "+harness.Allow(12*time.Second).String()).Fails("worker-1 is not yet rolled back: its daemon is still draining it",
		"Not yet rolled back: worker-1.")
	harness.Equal(t, "back so far", aimedAt(c, "worker"), "worker-0 worker-2 worker-3")
	unblock()
	c.OC(resume + "--node-timeout 5m").Succeeds()
	isBackOn(c, old)
}
