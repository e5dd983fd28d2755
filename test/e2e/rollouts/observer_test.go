//go:build unix

package rollouts

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// observe knows only the API. Its result replays the watch stream up to now, and
// gives the order in which nodes went out of service, and how many were out at most.
func observe(c harness.Cluster, role string) func() (order []string, most int) {
	const prefix = "machineconfiguration.openshift.io/"
	nodes, selector := c.Core.CoreV1().Nodes(), "node-role.kubernetes.io/"+role
	before, err := nodes.List(c.Ctx(), metav1.ListOptions{LabelSelector: selector})
	harness.Must(c.T, err)
	stream, err := nodes.Watch(c.T.Context(), metav1.ListOptions{LabelSelector: selector, ResourceVersion: before.ResourceVersion})
	harness.Must(c.T, err)
	events := make(chan watch.Event, 1<<16)
	go func() {
		defer close(events)
		for event := range stream.ResultChan() {
			events <- event
		}
	}()
	return func() (order []string, most int) {
		defer stream.Stop()
		mark := c.T.Name()
		harness.Must(c.T, c.Annotate(c.Ctx(), before.Items[0].Name, map[string]string{"observer/end": mark}))
		out := map[string]bool{}
		for event := range events {
			node, isNode := event.Object.(*corev1.Node)
			if !isNode {
				break
			} else if node.Annotations["observer/end"] == mark {
				return order, most
			}
			a := node.Annotations
			ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == "Ready" && c.Status == "True" })
			if ready && !node.Spec.Unschedulable && a[prefix+"state"] == "Done" && a[prefix+"currentConfig"] == a[prefix+"desiredConfig"] {
				delete(out, node.Name)
			} else if !out[node.Name] {
				out[node.Name], order = true, append(order, node.Name)
			}
			most = max(most, len(out))
		}
		c.T.Fatal("the watch broke off")
		return nil, 0
	}
}

func TestAHundredNodesKeepToTheBudgetAndTheOrder(t *testing.T) {
	c := harness.Own(t, lab.Options{Masters: 1, Workers: 100, Simulated: true})
	harness.Must(t, c.PatchPool(c.Ctx(), "worker", `{"spec":{"maxUnavailable":"10%"}}`))
	// Each node has a zone of its own, so that the order is neither by name nor by age.
	var want []string
	for zone := range 100 {
		want = append(want, fmt.Sprint("worker-", zone*37%100))
		node := c.Node(want[zone])
		_, err := c.Core.CoreV1().Nodes().Patch(c.Ctx(), node.Name, "application/merge-patch+json",
			fmt.Appendf(nil, `{"metadata":{"labels":{%q:"z%02d"}}}`, corev1.LabelTopologyZone, zone), metav1.PatchOptions{})
		harness.Must(t, err)
	}
	// A node that is out already uses up one of the ten, until it is the last.
	const out = "worker-63"
	c.Kubectl("cordon " + out).Succeeds()
	seen := observe(c, "worker")
	harness.Must(t, c.Annotate(c.Ctx(), out, map[string]string{"observer/wake": ""}))
	driver := c.OC(start + "--canary 2 --batch 20% --skip-check pool-health -f " + change(c, "worker", "a"))
	c.AwaitOutput(driver, "99 of 100 nodes")
	c.Kubectl("uncordon " + out).Succeeds()
	driver.Succeeds("100 of 100 nodes")
	order, most := seen()
	harness.Equal(t, "the order", fmt.Sprint(order[1:]), fmt.Sprint(want))
	harness.Equal(t, "most nodes out at once", most, 10)
	harness.Equal(t, "the last node", c.Node(out).Annotations[kube.CurrentConfig], c.Target("worker"))
	c.OC("mco rollout status").Succeeds("98 nodes")
}
