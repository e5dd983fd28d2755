//go:build unix

// Package simulated tests the plugin on a real API server with simulated nodes.
package simulated

import (
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

const workers = 30

var shared = &harness.Labs{Options: lab.Options{Masters: 3, Workers: workers, Simulated: true}}

func TestMain(m *testing.M) { os.Exit(shared.Main(m)) }

func TestLabRollsAPoolWithinMaxUnavailable(t *testing.T) {
	c := harness.Use(t, shared)
	c.Kubectl("patch mcp worker --type merge -p", `{"spec":{"maxUnavailable":"34%"}}`).Succeeds()
	before, err := c.Core.CoreV1().Nodes().List(c.Ctx(), metav1.ListOptions{LabelSelector: kube.NodeRole + "worker"})
	harness.Must(t, err)
	events, err := c.Core.CoreV1().Nodes().Watch(c.Ctx(), metav1.ListOptions{LabelSelector: kube.NodeRole + "worker", ResourceVersion: before.ResourceVersion})
	harness.Must(t, err)
	defer events.Stop()
	_, next := c.Change(false, "/etc/extra.conf", "extra\n")

	updating, updated, most := map[string]bool{}, map[string]bool{}, 0
	for event := range events.ResultChan() {
		if event.Type != watch.Modified {
			t.Fatal(event)
		}
		node := event.Object.(*corev1.Node)
		if delete(updating, node.Name); lab.DoneOn(next)(node) {
			updated[node.Name] = true
		} else if node.Annotations[kube.DesiredConfig] == next {
			updating[node.Name] = true
		}
		if most = max(most, len(updating)); len(updated) == workers {
			break
		}
	}
	harness.Equal(t, "nodes updated", len(updated), workers)
	if most < 2 || most > 10 {
		t.Errorf("up to %d nodes updated at once, want several and at most 10", most)
	}
	for _, old := range before.Items {
		harness.Equal(t, old.Name+" rebooted", c.Node(old.Name).Status.NodeInfo.BootID != old.Status.NodeInfo.BootID, true)
	}
}

func TestMissingRightsAreNamedBeforeAnyChange(t *testing.T) {
	c := harness.Use(t, shared)
	c.NewPool("rights")
	c.Create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader},
  rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: reader},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}, subjects: [{kind: User, name: reader}]}`)
	c.OC("mco pool user-data rights --as reader").Fails("may not create secrets in openshift-machine-api")
}
